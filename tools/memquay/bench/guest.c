#include "guest.h"

#include "sample.h"

#include <stdlib.h>

/* Each part of a buffer has the same random words as the one before it, shifted by one. */
#define PART (256 * MIB)

mqy_result guest_open(guest *self, const bench *host, uint64_t limit)
{
    guest_close(self);
    self->device = host->device.handle;
    /* The user's settings must not move the buffer to another tier than the row names. */
    mqy_context_desc desc = {.struct_size = sizeof desc,
                             .devices = &self->device,
                             .device_count = 1,
                             .device_soft_limit = limit ? limit : UINT64_MAX,
                             .pinned_soft_limit = UINT64_MAX,
                             .system_soft_limit = UINT64_MAX,
                             .cache_folder = ""};
    TRY(mqy_context_create(&desc, &self->context));
    return bench_create_queue(host, self->context, self->device, 0, &self->stream_owner, &self->queue);
}

void guest_close(guest *self)
{
    mqy_buffer_release(self->buffer);
    mqy_queue_release(self->queue);
    mqy_queue_release(self->stream_owner);
    mqy_context_release(self->context);
    *self = (guest){0};
}

mqy_result guest_create_buffer(guest *self, uint64_t size, uint32_t flags)
{
    mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = size, .flags = flags};
    return mqy_buffer_create(self->context, &desc, &self->buffer);
}

static mqy_result check_part(const guest *self, uint64_t offset, uint64_t size, const uint64_t *wanted,
                             void *got)
{
    TRY(read_back(self->queue, self->buffer, offset, size, got));
    if (memcmp(got, wanted, size) != 0)
        return FAIL(MQY_ERROR_IO, "the %" PRIu64 " bytes from offset %" PRIu64 " are wrong", size, offset);
    return MQY_OK;
}

static mqy_result visit_parts(const guest *self, bool checks)
{
    uint64_t size = mqy_buffer_size(self->buffer);
    uint64_t word_count = min_u64(size, PART) / 8 + size / PART + 1;
    uint64_t *words = malloc(2 * word_count * sizeof *words);
    if (!words)
        return FAIL_NO_MEMORY("the test data");
    for (uint64_t i = 0; i < word_count; i++)
        words[i] = sample_random_word(i);
    mqy_result result = MQY_OK;
    for (uint64_t offset = 0; offset < size && result == MQY_OK; offset += PART) {
        uint64_t part = min_u64(size - offset, PART);
        result = checks ? check_part(self, offset, part, words + offset / PART, words + word_count)
                        : mqy_buffer_write(self->queue, self->buffer, offset, part, words + offset / PART);
    }
    result = finish_after(self->queue, result);
    free(words);
    return result;
}

mqy_result guest_fill(const guest *self)
{
    return visit_parts(self, false);
}

mqy_result guest_check(const guest *self)
{
    return visit_parts(self, true);
}

mqy_result guest_held_bytes(const guest *self, uint64_t *bytes)
{
    mqy_pool_info pool = {.struct_size = sizeof pool};
    TRY(mqy_pool_describe(self->context, self->device, MQY_POINTER_DEVICE, &pool));
    *bytes = pool.held_bytes;
    return MQY_OK;
}
