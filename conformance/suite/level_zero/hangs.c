/* A device that hangs, which only a simulated one can be told to do. Each of these is a whole program.
 * Nothing is released, since the stalled work never ends. */
#include "support.h"

#include "remove_folder.h"
#include "suite/topics.h"

#include <stdlib.h>

/* Both queues are then left with work. */
static void hang(void)
{
    alarm(HANG_SECONDS);
    fixture_set_up(NULL);
    setenv("MEMQUAY_ZE_HANG_FILE", path_of("hung"), 1);
    assert_null(level_zero_driver_open(&ze));
    mqy_buffer *buffer = new_buffer_with("abc", 3);
    ZE(zeCommandListAppendBarrier, native_list(the.queue), NULL, 1,
       (ze_event_handle_t[]){create_gate().event});
    OK(mqy_buffer_fill(the.queue, buffer, 0, 3, "x", 1));
    OK(mqy_buffer_read(the.second_queue, buffer, 0, 3, pinned_bytes(3)));
    put_file("hung", 0, "", 0);
}

int hang_the_device(void)
{
    hang();
    FAILS(mqy_queue_finish(the.second_queue), MQY_ERROR_DEVICE_LOST, "hung");
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_DEVICE_LOST, "hung");
    _exit(0);
}

/* It takes seconds where the driver has no device status, so it is an entry of its own. */
int poll_a_hung_device(void)
{
    hang();
    mqy_event *never = record(the.queue);
    while (mqy_event_query(never) == MQY_NOT_READY)
        usleep(1000);
    FAILS(mqy_event_query(never), MQY_ERROR_DEVICE_LOST, "hung");
    remove_folder(path_of(""));
    _exit(0);
}
