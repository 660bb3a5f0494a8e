/* A stream is an immediate command list on each engine that it has used. Commands only start in order, so
 * each signals a mark, and waits for the mark before it, on whichever list that was.
 *
 * The caller may destroy its own list as soon as that is idle, which we may notice later. Where events touch
 * their lists, a mark of such a list is fragile: it is asked and reset only while work is being put on the
 * stream, and a list of ours relays it to whoever else wants to know. */
#ifndef MEMQUAY_ADAPTERS_LEVEL_ZERO_STREAMS_H
#define MEMQUAY_ADAPTERS_LEVEL_ZERO_STREAMS_H

#include "device.h"

/* Above what the driver takes from its pools, so that it starts an allocation. */
#define SCRATCH_SIZE (4 * MIB)

enum {
    MOST_DEFERRED_WAITS = 7
};

/* Where a command goes, and the last three arguments of the call that appends it. */
typedef struct append_point {
    ze_command_list_handle_t list;
    mark *signal;
    uint32_t wait_count;
    ze_event_handle_t waits[1 + MOST_DEFERRED_WAITS];
} append_point;

#define APPEND(function, point, ...)                                                      \
    ZE(function, (point)->list, __VA_ARGS__, (point)->signal->event, (point)->wait_count, \
       (point)->wait_count ? (point)->waits : NULL)

/* Appends one command. */
typedef mqy_result appender(append_point *point, const void *work);
appender append_barrier;

/* For the adapter's own work. stream_disown waits for that, and frees the stream. */
mqy_result stream_create_own(void **handle);
mqy_result stream_put(mqy_port *port, void *handle, mqy_engine engine, appender *append, const void *work);
/* As that, on a list of the peer's device, which does not depend on the peer's port. */
mqy_result stream_put_on_peer(mqy_port *port, void *handle, const mqy_port *peer, appender *append,
                              const void *work);
/* A mark behind all of the stream's work, with a reference. With is_timed, it gets the device's ticks. */
mqy_result stream_mark(mqy_port *port, void *handle, bool is_timed, mark **reached);
mqy_result stream_wait_for(mqy_port *port, void *handle, ze_event_handle_t event);
/* Memory for the stream's own use, made when it is first needed. A full device, which may be evicting by way
 * of it, gets the host's. */
mqy_result stream_find_scratch(mqy_port *port, void *handle, void **scratch);
mqy_result stream_find_host_scratch(mqy_port *port, void *handle, void **scratch);

mqy_result stream_adopt(const mqy_port *port, ze_command_list_handle_t list, void **handle);
void stream_disown(mqy_port *port, void *handle);
mqy_result stream_lend(mqy_port *port, void *handle, ze_command_list_handle_t *list);

#endif
