/* What is ordered stays so, what is not gets reordered, and work makes progress. */
#include "rig.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 200,
    MANY = 100000
};

/* Says whether one append's event can be seen before a fill that came earlier in the list is done. */
static bool can_overtake(void (*append)(ze_event_handle_t signal))
{
    ze_event_handle_t earlier = new_event(0);
    ze_event_handle_t later = new_event(0);
    bool overtook = false;
    for (int round = 0; round < ROUNDS && !overtook; round++) {
        OK(zeCommandListAppendMemoryFill(rig.list, rig.on_device, "a", 1, 1, SIGNALLING(earlier)));
        append(later);
        wait_for(later);
        overtook = zeEventQueryStatus(earlier) == ZE_RESULT_NOT_READY;
        finish(rig.list);
        OK(zeEventHostReset(earlier));
        OK(zeEventHostReset(later));
    }
    return overtook;
}

static void append_copy(ze_event_handle_t signal)
{
    OK(zeCommandListAppendMemoryCopy(rig.list, rig.on_device + 1, rig.on_host, 1, SIGNALLING(signal)));
}

static void append_barrier_for_an_event(ze_event_handle_t signal)
{
    OK(zeCommandListAppendBarrier(rig.list, signal, 1, &rig.gate));
}

static void append_barrier_and_copy(ze_event_handle_t signal)
{
    OK(zeCommandListAppendBarrier(rig.list, NO_EVENTS));
    append_copy(signal);
}

static void only_a_barrier_without_events_waits_for_earlier_commands(void)
{
    OK(zeCommandListAppendSignalEvent(rig.list, rig.gate));
    assert_true(can_overtake(append_copy));
    assert_true(can_overtake(append_barrier_for_an_event));
    assert_false(can_overtake(append_barrier_and_copy));
}

static void a_waiting_command_holds_back_later_ones(void)
{
    ze_event_handle_t later = new_event(0);
    OK(zeCommandListAppendMemoryFill(rig.list, rig.on_device, "a", 1, 1, AFTER(rig.gate)));
    append_copy(later);
    assert_int_equal(zeEventHostSynchronize(later, 5000000), ZE_RESULT_NOT_READY);
    OK(zeEventHostSignal(rig.gate));
    wait_for(later);
    OK(zeEventQueryStatus(later));
    OK(zeEventHostReset(later));
    assert_int_equal(zeEventQueryStatus(later), ZE_RESULT_NOT_READY);
}

static void events_order_two_devices(void)
{
    ze_command_list_handle_t lists[2] = {rig.list};
    rig.device = rig.second_device;
    lists[1] = new_list(MAIN_GROUP, 0);
    ze_event_handle_t previous = rig.gate;
    rig.on_host[0] = 42;
    for (int i = 0; i < ROUNDS; i++) {
        ze_event_handle_t done = new_event(ZE_EVENT_SCOPE_FLAG_DEVICE);
        OK(zeCommandListAppendMemoryCopy(lists[i % 2], rig.on_host + i + 1, rig.on_host + i, 1, done, 1,
                                         &previous));
        previous = done;
    }
    OK(zeEventHostSignal(rig.gate));
    finish(lists[1]);
    assert_int_equal(rig.on_host[ROUNDS], 42);
    /* It lacks host scope, but the barrier that finished the list had it. */
    OK(zeEventQueryStatus(previous));
}

static void work_runs_though_nobody_waits(void)
{
    ze_event_handle_t done = new_event(0);
    for (long pause = 1000000;; pause *= 2) {
        append_copy(done);
        nanosleep(&(struct timespec){pause / 1000000000, pause % 1000000000}, NULL);
        if (zeEventQueryStatus(done) == ZE_RESULT_SUCCESS)
            break;
        assert_true(pause < 5000000000);
        wait_for(done);
        OK(zeEventHostReset(done));
    }
}

static void many_commands_can_be_pending(void)
{
    unsigned char *bytes = host_memory(MANY);
    close_gate();
    for (int i = 0; i < MANY; i++) {
        fill(rig.list, bytes + i, 1, 1);
        if (i > MANY / 2)
            OK(zeCommandListAppendBarrier(rig.list, NO_EVENTS));
    }
    OK(zeEventHostSignal(rig.gate));
    finish(rig.list);
    for (int i = 0; i < MANY; i++)
        assert_int_equal(bytes[i], 1);
}

/* Sizes lie on both sides of what a waiting host runs itself. */
static void *use_and_release_at_once(void *signal)
{
    for (int round = 0; round < ROUNDS; round++) {
        size_t size = round % 8 == 0 ? MIB : 8;
        ze_command_list_handle_t list = new_list(MAIN_GROUP, 0);
        unsigned char *bytes = host_memory(size);
        OK(zeCommandListAppendMemoryFill(list, bytes, "x", 1, size, SIGNALLING(signal)));
        while (zeEventHostSynchronize(signal, round % 3 ? UINT64_MAX : 0) == ZE_RESULT_NOT_READY)
            continue;
        assert_int_equal(bytes[size - 1], 'x');
        OK(zeCommandListDestroy(list));
        OK(zeMemFree(rig.context, bytes));
        OK(zeEventHostReset(signal));
    }
    return NULL;
}

static void whoever_sees_the_event_may_release_everything(void)
{
    pthread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(
            pthread_create(&threads[i], NULL, use_and_release_at_once, new_event(ZE_EVENT_SCOPE_FLAG_HOST)),
            0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

static void a_context_outlives_its_children(void)
{
    rig.context = new_context();
    ze_command_list_handle_t list = new_list(COMPUTE_GROUP, 0);
    ze_module_handle_t module = new_module("");
    void *memory = device_memory(8);
    fill(list, memory, 1, 8);
    finish(list);
    OK(zeKernelDestroy(kernel_in(module, "fill")));
    OK(zeModuleDestroy(module));
    OK(zeCommandListDestroy(list));
    OK(zeMemFree(rig.context, memory));
    OK(zeContextGetStatus(rig.context));
    OK(zeContextDestroy(rig.context));
}

static void a_process_and_its_fork_exit_with_work_pending(void)
{
    void *large = device_memory(16 * MIB);
    for (int i = 0; i < ROUNDS; i++) {
        fill(rig.list, large, 1, 16 * MIB);
        OK(zeCommandListAppendBarrier(rig.list, NO_EVENTS));
    }
    close_gate();
    pid_t child = fork();
    if (child == 0)
        exit(0);
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void an_event_that_the_host_cannot_see_is_never_ready(void)
{
    ze_event_handle_t hidden = event_in(new_pool(0, 1, NULL), 0, 0);
    OK(zeCommandListAppendSignalEvent(rig.list, hidden));
    finish(rig.list);
    assert_int_equal(zeEventQueryStatus(hidden), ZE_RESULT_NOT_READY);
}

const scenario ordering[] = {
    PASSES(only_a_barrier_without_events_waits_for_earlier_commands, "dg2"),
    PASSES(a_waiting_command_holds_back_later_ones, "dg2"),
    PASSES(events_order_two_devices, "strangers"),
    PASSES(work_runs_though_nobody_waits, "dg2"),
    PASSES(many_commands_can_be_pending, "dg2"),
    PASSES(whoever_sees_the_event_may_release_everything, "dg2"),
    PASSES(a_context_outlives_its_children, "dg2"),
    PASSES(a_process_and_its_fork_exit_with_work_pending, "dg2"),
    PASSES(an_event_that_the_host_cannot_see_is_never_ready, "dg2"),
    {0},
};
