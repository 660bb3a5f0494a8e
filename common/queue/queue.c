/* A queue's life. */
#include "base/sized_struct.h"
#include "queue/callers_code.h"
#include "queue/job.h"
#include "queue/lent_stream.h"
#include "queue/obstacles.h"

atomic_size_t queues_with_lent_streams;

static void resume_letting_go(command_waiter *closing)
{
    queue_state *queue = CONTAINER_OF(closing, queue_state, closing);
    if (!process_begin_teardown()) {
        process_abandon(queue);
        return;
    }
    queue_let_go_when_done(queue);
    process_end_teardown();
}

/* Only jobs can be left by now, and whoever has made one has started the reaper. */
void queue_let_go_when_done(queue_state *queue)
{
    object *owner = queue->identity.owner;
    bool is_busy_job = queue->is_job && !queue_drain(&queue->identity, false);
    command *last = is_busy_job ? queue_newest(&queue->identity) : job_list_find_unfinished(&queue->jobs);
    if (last) {
        object_retain(owner); /* the command's event must go before the context does */
        queue->closing.notify = resume_letting_go;
        command_notify(last, &queue->closing);
        command_release(last);
    } else {
        object_release(&queue->storage);
    }
    object_release(owner);
}

void queue_drain_and_close(queue_state *queue)
{
    queue_drain(&queue->identity, true);
    /* The thread may still hold a command, whose event must go before the context does. */
    latch_lock(&queue->lock);
    while (queue->thread.is_busy)
        condition_wait(&queue->progressed, &queue->lock, NO_DEADLINE);
    queue->thread.must_end = true;
    condition_signal(&queue->thread.has_work);
    latch_unlock(&queue->lock);

    if (!process_begin_teardown()) {
        process_abandon(queue);
        return;
    }
    obstacles_note_closing(queue);
    queues_with_lent_streams -= queue->stream.is_lent;
    spare_commands_close(queue->spares, queue->identity.port, &queue->storage);
    queue_close_stream(queue);
    queue_let_go_when_done(queue);
    process_end_teardown();
}

/* Destroying a stream may wait for work of the caller's that the driver cannot be asked about, and would
 * spoil a graph capture. With a marker behind those, the queue's thread does the waiting. A caller who has
 * lent us its context has to know when that is free again, and so waits itself. */
static void follow_unseen_work(queue_state *queue)
{
    command *last = NULL;
    if (!queue_drain(&queue->identity, false) || queue_stream_is_captured(queue) ||
        (!queue->identity.port->borrowed_context &&
         PORT_CALL(stream_query, queue->identity.port, queue->stream.native) == MQY_ERROR_UNSUPPORTED))
        (void)queue_mark(&queue->identity, &last);
    command_release(last);
}

static void close_when_drained(object *self)
{
    queue_state *queue = (queue_state *)self;
    if (queue->stream.is_borrowed)
        queue_give_stream_back(queue); /* after that, only events are used */
    else if (queue->stream.is_lent)
        follow_unseen_work(queue);
    if (queue->stream.departure || !queue_drain(&queue->identity, false)) {
        object_retain(&queue->storage); /* the thread may free it while the lock is being released */
        latch_lock(&queue->lock);
        bool handed_over = queue_wake_thread(queue) == MQY_OK;
        queue->thread.must_close = handed_over;
        latch_unlock(&queue->lock);
        object_release(&queue->storage);
        if (handed_over)
            return;
    }
    queue_drain_and_close(queue);
}

void queue_free_storage(object *storage)
{
    queue_state *queue = CONTAINER_OF(storage, queue_state, storage);
    queue_forget_failures(queue);
    failure_release(queue->failures.of_stream);
    free(queue);
}

void queue_init(queue_state *queue, const queue_site *site, void (*last_release)(object *))
{
    queue->identity = (mqy_queue){.owner = site->owner,
                                  .port = site->port,
                                  .selector = site->selector,
                                  .device = site->device,
                                  .reach = site->reach};
    object_init(&queue->identity.object, last_release);
    object_init(&queue->storage, queue_free_storage);
    queue->background = site->background;
    queue->lock.rank = RANK_QUEUE;
    queue->calls.lock.rank = RANK_STREAM_CALLS;
    queue->jobs.lock.rank = RANK_JOB_LIST;
    queue->spares = &queue->own_spares;
    queue->track.kind = "queue";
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
    queue_state *queue = calloc(1, sizeof *queue);
    if (!queue)
        return FAIL_NO_MEMORY("a queue");
    bool adopts = (desc->flags & MQY_QUEUE_ADOPT_STREAM) != 0;
    mqy_stream_desc stream = {sizeof stream, engines->compute_index, desc->flags & MQY_QUEUE_PROFILING};
    queue->stream.native = desc->native_stream;
    mqy_result result = adopts ? PORT_CALL(adopt, site->port, MQY_NATIVE_STREAM, desc->native_stream, 0,
                                           &queue->stream.native)
                               : PORT_CALL(stream_create, site->port, &stream, &queue->stream.native);
    if (result != MQY_OK) {
        free(queue);
        return result;
    }
    queue_init(queue, site, close_when_drained);
    object_retain(site->owner);
    queue->identity.engines = *engines;
    queue->stream.is_lent = adopts;
    queues_with_lent_streams += adopts;
    queue->stream.is_borrowed = adopts && !(desc->flags & MQY_NATIVE_OWNED);
    queue->stream.is_profiling = stream.flags != 0;
    queue->stream.sources_are_ready = (desc->flags & MQY_QUEUE_SOURCES_READY) != 0;
    queue->own_spares.most = MOST_SPARES;
    *created = &queue->identity;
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
    TRY(engine_policy_create(&ours, &site->port->engines, queues_made[site->device]++, &engines));
    return create(site, &ours, &engines, created);
}

void mqy_queue_retain(mqy_queue *queue)
{
    object_retain((object *)queue);
}

void mqy_queue_release(mqy_queue *queue)
{
    object_release((object *)queue);
}
