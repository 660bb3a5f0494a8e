/* An event is a command that moves nothing. Each reference to it also holds the context. */
#ifndef MEMQUAY_QUEUE_EVENT_H
#define MEMQUAY_QUEUE_EVENT_H

#include "queue/queue.h"

static inline command *command_of(mqy_event *event)
{
    return (command *)event;
}

/* Such an event is the one command of a queue without a device. */
static inline bool event_is_hosts(mqy_event *event)
{
    return !command_of(event)->queue->port;
}

mqy_result event_create_for_host(object *owner, mqy_event **event);
mqy_result event_wrap(const queue_site *site, void *native, bool owned, mqy_event **event);
/* Before an event's last release. If it wraps a borrowed one that has completed, that is free after this. */
void event_leave_native(mqy_event *event);

#endif
