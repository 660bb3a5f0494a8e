/* Waiting for marks, and noticing a device that has hung. Its events only stay unsignalled. */
#include "device.h"

#define STATUS_INTERVAL_NS UINT64_C(100000000)
/* The driver looks for a hang itself once a single wait has lasted 500 ms. */
#define LONG_WAIT_NS UINT64_C(550000000)
/* Where nothing else tells, a query becomes such a wait once its mark has been pending for this long. */
#define LONG_WAIT_INTERVAL_NS UINT64_C(5000000000)

/* Whether it falls to this thread, once in each interval. */
static bool take_turn(atomic_uint_least64_t *next_turn, uint64_t now, uint64_t interval)
{
    uint64_t due = *next_turn;
    return now >= due && atomic_compare_exchange_strong(next_turn, &due, now + interval);
}

/* Asking the device is a system call. */
mqy_result level_zero_check(level_zero_device *device)
{
    if (take_turn(&device->next_status_check, host_time(), STATUS_INTERVAL_NS) &&
        ze.zeDeviceGetStatus(device->entry->handle) == ZE_RESULT_ERROR_DEVICE_LOST)
        device->is_lost = true;
    return device->is_lost ? REFUSE(MQY_ERROR_DEVICE_LOST, "the Level Zero device has hung, or was reset")
                           : MQY_OK;
}

static mqy_result await_for(level_zero_device *device, ze_event_handle_t event, uint64_t nanoseconds)
{
    mqy_result result =
        nanoseconds ? ZE(zeEventHostSynchronize, event, nanoseconds) : ZE(zeEventQueryStatus, event);
    if (result == MQY_ERROR_DEVICE_LOST)
        device->is_lost = true;
    if (result == MQY_ERROR_DEVICE_LOST || result == MQY_NOT_READY)
        TRY(level_zero_check(device));
    return result;
}

static bool is_due_for_long_wait(level_zero_device *device, mark *pending)
{
    uint64_t now = host_time();
    uint64_t since = 0;
    return !atomic_compare_exchange_strong(&pending->pending_since, &since, now) &&
           now >= since + LONG_WAIT_INTERVAL_NS &&
           take_turn(&device->next_long_wait, now, LONG_WAIT_INTERVAL_NS);
}

mqy_result level_zero_query(level_zero_device *device, mark *asked)
{
    mqy_result result = await_for(device, asked->event, 0);
    if (result == MQY_NOT_READY && device->faults.hides_hangs && is_due_for_long_wait(device, asked))
        return await_for(device, asked->event, LONG_WAIT_NS);
    return result;
}

mqy_result level_zero_wait(level_zero_device *device, ze_event_handle_t event)
{
    mqy_result result = level_zero_check(device) == MQY_OK ? MQY_NOT_READY : await_for(device, event, 0);
    while (result == MQY_NOT_READY)
        result = await_for(device, event, LONG_WAIT_NS);
    return result;
}
