#include "tracked.h"

#include <string.h>

enum {
    MOST_OBJECTS = 32,
    MOST_READS = 64,
    BATCH_BEFORE_ALL = 0,
    BATCH_THAT_FAILED,
    FIRST_BATCH,
    BATCH_COUNT = 256
};

typedef struct pending_read {
    const void *arriving, *expected;
    uint64_t size;
} pending_read;

typedef struct queue_record {
    uint8_t batch; /* or BATCH_BEFORE_ALL, if nothing has been written since the last finish */
    pending_read reads[MOST_READS];
    size_t read_count;
} queue_record;

static tracked objects[MOST_OBJECTS];
static size_t object_count;
static queue_record records[2];
static bool has_failed[BATCH_COUNT] = {[BATCH_THAT_FAILED] = true};
static unsigned next_batch = FIRST_BATCH;

/* ---- Objects ---- */

static tracked *add_object(tracked added)
{
    EXPECT(object_count < MOST_OBJECTS);
    objects[object_count] = added;
    return &objects[object_count++];
}

tracked *track(uint64_t size, const void *contents)
{
    tracked *self = add_object((tracked){.size = size, trial_memory(size), trial_memory(size)});
    if (contents)
        memcpy(self->expected, contents, size);
    return self;
}

tracked *new_buffer(mqy_buffer_desc desc)
{
    tracked *self = track(desc.size, desc.initial_data);
    desc.struct_size = sizeof desc;
    self->is_immutable = desc.policy != MQY_POLICY_NORMAL;
    EXPECT(ATTEMPT(mqy_buffer_create(trial.context, &desc, &self->buffer)) == (self->buffer != NULL));
    return self;
}

tracked *new_window(const tracked *parent, uint64_t offset, uint64_t size)
{
    tracked *self = add_object(
        (tracked){.size = size, parent->expected + offset, parent->writers + offset, .is_window = true});
    if (parent->buffer)
        ATTEMPT(mqy_sub_buffer_create(parent->buffer, offset, size, &self->buffer));
    return self;
}

tracked *new_image(uint64_t size, const void *contents)
{
    tracked *self = track(size, contents);
    mqy_image_desc desc = {sizeof desc,
                           MQY_IMAGE_2D,
                           MQY_IMAGE_SAMPLED | MQY_IMAGE_STORAGE,
                           {MQY_CHANNEL_UINT8, 1},
                           IMAGE_ROW,
                           size / IMAGE_ROW,
                           .initial_data = contents};
    ATTEMPT(mqy_image_create(trial.context, &desc, &self->image));
    return self;
}

mqy_image_region image_rows(uint64_t offset, uint64_t size)
{
    return (mqy_image_region){0, offset / IMAGE_ROW, 0, IMAGE_ROW, size / IMAGE_ROW, 1};
}

static bool exists(const tracked *object)
{
    return object->buffer || object->image;
}

void tracked_release(tracked *object)
{
    mqy_buffer_release(object->buffer);
    mqy_image_release(object->image);
    object->buffer = NULL;
    object->image = NULL;
}

void tracked_release_all(void)
{
    while (object_count > 0)
        tracked_release(&objects[--object_count]);
    next_batch = FIRST_BATCH;
}

/* ---- What must come of commands ---- */

void note_write(unsigned queue, tracked *object, uint64_t offset, uint64_t size, const void *bytes)
{
    if (records[queue].batch == BATCH_BEFORE_ALL) {
        EXPECT(next_batch < BATCH_COUNT);
        has_failed[next_batch] = false;
        records[queue].batch = (uint8_t)next_batch++;
    }
    memmove(object->expected + offset, bytes, size);
    memset(object->writers + offset, records[queue].batch, size);
}

void note_read(unsigned queue, const void *arriving, const void *expected, uint64_t size)
{
    queue_record *record = &records[queue];
    EXPECT(record->read_count < MOST_READS);
    record->reads[record->read_count++] =
        (pending_read){arriving, memcpy(trial_memory(size), expected, size), size};
}

void note_may_be_lost(tracked *object, uint64_t offset, uint64_t size)
{
    memset(object->writers + offset, BATCH_THAT_FAILED, size);
}

/* Where the bytes from the offset on cease to be all sure, or all in doubt. */
static uint64_t end_of_like_bytes(const tracked *object, uint64_t offset)
{
    uint64_t end = offset;
    while (end < object->size && has_failed[object->writers[end]] == has_failed[object->writers[offset]])
        end++;
    return end;
}

bool may_be_lost(const tracked *object)
{
    return has_failed[object->writers[0]] || end_of_like_bytes(object, 0) < object->size;
}

static void compare(const uint8_t *got, const uint8_t *expected, uint64_t size)
{
    if (memcmp(got, expected, size) == 0)
        return;
    uint64_t at = 0;
    while (got[at] == expected[at])
        at++;
    trial_fail("a read of %" PRIu64 " bytes succeeded, but its byte %" PRIu64 " is 0x%02x, not 0x%02x", size,
               at, got[at], expected[at]);
}

bool finish(unsigned queue)
{
    queue_record *record = &records[queue];
    bool has_succeeded = trial.queues[queue] && ATTEMPT(mqy_queue_finish(trial.queues[queue]));
    for (size_t i = 0; has_succeeded && i < record->read_count; i++)
        compare(record->reads[i].arriving, record->reads[i].expected, record->reads[i].size);
    if (record->batch != BATCH_BEFORE_ALL)
        has_failed[record->batch] = !has_succeeded;
    record->batch = BATCH_BEFORE_ALL;
    record->read_count = 0;
    return has_succeeded;
}

bool finish_all(void)
{
    bool first_has_succeeded = finish(0);
    return finish(1) && first_has_succeeded;
}

/* ---- Commands ---- */

static mqy_result queue_write(unsigned queue, const tracked *to, uint64_t offset, uint64_t size,
                              const void *from)
{
    mqy_image_region rows = image_rows(offset, size);
    return to->image ? mqy_image_write(trial.queues[queue], to->image, &rows, from, 0, 0)
                     : mqy_buffer_write(trial.queues[queue], to->buffer, offset, size, from);
}

static mqy_result queue_read(unsigned queue, const tracked *from, uint64_t offset, uint64_t size, void *to)
{
    mqy_image_region rows = image_rows(offset, size);
    return from->image ? mqy_image_read(trial.queues[queue], from->image, &rows, to, 0, 0)
                       : mqy_buffer_read(trial.queues[queue], from->buffer, offset, size, to);
}

void write_range(unsigned queue, tracked *object, uint64_t offset, uint64_t size)
{
    const uint8_t *bytes = fresh_bytes(size);
    if (exists(object) && ATTEMPT(queue_write(queue, object, offset, size, bytes)))
        note_write(queue, object, offset, size, bytes);
}

void read_range(unsigned queue, const tracked *object, uint64_t offset, uint64_t size)
{
    void *bytes = trial_memory(size);
    if (exists(object) && ATTEMPT(queue_read(queue, object, offset, size, bytes)))
        note_read(queue, bytes, object->expected + offset, size);
}

static mqy_result queue_copy(mqy_queue *queue, const tracked *to, uint64_t to_offset, const tracked *from,
                             uint64_t from_offset, uint64_t size)
{
    mqy_image_region to_rows = image_rows(to_offset, size);
    mqy_image_region from_rows = image_rows(from_offset, size);
    if (to->image && from->image)
        return mqy_image_copy(queue, to->image, &to_rows, from->image, &from_rows);
    if (to->image)
        return mqy_image_copy_from_buffer(queue, to->image, &to_rows, from->buffer, from_offset, 0, 0);
    if (from->image)
        return mqy_image_copy_to_buffer(queue, from->image, &from_rows, to->buffer, to_offset, 0, 0);
    return mqy_buffer_copy(queue, to->buffer, to_offset, from->buffer, from_offset, size);
}

void copy_range(unsigned queue, tracked *to, uint64_t to_offset, const tracked *from, uint64_t from_offset,
                uint64_t size)
{
    if (exists(to) && exists(from) &&
        ATTEMPT(queue_copy(trial.queues[queue], to, to_offset, from, from_offset, size)))
        note_write(queue, to, to_offset, size, from->expected + from_offset);
}

static mqy_result queue_map(unsigned queue, const tracked *object, uint64_t offset, uint64_t size,
                            void **address)
{
    mqy_image_region rows = image_rows(offset, size);
    mqy_access access = MQY_ACCESS_READ | MQY_ACCESS_WRITE;
    uint64_t row_pitch;
    uint64_t slice_pitch;
    if (object->image)
        return mqy_image_map(trial.queues[queue], object->image, &rows, access, address, &row_pitch,
                             &slice_pitch);
    return mqy_buffer_map(trial.queues[queue], object->buffer, offset, size, access, address);
}

static mqy_result queue_unmap(unsigned queue, const tracked *object, void *address)
{
    return object->image ? mqy_image_unmap(trial.queues[queue], object->image, address)
                         : mqy_buffer_unmap(trial.queues[queue], object->buffer, address);
}

void change_by_mapping(unsigned queue, tracked *object, uint64_t offset, uint64_t size)
{
    void *address;
    if (!exists(object) || !ATTEMPT(queue_map(queue, object, offset, size, &address)))
        return;
    note_read(queue, address, object->expected + offset, size);
    const uint8_t *bytes = finish(queue) ? fresh_bytes(size) : NULL;
    if (bytes)
        memcpy(address, bytes, size);
    queue = !queue;
    if (!ATTEMPT(queue_unmap(queue, object, address))) {
        queue = device_is_lost(0);
        MUST(queue_unmap(queue, object, address));
    }
    if (bytes)
        note_write(queue, object, offset, size, bytes);
    else
        note_may_be_lost(object, offset, size);
}

/* ---- Verifying ---- */

/* Returns whether the bytes could be read. */
static bool read_back(unsigned queue, const tracked *object, uint64_t offset, uint64_t size)
{
    void *bytes = trial_memory(size);
    if (!ATTEMPT(queue_read(queue, object, offset, size, bytes)))
        return false;
    note_read(queue, bytes, object->expected + offset, size);
    return finish(queue);
}

/* Shortens the range to the bytes of which the answer holds. */
static bool is_only_on_lost_device(const tracked *object, uint64_t offset, uint64_t *size)
{
    if (!any_device_is_lost())
        return false;
    if (object->image)
        return true; /* there is no asking */
    mqy_range_info where = {.struct_size = sizeof where};
    MUST(mqy_buffer_locate(object->buffer, offset, *size, &where));
    *size = where.size;
    mqy_device_info device = {.struct_size = sizeof device};
    MUST(mqy_device_describe(trial.devices[0], &device));
    uint32_t own_flags = device.flags & MQY_DEVICE_INTEGRATED ? MQY_RANGE_ON_HOST : 0;
    return (where.flags & ~own_flags) == 0 && where.devices == (device_is_lost(0) ? 1U : 2U);
}

void tracked_verify(tracked *object)
{
    unsigned queue = any_device_is_lost() ? device_is_lost(0) : trial.plan.number % 2;
    if (!exists(object) || object->is_window || read_back(queue, object, 0, object->size))
        return;
    for (uint64_t offset = 0, size; offset < object->size; offset += size) {
        size = end_of_like_bytes(object, offset) - offset;
        bool is_excused =
            has_failed[object->writers[offset]] || is_only_on_lost_device(object, offset, &size);
        if (!read_back(queue, object, offset, size) && !is_excused)
            trial_fail("object %td has lost %" PRIu64 " bytes at %" PRIu64
                       " that no failed command wrote: %s",
                       object - objects, size, offset, mqy_last_error());
    }
    if (object->is_immutable)
        return;
    write_range(queue, object, 0, object->size);
    if (!read_back(queue, object, 0, object->size))
        trial_fail("object %td cannot be written again: %s", object - objects, mqy_last_error());
}

void tracked_verify_all(void)
{
    for (size_t i = 0; i < object_count; i++)
        tracked_verify(&objects[i]);
}
