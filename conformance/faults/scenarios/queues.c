/* Events, callbacks, pools and plain pointers. Much of it is held behind an event that only this thread can
 * signal, so a call that waits when it is short of something hangs. */
#include "scenarios.h"

#include <memquay/native.h>

#include <string.h>

/* NULL if it cannot hold the queues. Releasing it lets them go on. */
static mqy_event *hold_queues(void)
{
    mqy_event *gate;
    if (ATTEMPT(mqy_event_create(trial.context, &gate))) {
        ATTEMPT(mqy_queue_wait(trial.queues[0], gate));
        ATTEMPT(mqy_queue_wait(trial.queues[1], gate));
    }
    return gate;
}

static void count_call(void *user, mqy_result status)
{
    trial_judge(status, "a callback");
    ++*(atomic_uint *)user;
}

static void wrap_native_event(mqy_event *event)
{
    void *native;
    mqy_event *wrapped;
    if (!ATTEMPT(mqy_event_native(event, &native)) ||
        !ATTEMPT(mqy_event_wrap(trial.context, trial.devices[0], native, 0, &wrapped)))
        return;
    ATTEMPT(mqy_event_wait(wrapped));
    mqy_event_release(wrapped);
}

static void take_timestamp(void)
{
    mqy_queue_desc desc = {sizeof desc, .flags = MQY_QUEUE_PROFILING};
    mqy_queue *queue;
    mqy_event *event = NULL;
    uint64_t nanoseconds = 0;
    if (ATTEMPT(mqy_queue_create(trial.context, trial.devices[1], &desc, &queue)) &&
        ATTEMPT(mqy_queue_record(queue, &event)) && ATTEMPT(mqy_event_wait(event)) &&
        ATTEMPT(mqy_event_timestamp(event, &nanoseconds)))
        EXPECT(nanoseconds > 0);
    mqy_event_release(event);
    mqy_queue_release(queue);
}

void wait_for_events(void)
{
    tracked *object = new_buffer((mqy_buffer_desc){.size = SMALL});
    write_range(0, object, 0, SMALL);
    finish(0);
    faults_start();

    atomic_uint *calls = trial_memory(sizeof *calls);
    mqy_event *gate = hold_queues();
    mqy_event *written;
    write_range(0, object, 0, SMALL / 2);
    if (ATTEMPT(mqy_queue_record(trial.queues[0], &written)))
        ATTEMPT(mqy_queue_wait(trial.queues[1], written));
    read_range(1, object, 0, SMALL);
    bool is_accepted = ATTEMPT(mqy_queue_callback(trial.queues[1], count_call, calls));
    if (gate)
        ATTEMPT(mqy_event_signal(gate));
    finish(1);
    EXPECT(*calls == is_accepted); /* even a finish that fails has waited */

    if (written && ATTEMPT(mqy_event_wait(written)))
        wrap_native_event(written);
    mqy_event_release(written);
    mqy_event_release(gate);
    take_timestamp();
}

static void *allocate_on(unsigned queue, mqy_pointer_kind kind, uint64_t size)
{
    void *pointer;
    EXPECT(ATTEMPT(mqy_queue_allocate(trial.queues[queue], kind, size, &pointer)) == (pointer != NULL));
    return pointer;
}

static bool copy_on(unsigned queue, void *to, const void *from)
{
    return to && from && ATTEMPT(mqy_pointer_copy(trial.queues[queue], to, from, SMALL));
}

/* Its block is then in use on two queues that cannot go on. It must not be handed out again meanwhile. */
static void free_while_in_use(void)
{
    const uint8_t *bytes = fresh_bytes(SMALL);
    void *source;
    if (!ATTEMPT(mqy_pointer_allocate(trial.context, NULL, MQY_POINTER_PINNED, SMALL, &source)))
        return;
    memcpy(source, bytes, SMALL);
    mqy_event *gate = hold_queues();
    for (unsigned queue = 0; queue < 2; queue++) {
        void *copy = trial_memory(SMALL);
        if (copy_on(queue, copy, source))
            note_read(queue, copy, bytes, SMALL);
    }
    MUST(mqy_pointer_free(trial.context, source));
    if (ATTEMPT(mqy_pointer_allocate(trial.context, NULL, MQY_POINTER_PINNED, SMALL, &source)))
        memset(source, 0, SMALL);
    mqy_event_release(gate);
}

/* A request that finds the driver out of memory waits for the freed block, and must notice when that is idle.
 */
static void reuse_device_memory(void)
{
    const uint8_t *bytes = fresh_bytes(SMALL);
    void *result = trial_memory(SMALL);
    void *first = allocate_on(0, MQY_POINTER_DEVICE, SMALL);
    void *second = allocate_on(0, MQY_POINTER_DEVICE, SMALL);
    if (copy_on(0, first, bytes) && copy_on(0, second, first) && copy_on(0, result, second))
        note_read(0, result, bytes, SMALL);
    if (second)
        ATTEMPT(mqy_pointer_fill(trial.queues[0], second, SMALL, bytes, 4));
    ATTEMPT(mqy_queue_free(trial.queues[0], first));
    ATTEMPT(mqy_queue_free(trial.queues[0], second));
    allocate_on(0, MQY_POINTER_DEVICE, 3 * MIB);
}

void use_plain_pointers(void)
{
    void *pointer;
    bool has_addresses =
        mqy_pointer_allocate(trial.context, trial.devices[1], MQY_POINTER_SHARED, SMALL, &pointer) == MQY_OK;
    EXPECT(has_addresses || !trial.has_host_streams);
    faults_start();

    if (has_addresses) {
        reuse_device_memory();
        ATTEMPT(mqy_pointer_allocate(trial.context, trial.devices[1], MQY_POINTER_SHARED, SMALL, &pointer));
    }
    free_while_in_use();
    ATTEMPT(mqy_pointer_allocate(trial.context, NULL, MQY_POINTER_PAGEABLE, SMALL, &pointer));
    finish_all();
    ATTEMPT(mqy_pool_trim(trial.context, trial.devices[0], MQY_POINTER_DEVICE, 0));
}
