/* Direct access: mappings, views, launches, stagers, and the caller's own memory. */
#include "scenarios.h"

#include <memquay/native.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    QUARTER = SMALL / 4
};

/* ---- Mappings ---- */

/* Its last release has to unmap it, and has nobody to tell of a failure. */
static void release_while_mapped(unsigned queue, tracked *parent, uint64_t offset)
{
    tracked *window = new_window(parent, offset, QUARTER);
    void *address;
    if (!window->buffer ||
        !ATTEMPT(mqy_buffer_map(trial.queues[queue], window->buffer, 0, QUARTER, MQY_ACCESS_WRITE, &address)))
        return;
    if (finish(queue))
        memcpy(window->expected, memcpy(address, fresh_bytes(QUARTER), QUARTER), QUARTER);
    tracked_release(window);
    note_may_be_lost(parent, offset, QUARTER);
}

void map_buffers(void)
{
    tracked *plain = new_buffer((mqy_buffer_desc){.size = SMALL});
    write_range(0, plain, 0, 2 * QUARTER);
    write_range(1, plain, 2 * QUARTER, 2 * QUARTER);
    finish_all();
    faults_start();

    change_by_mapping(0, plain, QUARTER, 2 * QUARTER);
    tracked *on_host = new_buffer((mqy_buffer_desc){
        .size = SMALL, .initial_data = fresh_bytes(SMALL), .flags = MQY_BUFFER_HOST_ALLOCATED});
    write_range(1, on_host, 0, QUARTER);
    change_by_mapping(1, on_host, 0, 2 * QUARTER);
    release_while_mapped(0, plain, 0);
}

/* ---- Kernels ---- */

/* It reads one view into host memory, and overwrites the first. */
typedef struct kernel {
    size_t read_view;
    void *read_bytes;
    const void *written_bytes; /* or NULL */
    atomic_uint calls;
} kernel;

static mqy_host_segment segment_of(const mqy_view *view, const void *host)
{
    mqy_host_segment segment = {.host = (void *)host, .size = QUARTER};
    EXPECT(mqy_view_native(view, &segment.device.memory, &segment.device.offset) == MQY_OK);
    return segment;
}

static mqy_result launch(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    kernel *self = user;
    self->calls++;
    if (!trial_judge(status, "a launch") || !trial.has_host_streams)
        return MQY_OK;
    injector_begin_exemption();
    mqy_host_segment segment = segment_of(views[self->read_view], self->read_bytes);
    EXPECT(trial.adapter->inner.read(NULL, stream, &segment, 1) == MQY_OK);
    segment = segment_of(views[0], self->written_bytes);
    EXPECT(!self->written_bytes || trial.adapter->inner.write(NULL, stream, &segment, 1) == MQY_OK);
    injector_end_exemption();
    return MQY_OK;
}

/* Without host streams it does nothing, and so must keep what the first view has. */
static kernel *new_kernel(size_t read_view, const tracked *target, uint64_t offset)
{
    kernel *self = trial_memory(sizeof *self);
    self->read_view = read_view;
    self->read_bytes = trial_memory(QUARTER);
    if (target)
        self->written_bytes = trial.has_host_streams ? fresh_bytes(QUARTER) : target->expected + offset;
    return self;
}

static void note_kernel(unsigned queue, const kernel *self, const void *source, tracked *target,
                        uint64_t offset)
{
    if (trial.has_host_streams)
        note_read(queue, self->read_bytes, source, QUARTER);
    if (target)
        note_write(queue, target, offset, QUARTER, self->written_bytes);
}

static void run_under_view(unsigned queue, tracked *object, uint64_t offset)
{
    void *stream;
    mqy_view *view;
    if (!ATTEMPT(mqy_queue_native(trial.queues[queue], &stream)) ||
        !ATTEMPT(mqy_buffer_acquire(trial.queues[queue], object->buffer, offset, QUARTER,
                                    MQY_ACCESS_READ | MQY_ACCESS_WRITE, &view)))
        return;
    kernel *work = new_kernel(0, object, offset);
    launch(work, MQY_OK, stream, (const mqy_view *[]){view});
    if (!ATTEMPT(mqy_queue_end_views(trial.queues[queue], &view, 1)))
        MUST(mqy_view_end(view));
    note_kernel(queue, work, object->expected + offset, object, offset);
}

static void run_with_staged_view(unsigned queue, mqy_stager *stager)
{
    void *stream;
    mqy_view *view;
    const uint8_t *arguments = fresh_bytes(QUARTER);
    if (!ATTEMPT(mqy_queue_native(trial.queues[queue], &stream)) ||
        !ATTEMPT(mqy_stager_acquire(trial.queues[queue], stager, arguments, QUARTER, &view)))
        return;
    kernel *work = new_kernel(0, NULL, 0);
    launch(work, MQY_OK, stream, (const mqy_view *[]){view});
    if (!ATTEMPT(mqy_view_end(view)))
        MUST(mqy_view_end(view));
    note_kernel(queue, work, arguments, NULL, 0);
}

/* With a stager, the kernel reads its arguments, and else the buffer's first bytes. */
static void run_launch(unsigned queue, mqy_stager *stager, tracked *object, uint64_t offset)
{
    mqy_view_desc descs[] = {{sizeof *descs, object->buffer, offset, QUARTER, .access = MQY_ACCESS_WRITE},
                             {sizeof *descs, object->buffer, 0, QUARTER, .access = MQY_ACCESS_READ}};
    const uint8_t *source = stager ? fresh_bytes(QUARTER) : object->expected;
    kernel *work = new_kernel(1, object, offset);
    bool is_accepted =
        stager
            ? ATTEMPT(mqy_stager_launch(trial.queues[queue], stager, source, QUARTER, descs, 1, launch, work))
            : ATTEMPT(mqy_queue_launch(trial.queues[queue], descs, 2, launch, work));
    if (is_accepted)
        note_kernel(queue, work, source, object, offset);
    finish(queue);
    EXPECT(work->calls == is_accepted);
}

void run_kernels(void)
{
    tracked *object = new_buffer((mqy_buffer_desc){.size = SMALL});
    write_range(0, object, 0, SMALL);
    finish(0);
    faults_start();

    run_under_view(1, object, 0);
    run_launch(0, NULL, object, QUARTER);
    mqy_stager *stager;
    if (!ATTEMPT(mqy_stager_create(trial.context, trial.devices[1], QUARTER / 2, &stager)))
        return;
    run_launch(1, stager, object, 2 * QUARTER);
    run_with_staged_view(1, stager);
    mqy_stager_release(stager);
}

/* ---- The caller's memory ---- */

typedef struct release_note {
    atomic_uint calls;
    bool has_succeeded;
} release_note;

static void note_release(void *user, mqy_result result)
{
    release_note *note = user;
    note->has_succeeded = trial_judge(result, "a release function");
    note->calls++;
}

static void borrow_host_memory(void)
{
    release_note *note = trial_memory(sizeof *note);
    uint8_t *memory = memcpy(trial_memory(SMALL), fresh_bytes(SMALL), SMALL);
    tracked *object = track(SMALL, memory);
    mqy_wrap_desc desc = {sizeof desc, .memory = memory, .size = SMALL, .released = note_release,
                          .user = note};
    if (!ATTEMPT(mqy_buffer_wrap(trial.context, &desc, &object->buffer)))
        return;
    write_range(1, object, QUARTER, QUARTER);
    read_range(0, object, 0, SMALL);
    finish_all();
    tracked_release(object);
    while (note->calls == 0)
        usleep(50);
    if (note->has_succeeded)
        EXPECT(memcmp(memory, object->expected, SMALL) == 0);
    else /* one fault in the write-back must not cost the bytes */
        EXPECT(trial.plan.persists || may_be_lost(object));
}

static void hand_over_host_memory(void)
{
    mqy_wrap_desc desc = {sizeof desc, .memory = malloc(SMALL), .size = SMALL, .flags = MQY_NATIVE_OWNED};
    tracked *object = track(SMALL, memcpy(desc.memory, fresh_bytes(SMALL), SMALL));
    if (!ATTEMPT(mqy_buffer_wrap(trial.context, &desc, &object->buffer)))
        free(desc.memory);
    write_range(0, object, 0, QUARTER);
}

/* A host device's memory is from malloc. */
static void hand_over_device_memory(void)
{
    mqy_wrap_desc desc = {sizeof desc, trial.devices[1], malloc(SMALL), .size = SMALL,
                          .flags = MQY_NATIVE_OWNED};
    tracked *object = track(SMALL, memcpy(desc.memory, fresh_bytes(SMALL), SMALL));
    if (!ATTEMPT(mqy_buffer_wrap(trial.context, &desc, &object->buffer)))
        free(desc.memory);
    read_range(0, object, 0, QUARTER);
}

static void borrow_image(void)
{
    mqy_image_desc desc = {sizeof desc,       MQY_IMAGE_2D,
                           MQY_IMAGE_SAMPLED, {MQY_CHANNEL_UINT8, 1},
                           IMAGE_ROW,         .height = SMALL / IMAGE_ROW};
    mqy_wrap_desc wrap = {sizeof wrap, trial.devices[0], .memory = trial_memory(SMALL)};
    tracked *object = track(SMALL, memcpy(wrap.memory, fresh_bytes(SMALL), SMALL));
    ATTEMPT(mqy_image_wrap(trial.context, &desc, &wrap, &object->image));
}

void wrap_memory(void)
{
    faults_start();
    borrow_host_memory();
    hand_over_host_memory();
    if (!trial.has_host_streams)
        return;
    hand_over_device_memory();
    borrow_image();
}
