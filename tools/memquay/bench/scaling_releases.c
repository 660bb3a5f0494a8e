/* Many releases that cannot take effect until a held queue goes on. */
#include "scaling.h"

#include <stdio.h>

enum {
    PAGE = 4096 /* drivers pin whole pages, so wrapped buffers share none */
};

static char *wrapped_memory(const stage *self, uint64_t index)
{
    char *memory = self->bench->pageable;
    return memory + PAGE - (uintptr_t)memory % PAGE + index * PAGE;
}

static mqy_result spoil_wrapped_memory(stage *self)
{
    memset(wrapped_memory(self, 0), 0x5a, self->count * PAGE);
    return MQY_OK;
}

static void note_return(void *user, mqy_result result)
{
    stage_note_call(user, result);
}

static mqy_result write_item(const stage *self, mqy_buffer *buffer, uint64_t index)
{
    return mqy_buffer_write(self->queues[0], buffer, 0, BLOCK_SIZE,
                            self->bench->mapped + index * BLOCK_PITCH);
}

static mqy_result release_wrapped(stage *self)
{
    for (uint64_t i = 0; i < self->count; i++) {
        mqy_wrap_desc desc = {sizeof desc, .memory = wrapped_memory(self, i), .size = BLOCK_SIZE,
                              .released = note_return, .user = self};
        mqy_buffer *buffer;
        TRY(mqy_buffer_wrap(self->context, &desc, &buffer));
        self->calls_due++;
        mqy_result result = write_item(self, buffer, i);
        mqy_buffer_release(buffer);
        TRY(result);
    }
    return MQY_OK;
}

static mqy_result check_wrapped(stage *self)
{
    for (uint64_t i = 0; i < self->count; i++)
        TRY(bench_compare(self->bench, wrapped_memory(self, i), i * BLOCK_PITCH, BLOCK_SIZE));
    return MQY_OK;
}

/* An unmap by release is on no queue, so a prefetch waits for those. */
static mqy_result release_mapped(stage *self)
{
    for (uint64_t i = 0; i < self->count; i++) {
        mqy_buffer *part;
        void *address;
        TRY(mqy_sub_buffer_create(self->buffer, i * BLOCK_PITCH, BLOCK_SIZE, &part));
        mqy_result result = mqy_buffer_map(self->queues[0], part, 0, BLOCK_SIZE, MQY_ACCESS_WRITE, &address);
        mqy_buffer_release(part);
        TRY(result);
    }
    return mqy_buffer_prefetch(self->queues[0], self->buffer, 0, self->count * BLOCK_PITCH);
}

typedef struct item_name {
    char text[32];
} item_name;

static item_name name_of(uint64_t index)
{
    item_name name;
    snprintf(name.text, sizeof name.text, "item %" PRIu64, index);
    return name;
}

static mqy_result release_persistent(stage *self)
{
    for (uint64_t i = 0; i < self->count; i++) {
        item_name name = name_of(i);
        mqy_buffer_desc desc = {sizeof desc, BLOCK_SIZE, .name = name.text};
        mqy_buffer *buffer;
        TRY(mqy_buffer_create(self->context, &desc, &buffer));
        mqy_result result = write_item(self, buffer, i);
        if (result == MQY_OK)
            result = mqy_buffer_set_policy(buffer, MQY_POLICY_PERSISTENT);
        mqy_buffer_release(buffer);
        TRY(result);
    }
    return MQY_OK;
}

static mqy_result check_persistent(stage *self)
{
    for (uint64_t i = 0; i < self->count; i++) {
        char got[BLOCK_SIZE];
        mqy_buffer *buffer;
        TRY(mqy_buffer_find(self->context, name_of(i).text, &buffer));
        mqy_result result = read_back(self->queues[0], buffer, 0, sizeof got, got);
        mqy_buffer_release(buffer);
        TRY(result);
        TRY(bench_compare(self->bench, got, i * BLOCK_PITCH, sizeof got));
    }
    return MQY_OK;
}

const workload wrapped_releases = {spoil_wrapped_memory, release_wrapped, check_wrapped, .is_held = true};
const workload mapped_releases = {stage_write_all, release_mapped, stage_check_all, .is_held = true};
const workload persistent_releases = {
    .run = release_persistent, .check = check_persistent, .is_held = true, .needs_cache_folder = true};
