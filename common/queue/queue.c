/* A queue's life, and its native stream. */
#include "queue/queue.h"

#include "base/sized_struct.h"
#include "queue/callers_code.h"
#include "queue/lent_stream.h"

atomic_size_t queues_with_lent_streams;

enum {
    MOST_SPARES = 1024
};

command *queue_newest(mqy_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    command *newest = queue->newest ? command_retain(queue->newest) : NULL;
    pthread_mutex_unlock(&queue->lock);
    return newest;
}

bool queue_is_overdue(mqy_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool is_overdue = queue->oldest && queue->oldest->sequence < queue->overdue_below;
    pthread_mutex_unlock(&queue->lock);
    return is_overdue;
}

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
    if (queue->stream_is_lent)
        return queue_submit_ending(queue, ROLE_SUPPORT, last);
    *last = queue_newest(queue);
    return MQY_OK;
}

bool queue_drain(mqy_queue *queue, bool wait)
{
    command *newest = queue_newest(queue);
    if (newest && wait)
        command_await(newest);
    bool drained = !newest || command_poll(newest);
    command_release(newest);
    return drained;
}

void queue_drain_and_close(mqy_queue *queue)
{
    queue_drain(queue, true);
    /* The thread may still hold a command, whose event must go before the context does. */
    pthread_mutex_lock(&queue->lock);
    while (queue->thread_is_busy)
        pthread_cond_wait(&queue->thread_progressed, &queue->lock);
    queue->closed = true;
    pthread_cond_signal(&queue->thread_has_work);
    pthread_mutex_unlock(&queue->lock);
    watch_cancel(&queue->traced.watch);

    if (!process_begin_teardown()) {
        process_abandon(queue);
        return;
    }
    queues_with_lent_streams -= queue->stream_is_lent;
    mqy_queue_release(queue->side);
    command_free_spares(queue);
    queue_close_stream(queue);
    if (!queue->is_internal)
        object_release(queue->owner);
    object_release(&queue->storage);
    process_end_teardown();
}

/* Destroying a stream may wait for work of the caller's that the driver cannot be asked about, and would
 * spoil a graph capture. With a marker behind those, the queue's thread does the waiting. A caller who has
 * lent us its context has to know when that is free again, and so waits itself. */
static void follow_unseen_work(mqy_queue *queue)
{
    command *last = NULL;
    if (!queue_drain(queue, false) || queue_stream_is_captured(queue) ||
        (!queue->port->borrowed_context &&
         PORT_CALL(stream_query, queue->port, queue->stream) == MQY_ERROR_UNSUPPORTED))
        (void)queue_mark(queue, &last);
    command_release(last);
}

static void close_when_drained(object *self)
{
    mqy_queue *queue = (mqy_queue *)self;
    if (queue->is_internal)
        queue_drain(queue, true); /* its context is about to go */
    else if (queue->stream_is_borrowed)
        queue_give_stream_back(queue); /* after that, only events are used */
    else if (queue->stream_is_lent)
        follow_unseen_work(queue);
    if (queue->departure || !queue_drain(queue, false)) {
        object_retain(&queue->storage); /* the thread may free it while the lock is being released */
        pthread_mutex_lock(&queue->lock);
        bool handed_over = queue_wake_thread(queue) == MQY_OK;
        queue->thread_must_close = handed_over;
        pthread_mutex_unlock(&queue->lock);
        object_release(&queue->storage);
        if (handed_over)
            return;
    }
    queue_drain_and_close(queue);
}

static void free_storage(object *storage)
{
    mqy_queue *queue = (mqy_queue *)((char *)storage - offsetof(mqy_queue, storage));
    queue_forget_failures(queue);
    failure_release(queue->stream_failure);
    pthread_cond_destroy(&queue->thread_progressed);
    pthread_cond_destroy(&queue->thread_has_work);
    pthread_mutex_destroy(&queue->calls.lock);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

mqy_queue *queue_allocate(object *owner, void (*last_release)(object *))
{
    mqy_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return NULL;
    object_init(&queue->object, last_release);
    object_init(&queue->storage, free_storage);
    queue->owner = owner;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_mutex_init(&queue->calls.lock, NULL);
    pthread_cond_init(&queue->thread_has_work, NULL);
    pthread_cond_init(&queue->thread_progressed, NULL);
    return queue;
}

static mqy_result check_desc(mqy_port *port, const mqy_queue_desc *desc)
{
    if (desc->flags & ~(uint64_t)(MQY_QUEUE_PROFILING | MQY_QUEUE_ADOPT_STREAM | MQY_QUEUE_SOURCES_READY |
                                  MQY_NATIVE_OWNED))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_queue_create: 0x%" PRIx64 " is no set of flags",
                    desc->flags);
    if (!(desc->flags & MQY_QUEUE_ADOPT_STREAM) && (desc->native_stream || (desc->flags & MQY_NATIVE_OWNED)))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "mqy_queue_create: native_stream and MQY_NATIVE_OWNED need MQY_QUEUE_ADOPT_STREAM");
    if (!(desc->flags & MQY_QUEUE_PROFILING))
        return MQY_OK;
    void *probe = NULL;
    TRY(PORT_CALL(event_create_timed, port, &probe));
    return PORT_CALL(event_destroy, port, probe);
}

static mqy_result create(const queue_site *site, const mqy_queue_desc *desc, const engine_policy *engines,
                         mqy_queue **created)
{
    mqy_queue *queue = queue_allocate(site->owner, close_when_drained);
    if (!queue)
        return FAIL_NO_MEMORY("a queue");
    bool adopts = (desc->flags & MQY_QUEUE_ADOPT_STREAM) != 0;
    mqy_stream_desc stream = {sizeof stream, engines->compute_index, desc->flags & MQY_QUEUE_PROFILING};
    queue->stream = desc->native_stream;
    mqy_result result =
        adopts ? PORT_CALL(adopt, site->port, MQY_NATIVE_STREAM, desc->native_stream, 0, &queue->stream)
               : PORT_CALL(stream_create, site->port, &stream, &queue->stream);
    if (result != MQY_OK) {
        free_storage(&queue->storage);
        return result;
    }
    if (!site->is_internal)
        object_retain(site->owner);
    queue->is_internal = site->is_internal;
    queue->port = site->port;
    queue->selector = site->selector;
    queue->device = site->device;
    queue->reach = site->reach;
    queue->engines = *engines;
    queue->stream_is_lent = adopts;
    queues_with_lent_streams += adopts;
    queue->stream_is_borrowed = adopts && !(desc->flags & MQY_NATIVE_OWNED);
    queue->is_profiling = stream.flags != 0;
    queue->sources_are_ready = (desc->flags & MQY_QUEUE_SOURCES_READY) != 0;
    queue->most_spares = MOST_SPARES;
    *created = queue;
    return MQY_OK;
}

mqy_result queue_create(const queue_site *site, const mqy_queue_desc *desc, mqy_queue **created)
{
    static atomic_uint queues_made[MOST_DEVICES];
    mqy_queue_desc ours = {0};
    if (desc)
        TRY(STRUCT_READ(mqy_queue_desc, &ours, desc));
    TRY(check_desc(site->port, &ours));
    engine_policy engines;
    TRY(engine_policy_create(&ours, &site->port->engines, site->is_internal ? 0 : queues_made[site->device]++,
                             &engines));
    return create(site, &ours, &engines, created);
}

mqy_result queue_create_beside(const mqy_queue *queue, mqy_queue **created)
{
    queue_site site = {queue->owner, queue->port,        queue->device,
                       queue->reach, queue->is_internal, queue->selector};
    return create(&site, &(mqy_queue_desc){0}, &queue->engines, created);
}

void mqy_queue_retain(mqy_queue *queue)
{
    object_retain((object *)queue);
}

void mqy_queue_release(mqy_queue *queue)
{
    object_release((object *)queue);
}

/* With the lock held. Native work need not follow the ends that wait for a capture, and cannot. */
static bool needs_flush(const mqy_queue *queue)
{
    for (const command *held = queue->first_held; held; held = held->next) {
        if (!held->awaits_capture)
            return true;
    }
    return queue->first_held && !queue_stream_is_captured(queue);
}

mqy_result mqy_queue_flush(mqy_queue *queue)
{
    REQUIRE_QUEUE(queue);
    pthread_mutex_lock(&queue->lock);
    command *last = needs_flush(queue) ? command_retain(queue->newest) : NULL;
    pthread_mutex_unlock(&queue->lock);
    mqy_result result = last ? check_may_wait(__func__, last) : MQY_OK;
    if (last && result == MQY_OK)
        command_wait_submitted(last);
    command_release(last);
    return result;
}
