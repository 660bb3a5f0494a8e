/* Uses of events that the driver must reject. */
#include "rig.h"

static void index_beyond_the_pool(void)
{
    event_in(new_pool(0, 2, NULL), 2, 0);
}

static void index_used_twice(void)
{
    ze_event_pool_handle_t pool = new_pool(0, 2, NULL);
    event_in(pool, 1, 0);
    event_in(pool, 1, 0);
}

static void wait_on_a_hidden_pool(void)
{
    wait_for(event_in(new_pool(0, 1, NULL), 0, ZE_EVENT_SCOPE_FLAG_HOST));
}

static void download_seen_without_host_scope(void)
{
    ze_event_handle_t done = new_event(ZE_EVENT_SCOPE_FLAG_DEVICE);
    OK(zeCommandListAppendMemoryCopy(rig.list, rig.on_host, rig.on_device, 8, SIGNALLING(done)));
    wait_for(done);
}

static void download_seen_through_barriers_without_host_scope(void)
{
    ze_event_handle_t copied = new_event(0);
    ze_event_handle_t relayed = new_event(0);
    copy(rig.list, rig.on_host, rig.on_device, 8);
    OK(zeCommandListAppendBarrier(rig.list, SIGNALLING(copied)));
    OK(zeCommandListAppendBarrier(new_list(MAIN_GROUP, 0), relayed, 1, &copied));
    wait_for(relayed);
}

static ze_command_list_handle_t list_on_second_device(void)
{
    rig.device = rig.second_device;
    return new_list(COMPUTE_GROUP, 0);
}

static void peer_waits_after_a_local_signal(void)
{
    OK(zeCommandListAppendSignalEvent(rig.list, rig.gate));
    zeCommandListAppendBarrier(list_on_second_device(), AFTER(rig.gate));
}

static void peer_waits_before_a_local_signal(void)
{
    close_gate();
    zeCommandListAppendSignalEvent(list_on_second_device(), rig.gate);
}

static void pool_of_another_device(void)
{
    ze_event_handle_t event = event_in(new_pool(0, 1, rig.second_device), 0, ZE_EVENT_SCOPE_FLAG_DEVICE);
    zeCommandListAppendBarrier(rig.list, AFTER(event));
}

static void pool_of_a_sub_device_on_its_root(void)
{
    zeCommandListAppendSignalEvent(rig.list, event_in(new_pool(0, 1, sub_device(0)), 0, 0));
}

static ze_event_handle_t pending_event(void)
{
    ze_event_handle_t event = new_event(0);
    close_gate();
    OK(zeCommandListAppendSignalEvent(rig.list, event));
    return event;
}

static void signal_of_a_signalled_event(void)
{
    OK(zeEventHostSignal(rig.gate));
    zeCommandListAppendSignalEvent(rig.list, rig.gate);
}

static void signal_of_a_pending_event(void)
{
    zeEventHostSignal(pending_event());
}

static void reset_of_a_pending_event(void)
{
    zeEventHostReset(pending_event());
}

static void destruction_of_a_pending_event(void)
{
    zeEventDestroy(pending_event());
}

static void destruction_of_an_awaited_event(void)
{
    close_gate();
    zeEventDestroy(rig.gate);
}

static void reset_of_a_signalled_event_that_work_has_yet_to_pass(void)
{
    ze_event_handle_t event = new_event(0);
    OK(zeEventHostSignal(event));
    close_gate();
    OK(zeCommandListAppendBarrier(rig.list, AFTER(event)));
    zeEventHostReset(event);
}

static void command_that_waits_for_itself(void)
{
    zeCommandListAppendBarrier(rig.list, rig.gate, 1, &rig.gate);
}

const scenario event_misuse[] = {
    BREAKS("event-index", index_beyond_the_pool, "dg2"),
    BREAKS("event-index", index_used_twice, "dg2"),
    BREAKS("host-visible", wait_on_a_hidden_pool, "dg2"),
    BREAKS("host-scope", download_seen_without_host_scope, "dg2"),
    BREAKS("host-scope", download_seen_through_barriers_without_host_scope, "dg2"),
    BREAKS("device-scope", peer_waits_after_a_local_signal, "peers"),
    BREAKS("device-scope", peer_waits_before_a_local_signal, "peers"),
    BREAKS("pool-devices", pool_of_another_device, "peers"),
    BREAKS("pool-devices", pool_of_a_sub_device_on_its_root, "pvc"),
    BREAKS("signalled-twice", signal_of_a_signalled_event, "dg2"),
    BREAKS("signalled-twice", signal_of_a_pending_event, "dg2"),
    BREAKS("event-in-use", reset_of_a_pending_event, "dg2"),
    BREAKS("event-in-use", destruction_of_a_pending_event, "dg2"),
    BREAKS("event-in-use", destruction_of_an_awaited_event, "dg2"),
    BREAKS("event-in-use", reset_of_a_signalled_event_that_work_has_yet_to_pass, "dg2"),
    BREAKS("event-in-use", command_that_waits_for_itself, "dg2"),
    {0},
};
