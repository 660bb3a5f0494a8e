/* A send is a view of all of the buffer, whose pin keeps the pages in place while they are exported. Nothing
 * writes them afterwards: the root is frozen, its bytes are valid there, and a tail is cleared only once. */
#include "objects/sharing/sending.h"

#include "migration/clearing.h"
#include "objects/buffer.h"
#include "objects/sharing/channel.h"
#include "planner/open_range.h"
#include "pool/pages.h"
#include "queue/callers_code.h"
#include "residency/pages.h"

#include <unistd.h>

#define WHAT "mqy_buffer_send"

typedef struct sending {
    root_buffer *root;
    mqy_queue *queue;
    open_range view;
    channel to;
    shared_buffer description;
    uint64_t sent_pages;
} sending;

/* ---- Getting the pages ready ---- */

static mqy_result check_root(const root_buffer *root, const mqy_queue *queue)
{
    if (!pages_have_fixed_address(root->residency))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    WHAT ": %s has no fixed address; make it with MQY_BUFFER_FIXED_ADDRESS", root->label);
    if (!root_is_frozen(root))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    WHAT ": %s is %s; only an immutable or persistent buffer can be sent", root->label,
                    policy_name(root->policy));
    if (pages_size_in(root->residency, place_of(queue)) == 0)
        return FAIL(MQY_ERROR_UNSUPPORTED,
                    WHAT ": %s uses its own host memory on %s, which cannot be shared; make it without "
                         "MQY_BUFFER_HOST_ALLOCATED",
                    root->label, queue->selector);
    /* NVIDIA's driver exports no page that it has imported, and one rule for all keeps programs portable. */
    const memory_extent *first = residency_first(root->residency, place_of(queue));
    if (first && page_is_imported(first->block))
        return FAIL(MQY_ERROR_UNSUPPORTED,
                    WHAT ": %s was itself received on %s; only the process that made it can send it",
                    root->label, queue->selector);
    return MQY_OK;
}

static mqy_result try_to_open(plan *work, sending *self)
{
    const buffer_use *use = work->uses;
    TRY(check_root(self->root, self->queue));
    self->description.page_size = pages_size_in(self->root->residency, use->place);
    if (self->root->size == 0)
        return MQY_OK;
    TRY(plan_check(work, use, 1, self->queue));
    TRY(plan_prepare(work, self->view.opening, use, 1));
    TRY(clearing_prepare_tail(self->root, use->place, self->view.opening, &work->spare));
    TRY(queue_submit(self->view.opening));
    open_range_list(&self->view);
    return MQY_OK;
}

static mqy_result open_view(sending *self)
{
    TRY(command_create(self->queue, ROLE_SUPPORT, &self->view.opening));
    plan work;
    mqy_result result;
    plan_begin(&work, WHAT, self->queue, &self->view.use, 1);
    plan_set_user(&work, self->view.opening);
    do
        result = try_to_open(&work, self);
    while (plan_again(&work, &result));
    if (!self->view.is_listed)
        return result;
    TRY(check_may_wait(WHAT, self->view.opening));
    return command_wait(self->view.opening);
}

/* After a failure nobody else has the pages, so they may still leave. Any that was exported then goes back to
 * the driver. */
static void close_view(sending *self, bool is_shared)
{
    root_buffer *root = self->root;
    latch_lock(&root->lock);
    for (memory_extent *page = residency_first(root->residency, self->view.use.place); page && is_shared;
         page = page->next)
        extent_make_permanent(page);
    open_range_unlist(&self->view);
    latch_unlock(&root->lock);
    command_release(self->view.opening);
}

/* ---- The message ---- */

static pool_block *page_at(const sending *self, uint64_t index)
{
    root_buffer *root = self->root;
    latch_lock(&root->lock);
    pool_block *page =
        residency_find(root->residency, self->view.use.place, index * self->description.page_size, root->size)
            .extent->block;
    latch_unlock(&root->lock);
    return page;
}

/* A process that is short of descriptors sends more records. */
static mqy_result export_next(const sending *self, descriptor_set *pages)
{
    uint64_t count =
        min_u64(shared_page_count(&self->description) - self->sent_pages, COUNT_OF(pages->items));
    for (; pages->count < count; pages->count++) {
        mqy_result result =
            page_export(page_at(self, self->sent_pages + pages->count), &pages->items[pages->count]);
        if (result == MQY_ERROR_IO && pages->count > 0)
            break;
        if (result != MQY_OK)
            return FAIL(result, WHAT ": cannot export %s: %s", self->root->label, mqy_last_error());
    }
    return MQY_OK;
}

static mqy_result send_record(sending *self, const descriptor_set *pages)
{
    message_record record = message_write(&self->description, self->sent_pages, (uint32_t)pages->count);
    TRY(channel_send(&self->to, &record, sizeof record, pages));
    self->sent_pages += pages->count;
    return MQY_OK;
}

static mqy_result send_pages(sending *self)
{
    mqy_result result;
    do {
        descriptor_set pages = {0};
        result = export_next(self, &pages);
        if (result == MQY_OK)
            result = send_record(self, &pages);
        descriptor_set_close(&pages);
    } while (result == MQY_OK && self->sent_pages < shared_page_count(&self->description));
    return result;
}

static mqy_result send_message(sending *self)
{
    channel_begin_turn(&self->to);
    mqy_result result = send_pages(self);
    if (result != MQY_OK && self->sent_pages > 0) { /* or the receiver would go on waiting */
        failure *cause = failure_capture(result);
        (void)send_record(self, &(descriptor_set){0});
        failure_raise_and_release(cause);
    }
    channel_end_turn(&self->to);
    return result;
}

mqy_result sharing_send(mqy_queue *queue, const device_identity *device, const mqy_buffer *buffer, int socket)
{
    TRY(buffer_check_range(WHAT, queue, buffer, 0, 0));
    root_buffer *root = buffer->root;
    if (buffer->is_sub_buffer)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, WHAT ": a sub-buffer cannot be sent; send all of %s",
                    root->label);
    sending self = {root, queue, .view = {.entry.queue = queue, .use = use_of(queue, buffer, 0, root->size)},
                    .description = {*device, root->size, .granule = queue->port->page_granule,
                                    .tag = (uint64_t)getpid() << 32 ^ root->serial}};
    self.view.use.reads = true;
    TRY(channel_open(&self.to, WHAT, socket, CHANNEL_SENDS));
    mqy_result result = open_view(&self);
    if (result == MQY_OK)
        result = send_message(&self);
    close_view(&self, result == MQY_OK);
    return result;
}
