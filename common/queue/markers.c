/* Commands that only keep their place in the order. */
#include "queue/queue.h"

static mqy_result submit_or_release(command **marker, command *earlier)
{
    mqy_result result = earlier ? command_depend(*marker, earlier, 0) : MQY_OK;
    if (result == MQY_OK)
        result = queue_submit(*marker);
    if (result != MQY_OK) {
        command_release(*marker);
        *marker = NULL;
    }
    return result;
}

mqy_result queue_submit_marker(mqy_queue *queue, command_role role, command *earlier, command **marker)
{
    TRY(command_create_even_if_lost(queue, role, marker));
    return submit_or_release(marker, earlier);
}

mqy_result queue_submit_ending(mqy_queue *queue, command_role role, command **marker)
{
    TRY(command_create_ending(queue, role, marker));
    return submit_or_release(marker, NULL);
}

mqy_result queue_mark(mqy_queue *queue, command **last)
{
    if (queue_stream_is_lent(queue))
        return queue_submit_ending(queue, ROLE_SUPPORT, last);
    *last = queue_newest(queue);
    return MQY_OK;
}
