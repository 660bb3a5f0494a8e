#include "objects/access/view.h"

#include "base/sized_struct.h"
#include "migration/transfers.h"
#include "planner/planner.h"
#include "queue/callers_code.h"

#define LONGEST_TIMEOUT_MS (UINT64_C(1000) * INT32_MAX)

/* The views of one call. */
typedef struct acquisition {
    const char *what;
    mqy_queue *queue;
    mqy_view **views;
    size_t view_count;
    mqy_access options; /* MQY_ACCESS_MAY_WRITE and MQY_ACCESS_BLOCKING, for a single view */
    view_uses *uses;
} acquisition;

mqy_result view_describe(const char *what, const mqy_queue *queue, const mqy_view_desc *descs, size_t index,
                         mqy_view *view, view_uses *uses)
{
    mqy_view_desc converted;
    bool is_current = descs->struct_size == sizeof converted;
    if (!is_current)
        TRY(STRUCT_READ_AT(mqy_view_desc, &converted, descs, index));
    buffer_use *use = &uses->items[uses->count];
    TRY(buffer_check_access(what, queue, is_current ? &descs[index] : &converted, use));
    if (use->writes && object_of(use->root)->kernel_read_only)
        return FAIL(MQY_ERROR_READ_ONLY, "%s: kernels may only read %s%s", what, use->root->label,
                    use->root->image ? ", which lacks MQY_IMAGE_STORAGE" : "");
    *view = (mqy_view){.is_image = use->root->image != NULL, .is_empty = use->bytes.begin == use->bytes.end};
    use->location = &view->location;
    use->discarded = &view->discarded;
    uses->count += !view->is_empty;
    return MQY_OK;
}

mqy_result view_find_address(mqy_port *port, mqy_view *view)
{
    if (view->is_empty || view->is_image)
        return MQY_OK;
    void *start = view->location.memory;
    TRY(PORT_CALL(address, port, view->location.memory, &start));
    view->address = start ? (char *)start + view->location.offset : NULL;
    return MQY_OK;
}

static void drop_range(open_range *range)
{
    root_buffer *root = range->use.root;
    if (range->is_listed) {
        latch_lock(&root->lock);
        open_range_unlist(range);
        latch_unlock(&root->lock);
    }
    command_release(range->opening);
    root_release(root);
}

void view_destroy(mqy_view *view)
{
    if (!view)
        return;
    if (range_of_view(view))
        drop_range(range_of_view(view));
    mqy_queue_release(view->queue);
    free(view);
}

static mqy_result create_view(const acquisition *call, const mqy_view_desc *descs, size_t index)
{
    range_view *self = malloc(sizeof *self); /* calloc passes the thread's cache by */
    if (!self)
        return FAIL_NO_MEMORY("a view");
    buffer_use *use = &call->uses->items[call->uses->count];
    mqy_result result = view_describe(call->what, call->queue, descs, index, &self->view, call->uses);
    if (result != MQY_OK) {
        free(self);
        return result;
    }
    use->may_write = (call->options & MQY_ACCESS_MAY_WRITE) && !use->writes;
    mqy_queue_retain(call->queue);
    root_retain(use->root);
    self->view.queue = call->queue;
    open_range_init(&self->range, use, call->queue);
    call->views[index] = &self->view;
    return MQY_OK;
}

/* Borrowed host memory that was only read is not written back, and so may be read-only, unless a view is
 * writing it. */
static bool may_count_as_written(plan *work, const buffer_use *use)
{
    const root_buffer *root = use->root;
    if (root_is_frozen(root) || object_of(root)->kernel_read_only)
        return false;
    return !object_of(root)->wrap || !residency_home_address(root->residency) ||
           residency_home(root->residency) == use->place || plan_check(work, use, 1, NULL) == MQY_ERROR_BUSY;
}

static mqy_result try_to_open(plan *work, const acquisition *call, command *opening)
{
    if (work->count > 0 && work->uses->may_write && !may_count_as_written(work, work->uses))
        return work->need == NEEDS_TURN ? MQY_NOT_READY : MQY_ERROR_READ_ONLY; /* so the view is of a copy */
    TRY(plan_check(work, work->uses, work->count, call->queue));
    TRY(plan_prepare(work, opening, work->uses, work->count));
    TRY(queue_submit(opening));
    for (size_t i = 0; i < call->view_count; i++) {
        open_range *range = range_of_view(call->views[i]);
        if (!call->views[i]->is_empty) {
            range->opening = command_retain(opening);
            open_range_list(range);
        }
    }
    return MQY_OK;
}

static mqy_result open_now(const acquisition *call, command *opening)
{
    plan work;
    mqy_result result;
    plan_begin(&work, call->what, call->queue, call->uses->items, call->uses->count);
    plan_set_user(&work, opening);
    do
        result = try_to_open(&work, call, opening);
    while (plan_again(&work, &result));
    return result;
}

static mqy_result open_views(const acquisition *call, command *opening, uint64_t timeout_ms)
{
    planner *closings = space_of(call->queue)->planner;
    uint64_t deadline_ns =
        timeout_ms > 0 ? process_now_ns() + min_u64(timeout_ms, LONGEST_TIMEOUT_MS) * 1000000 : 0;
    mqy_result result;
    uint64_t before;
    opening->is_brief = true;
    opening->skips_callers_work = !(call->options & MQY_ACCESS_BLOCKING);
    do {
        before = planner_closings(closings);
        result = open_now(call, opening);
    } while (result == MQY_ERROR_BUSY && planner_await_closing(closings, before, deadline_ns));
    TRY(result);

    TRY(check_may_wait(call->what, opening));
    command_wait_submitted(opening);
    TRY(call->options & MQY_ACCESS_BLOCKING ? command_wait(opening) : failure_raise(opening->failure));
    for (size_t i = 0; i < call->view_count; i++)
        TRY(view_find_address(call->queue->port, call->views[i]));
    return MQY_OK;
}

static mqy_result acquire(acquisition call, const mqy_view_desc *descs, uint64_t timeout_ms)
{
    command *opening = NULL;
    view_uses uses;
    call.uses = &uses;
    mqy_result result = view_uses_init(&uses, call.view_count);
    for (size_t i = 0; i < call.view_count && result == MQY_OK; i++)
        result = create_view(&call, descs, i);
    if (result == MQY_OK)
        result = command_create(call.queue, ROLE_SUPPORT, &opening);
    if (result == MQY_OK)
        result = open_views(&call, opening, timeout_ms);
    command_release(opening);
    view_uses_clear(&uses);
    for (size_t i = 0; result != MQY_OK && i < call.view_count; i++) {
        view_destroy(call.views[i]);
        call.views[i] = NULL;
    }
    return result;
}

static mqy_result acquire_range(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size,
                                mqy_access access, mqy_view **view)
{
    mqy_access options = access & (MQY_ACCESS_MAY_WRITE | MQY_ACCESS_BLOCKING);
    mqy_view_desc desc = {sizeof desc, buffer, offset, size, access & ~options, 0, NULL};
    return acquire((acquisition){"mqy_buffer_acquire", queue, view, 1, .options = options}, &desc, 0);
}

static mqy_result acquire_copy(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size,
                               mqy_access access, mqy_view **view)
{
    mqy_buffer *copy;
    TRY(buffer_create(space_of(queue), &(mqy_buffer_desc){sizeof(mqy_buffer_desc), .size = size}, &copy));
    mqy_result result = mqy_buffer_copy(queue, copy, 0, buffer, offset, size);
    if (result == MQY_OK)
        result = acquire_range(queue, copy, 0, size, access, view);
    mqy_buffer_release(copy);
    return result;
}

mqy_result mqy_buffer_acquire(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size,
                              mqy_access access, mqy_view **view)
{
    REQUIRE(view);
    *view = NULL;
    REQUIRE_QUEUE(queue);
    mqy_result result = acquire_range(queue, buffer, offset, size, access, view);
    bool may_copy = (access & (MQY_ACCESS_MAY_WRITE | MQY_ACCESS_WRITE)) == MQY_ACCESS_MAY_WRITE;
    if (may_copy && (result == MQY_ERROR_READ_ONLY || result == MQY_ERROR_BUSY))
        return acquire_copy(queue, buffer, offset, size, access, view);
    return result;
}

mqy_result mqy_image_acquire(mqy_queue *queue, mqy_image *image, mqy_access access, mqy_view **view)
{
    REQUIRE(view);
    *view = NULL;
    REQUIRE_QUEUE(queue);
    REQUIRE(image);
    mqy_view_desc desc = {sizeof desc, .access = access, .image = image};
    return acquire((acquisition){__func__, queue, view, 1, .options = 0}, &desc, 0);
}

mqy_result mqy_queue_acquire(mqy_queue *queue, const mqy_view_desc *descs, size_t count, uint64_t timeout_ms,
                             mqy_view **views)
{
    if (count == 0)
        return mqy_queue_flush(queue);
    REQUIRE(views);
    for (size_t i = 0; i < count; i++)
        views[i] = NULL;
    REQUIRE_QUEUE(queue);
    REQUIRE(descs);
    return acquire((acquisition){__func__, queue, views, count, .options = 0}, descs, timeout_ms);
}

void *mqy_view_address(const mqy_view *view)
{
    return view ? view->address : NULL;
}

int mqy_view_discarded(const mqy_view *view)
{
    return view && view->discarded;
}

mqy_result mqy_view_native(const mqy_view *view, void **handle, uint64_t *offset)
{
    REQUIRE(view);
    REQUIRE(handle);
    REQUIRE(offset);
    *handle = view->is_image ? ((const native_image *)view->location.memory)->handle : view->location.memory;
    *offset = view->location.offset;
    return MQY_OK;
}
