#include "pending_uses.h"

#include "device.h"

#include <stdlib.h>

typedef struct pending_use {
    cl_mem memory;
    cl_command_queue queue;
    bool writes, may_be_stalled;
    cl_event event; /* with a reference; NULL until a command has been enqueued */
    struct pending_use *next;
} pending_use;

static pending_use **bucket_of(pending_uses *self, cl_mem memory)
{
    return &self->buckets[(uintptr_t)memory * UINT64_C(0x9E3779B97F4A7C15) >> (64 - USE_BUCKET_BITS)];
}

static void drop(pending_use **link)
{
    pending_use *dropped = *link;
    *link = dropped->next;
    if (dropped->event)
        cl.clReleaseEvent(dropped->event);
    free(dropped);
}

static bool conflict(const pending_use *a, const pending_use *b)
{
    return a->memory == b->memory && a->queue != b->queue && (a->writes || b->writes);
}

/* A command that has failed is not waited for: the runtime would fail ours too. */
static mqy_result wait_for_conflicts(pending_uses *self, const pending_use *wanted)
{
    for (pending_use **link = bucket_of(self, wanted->memory); *link;) {
        pending_use *use = *link;
        cl_int state = CL_COMPLETE;
        if (use->event)
            TRY(event_state(use->event, &state));
        if (state <= CL_COMPLETE) {
            drop(link);
            continue;
        }
        if (conflict(use, wanted) && (state == CL_RUNNING || !use->may_be_stalled))
            TRY(OPENCL(clEnqueueBarrierWithWaitList, wanted->queue, 1, &use->event, NULL));
        link = &use->next;
    }
    return MQY_OK;
}

static mqy_result find_or_add(pending_uses *self, const pending_use *wanted, pending_use **found)
{
    pending_use **link = bucket_of(self, wanted->memory);
    while (*link && ((*link)->memory != wanted->memory || (*link)->queue != wanted->queue ||
                     (*link)->writes != wanted->writes))
        link = &(*link)->next;
    if (!*link) {
        *link = malloc(sizeof **link);
        if (!*link)
            return REFUSE_NO_MEMORY("a command");
        **link = *wanted;
    }
    *found = *link;
    return MQY_OK;
}

/* Waiting drops the uses that have no command, so it comes first for both. */
static mqy_result begin_locked(pending_uses *self, const pending_use wanted[2])
{
    for (size_t i = 0; i < 2; i++) {
        self->begun[i] = NULL;
        if (wanted[i].memory)
            TRY(wait_for_conflicts(self, &wanted[i]));
    }
    for (size_t i = 0; i < 2; i++) {
        if (wanted[i].memory)
            TRY(find_or_add(self, &wanted[i], &self->begun[i]));
    }
    return MQY_OK;
}

mqy_result pending_uses_begin(pending_uses *self, cl_command_queue queue, cl_mem written, cl_mem read)
{
    const pending_use wanted[] = {{written, queue, .writes = true}, {read, queue, .writes = false}};
    pthread_mutex_lock(&self->lock);
    mqy_result result = begin_locked(self, wanted);
    if (result != MQY_OK)
        pthread_mutex_unlock(&self->lock);
    return result;
}

/* One queue may wait for another's event only after that one has been flushed. */
void pending_uses_end(pending_uses *self, cl_event event, bool may_be_stalled)
{
    for (size_t i = 0; event && i < 2; i++) {
        pending_use *use = self->begun[i];
        if (!use)
            continue;
        cl.clFlush(use->queue);
        cl.clRetainEvent(event);
        if (use->event)
            cl.clReleaseEvent(use->event);
        use->event = event;
        use->may_be_stalled = may_be_stalled;
    }
    pthread_mutex_unlock(&self->lock);
}

void pending_uses_forget_queue(pending_uses *self, cl_command_queue queue)
{
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < COUNT_OF(self->buckets); i++) {
        for (pending_use **link = &self->buckets[i]; *link;) {
            if ((*link)->queue == queue)
                drop(link);
            else
                link = &(*link)->next;
        }
    }
    pthread_mutex_unlock(&self->lock);
}
