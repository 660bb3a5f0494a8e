#include "objects/sharing/receiving.h"

#include "coherence/validity.h"
#include "objects/policy.h"
#include "objects/sharing/channel.h"
#include "pool/pages.h"
#include "residency/pages.h"

#include <stdio.h>

#define WHAT "mqy_buffer_receive"

typedef struct receiving {
    channel from;
    message_reader message;
    descriptor_set pages; /* of the latest record */
    bool is_in_step;      /* the socket is at the start of a record */
    unsigned device;
    root_buffer *root; /* or NULL */
} receiving;

/* ---- Records ---- */

static mqy_result fail_cut_short(const receiving *self, size_t size)
{
    const message_record *latest = &self->message.latest;
    if (size > 0)
        return FAIL(MQY_ERROR_END_OF_FILE,
                    WHAT ": the message is cut short, after %zu of a record's %zu bytes", size,
                    sizeof *latest);
    if (!self->message.has_begun)
        return FAIL(MQY_ERROR_END_OF_FILE, WHAT ": the peer has closed the socket, and has sent no buffer");
    return FAIL(MQY_ERROR_END_OF_FILE,
                WHAT ": the message is cut short: the peer has closed the socket after %" PRIu64
                     " of %" PRIu64 " pages. Has it died?",
                latest->first_page + latest->page_count, shared_page_count(&latest->buffer));
}

static mqy_result read_record(receiving *self)
{
    char bytes[sizeof(message_record)];
    size_t size = 0;
    descriptor_set_close(&self->pages);
    self->is_in_step = false;
    do {
        size_t got;
        mqy_result result =
            channel_receive(&self->from, bytes + size, sizeof bytes - size, size > 0, &got, &self->pages);
        TRY(result == MQY_ERROR_END_OF_FILE ? fail_cut_short(self, size) : result);
        size += got;
        TRY(message_check_start(bytes, size));
    } while (size < sizeof bytes && !self->from.has_packets);
    TRY(message_read(&self->message, bytes, size));
    self->is_in_step = true;
    return MQY_OK;
}

static mqy_result check_descriptors(const receiving *self)
{
    uint32_t announced = self->message.latest.page_count;
    size_t count = self->pages.count + self->pages.surplus;
    if (count < announced && self->pages.lacks_some)
        return FAIL(MQY_ERROR_IO,
                    WHAT ": this process has too few free descriptors, and could take only %zu of %" PRIu32
                         ". Close some, or raise the limit with ulimit -n",
                    count, announced);
    if (count != announced)
        return FAIL(MQY_ERROR_FORMAT,
                    WHAT ": a record of %" PRIu32 " pages came with too %s descriptors, %zu", announced,
                    count < announced ? "few" : "many", count);
    return MQY_OK;
}

/* So that the sender can finish, no page stays alive in the socket, and the next message can be read. A peer
 * that has sent nonsense might never send the rest. */
static void drop_rest(receiving *self, mqy_result result)
{
    failure *cause = failure_capture(result);
    while (result != MQY_ERROR_FORMAT && self->is_in_step && !self->message.has_ended)
        (void)read_record(self);
    failure_raise_and_release(cause);
}

/* ---- The buffer ---- */

static mqy_result find_device(receiving *self, const memory_space *space, const device_identity *devices)
{
    const device_identity *wanted = &self->message.latest.buffer.device;
    for (self->device = 0; self->device < space->device_count; self->device++) {
        if (memcmp(&devices[self->device], wanted, sizeof *wanted) == 0)
            return MQY_OK;
    }
    char uuid[2 * sizeof wanted->uuid + 1];
    for (size_t i = 0; i < sizeof wanted->uuid; i++)
        snprintf(uuid + 2 * i, 3, "%02x", wanted->uuid[i]);
    return FAIL(MQY_ERROR_NOT_FOUND,
                WHAT ": the buffer is on another device than the context's: the %s device with the UUID %s. "
                     "Receive it in a context that has the sender's device",
                wanted->adapter, uuid);
}

static mqy_result check_device_suits(const memory_space *space, unsigned device, const shared_buffer *buffer)
{
    uint64_t memory_size = space->memory_sizes[device];
    if (memory_size > 0 && buffer->size > memory_size)
        return FAIL(MQY_ERROR_FORMAT,
                    WHAT ": the message has a buffer of %" PRIu64 " bytes, but %s has only %" PRIu64,
                    buffer->size, space->selectors[device], memory_size);
    if (buffer->granule != space->ports[device]->page_granule)
        return FAIL(MQY_ERROR_FORMAT,
                    WHAT ": the message's pages are multiples of %" PRIu64
                         " bytes, but those of %s of %" PRIu64,
                    buffer->granule, space->selectors[device], space->ports[device]->page_granule);
    return MQY_OK;
}

static mqy_result reserve_addresses(root_buffer *root, place device, uint64_t page_size)
{
    pages_choose(root->residency, (paging_choice){true, .has_fixed_address = true, page_size});
    latch_lock(&root->lock);
    mqy_result result = root->size > 0 ? pages_prepare(root->residency, device, &page_size) : MQY_OK;
    latch_unlock(&root->lock);
    /* Other devices choose their own size. */
    pages_choose(root->residency, (paging_choice){true, .has_fixed_address = true});
    return result;
}

/* Its extent enters no tier, and so neither counts nor leaves. */
static mqy_result add_page(root_buffer *root, place device, uint64_t begin, int descriptor)
{
    pool_block *page;
    memory_extent *added;
    latch_lock(&root->lock);
    uint64_t size = pages_block_size(root->residency, device, begin);
    latch_unlock(&root->lock);
    TRY(page_import(root->space->tiers[device].pool, descriptor, size, &page));
    latch_lock(&root->lock);
    mqy_result result = pages_add(root->residency, device, begin, page, &added);
    latch_unlock(&root->lock);
    if (result == MQY_OK)
        return MQY_OK;
    failure *cause = failure_capture(result); /* freeing may set another */
    pool_free(page);
    return failure_raise_and_release(cause);
}

static mqy_result add_pages(const receiving *self)
{
    const message_record *record = &self->message.latest;
    TRY(check_descriptors(self));
    for (uint32_t i = 0; i < record->page_count; i++) {
        uint64_t index = record->first_page + i;
        mqy_result result = add_page(self->root, PLACE_FIRST_DEVICE + self->device,
                                     index * record->buffer.page_size, self->pages.items[i]);
        if (result != MQY_OK)
            return FAIL(result, WHAT ": cannot import page %" PRIu64 ": %s", index, mqy_last_error());
    }
    return MQY_OK;
}

static mqy_result fill_root(receiving *self)
{
    root_buffer *root = self->root;
    place device = PLACE_FIRST_DEVICE + self->device;
    TRY(reserve_addresses(root, device, self->message.latest.buffer.page_size));
    TRY(add_pages(self));
    while (!self->message.has_ended) {
        TRY(read_record(self));
        TRY(add_pages(self));
    }
    footprint all = root_bytes(root);
    latch_lock(&root->lock);
    mqy_result result = root->size > 0 ? validity_write(root->coherence, device, &all) : MQY_OK;
    latch_unlock(&root->lock);
    TRY(result);
    return policy_apply(WHAT, root, MQY_POLICY_IMMUTABLE);
}

static mqy_result receive_message(receiving *self, memory_space *space, const device_identity *devices,
                                  mqy_buffer **buffer)
{
    const shared_buffer *described = &self->message.latest.buffer;
    TRY(read_record(self));
    TRY(find_device(self, space, devices));
    TRY(check_device_suits(space, self->device, described));
    TRY(root_create(space, described->size, NULL, NULL, &self->root));
    return root_open(self->root, fill_root(self), buffer);
}

mqy_result sharing_receive(memory_space *space, const device_identity *devices, int socket,
                           mqy_buffer **buffer)
{
    receiving self = {0};
    TRY(channel_open(&self.from, WHAT, socket, CHANNEL_RECEIVES));
    channel_begin_turn(&self.from);
    mqy_result result = receive_message(&self, space, devices, buffer);
    if (result != MQY_OK)
        drop_rest(&self, result);
    channel_end_turn(&self.from);
    descriptor_set_close(&self.pages);
    return result;
}
