#include "streams.h"

#include <stdlib.h>

enum {
    /* For a driver that replays a list. Even runs of the longest kind then stay well within its MiB. */
    MOST_COMMANDS_ON_COPY_LIST = 256
};

typedef struct stream {
    pthread_mutex_t lock;             /* guards the rest, and the lists */
    engine_list *lists[MOST_ENGINES]; /* those of compute engines first */
    engine_list *lists_on_peers;
    /* The caller's own list. It may be of any engine, so it gets nothing but barriers and timestamps. */
    ze_command_list_handle_t adopted_list;
    mqy_engine native_engine; /* of the native list; a guess, if that is adopted and cannot be asked */
    void *scratch, *host_scratch;
    mark *oldest, *newest;
    /* Lists share their engine, so a wait goes with the next command, and holds up only the engine of that.
     */
    ze_event_handle_t deferred_waits[MOST_DEFERRED_WAITS];
    uint32_t deferred_count;
    bool is_lent;
    bool native_list_waits; /* for all of the stream's work */
} stream;

static engine_list **place_of_list(stream *self, mqy_engine engine)
{
    return &self->lists[engine.index + (engine.kind == MQY_ENGINE_COPY ? MOST_COMPUTE_ENGINES : 0)];
}

static mqy_result find_list(const mqy_port *port, stream *self, mqy_engine engine, engine_list **list)
{
    level_zero_device *device = port->state;
    engine_list **kept = place_of_list(self, engine);
    if (!*kept)
        TRY(list_take(&device->lists, device->entry->handle,
                      engine.kind == MQY_ENGINE_COPY
                          ? device->copy_engines[engine.index]
                          : (engine_address){device->compute_ordinal, engine.index},
                      kept));
    *list = *kept;
    return MQY_OK;
}

static mqy_result find_native_list(const mqy_port *port, stream *self, ze_command_list_handle_t *handle)
{
    engine_list *list = NULL;
    if (!self->adopted_list)
        TRY(find_list(port, self, self->native_engine, &list));
    *handle = list ? list->handle : self->adopted_list;
    return MQY_OK;
}

/* The query makes its event forget the list. */
static void release_oldest_mark(stream *self)
{
    mark *passed = self->oldest;
    self->oldest = passed->next;
    ze.zeEventQueryStatus(passed->event);
    list_destroy(passed->worn_list);
    mark_release(passed);
}

/* A mark's one waiter on this stream is the command after it. */
static void release_passed_marks(stream *self)
{
    while (self->oldest != self->newest &&
           ze.zeEventQueryStatus(self->oldest->next->event) == ZE_RESULT_SUCCESS)
        release_oldest_mark(self);
}

static mqy_result extend(const mqy_port *port, stream *self, append_point point, appender *append,
                         const void *work)
{
    level_zero_device *device = port->state;
    TRY(mark_take(&device->marks, &point.signal));
    mqy_result result = append(&point, work);
    if (result != MQY_OK) {
        mark_release(point.signal);
        return result;
    }
    point.signal->is_fragile = device->faults.events_touch_lists && point.list == self->adopted_list;
    point.signal->worn_list = NULL;
    *(self->newest ? &self->newest->next : &self->oldest) = point.signal;
    self->newest = point.signal;
    self->native_list_waits = false;
    self->deferred_count = 0;
    return MQY_OK;
}

static append_point behind_newest(const stream *self, ze_command_list_handle_t list)
{
    append_point point = {list, .wait_count = self->deferred_count};
    memcpy(point.waits, self->deferred_waits, sizeof self->deferred_waits);
    if (self->newest)
        point.waits[point.wait_count++] = self->newest->event;
    return point;
}

/* On a list of ours, behind the newest command. */
static mqy_result extend_on(const mqy_port *port, stream *self, mqy_engine engine, appender *append,
                            const void *work)
{
    const level_zero_device *device = port->state;
    engine_list *list;
    TRY(find_list(port, self, engine, &list));
    TRY(extend(port, self, behind_newest(self, list->handle), append, work));
    if (++list->commands >= MOST_COMMANDS_ON_COPY_LIST && engine.kind == MQY_ENGINE_COPY &&
        device->faults.replays_copy_lists) {
        self->newest->worn_list = list;
        *place_of_list(self, engine) = NULL;
    }
    return MQY_OK;
}

mqy_result append_barrier(append_point *point, const void *work)
{
    (void)work;
    return ZE(zeCommandListAppendBarrier, point->list, point->signal->event, point->wait_count,
              point->wait_count ? point->waits : NULL);
}

static mqy_result append_timestamp(append_point *point, const void *work)
{
    (void)work;
    return APPEND(zeCommandListAppendWriteGlobalTimestamp, point, point->signal->ticks);
}

/* After a failure, the deferred events may be recycled before another command comes. */
static mqy_result bar_native_list(const mqy_port *port, stream *self, append_point point)
{
    mqy_result result = find_native_list(port, self, &point.list);
    if (result == MQY_OK)
        result = extend(port, self, point, append_barrier, NULL);
    while (self->deferred_count > 0)
        level_zero_wait(port->state, self->deferred_waits[--self->deferred_count]);
    self->native_list_waits = result == MQY_OK;
    return result;
}

static mqy_result put_deferred_waits(const mqy_port *port, stream *self)
{
    return self->deferred_count > 0 ? bar_native_list(port, self, behind_newest(self, NULL)) : MQY_OK;
}

/* What the caller puts on the native list from now on comes behind our work. */
static mqy_result lead_caller(const mqy_port *port, stream *self)
{
    if (!self->is_lent)
        return MQY_OK;
    if (!self->newest || self->native_list_waits)
        return put_deferred_waits(port, self);
    return bar_native_list(port, self, behind_newest(self, NULL));
}

/* Only a barrier without events waits for the earlier commands of its list. */
static mqy_result follow_caller(const mqy_port *port, stream *self)
{
    TRY(lead_caller(port, self));
    return self->is_lent ? bar_native_list(port, self, (append_point){0}) : MQY_OK;
}

/* Work that may use pages of the space. */
typedef struct guarded_work {
    address_space *space;
    appender *append;
    const void *work;
} guarded_work;

static mqy_result append_guarded(append_point *point, const void *work)
{
    const guarded_work *guarded = work;
    pthread_rwlock_rdlock(&guarded->space->lock);
    mqy_result result = guarded->append(point, guarded->work);
    pthread_rwlock_unlock(&guarded->space->lock);
    return result;
}

static mqy_result put_locked(const mqy_port *port, stream *self, mqy_engine engine, appender *append,
                             const void *work)
{
    release_passed_marks(self);
    TRY(follow_caller(port, self));
    TRY(extend_on(port, self, engine, append_guarded,
                  &(guarded_work){level_zero_entry(port->device_index)->space, append, work}));
    return lead_caller(port, self);
}

mqy_result stream_put(mqy_port *port, void *handle, mqy_engine engine, appender *append, const void *work)
{
    stream *self = handle;
    pthread_mutex_lock(&self->lock);
    mqy_result result = put_locked(port, self, engine, append, work);
    pthread_mutex_unlock(&self->lock);
    return result;
}

static mqy_result find_list_on(const mqy_port *peer, list_pool *pool, stream *self, engine_list **list)
{
    const level_zero_device *other = peer->state;
    for (*list = self->lists_on_peers; *list; *list = (*list)->next) {
        if ((*list)->device == other->entry->handle)
            return MQY_OK;
    }
    engine_address engine =
        peer->engines.copy_count > 0 ? other->copy_engines[0] : (engine_address){other->compute_ordinal, 0};
    TRY(list_take(pool, other->entry->handle, engine, list));
    (*list)->next = self->lists_on_peers;
    self->lists_on_peers = *list;
    return MQY_OK;
}

static mqy_result put_on_peer_locked(const mqy_port *port, stream *self, const mqy_port *peer,
                                     appender *append, const void *work)
{
    level_zero_device *device = port->state;
    engine_list *list;
    TRY(find_list_on(peer, &device->lists, self, &list));
    TRY(follow_caller(port, self));
    TRY(extend(port, self, behind_newest(self, list->handle), append_guarded,
               &(guarded_work){level_zero_entry(peer->device_index)->space, append, work}));
    return lead_caller(port, self);
}

mqy_result stream_put_on_peer(mqy_port *port, void *handle, const mqy_port *peer, appender *append,
                              const void *work)
{
    stream *self = handle;
    pthread_mutex_lock(&self->lock);
    mqy_result result = put_on_peer_locked(port, self, peer, append, work);
    pthread_mutex_unlock(&self->lock);
    return result;
}

/* It adds no work, so the native list need not wait for it. */
static mqy_result relay_if_fragile(const mqy_port *port, stream *self)
{
    if (!self->newest || !self->newest->is_fragile)
        return MQY_OK;
    TRY(extend_on(port, self, self->native_engine, append_barrier, NULL));
    self->native_list_waits = true;
    return MQY_OK;
}

static mqy_result mark_locked(const mqy_port *port, stream *self, bool is_timed)
{
    release_passed_marks(self);
    TRY(follow_caller(port, self));
    if (is_timed && self->adopted_list &&
        !((const level_zero_device *)port->state)->faults.events_touch_lists)
        return extend(port, self, behind_newest(self, self->adopted_list), append_timestamp, NULL);
    if (is_timed)
        return extend_on(port, self, self->native_engine, append_timestamp, NULL);
    TRY(self->newest ? put_deferred_waits(port, self)
                     : bar_native_list(port, self, behind_newest(self, NULL)));
    return relay_if_fragile(port, self);
}

mqy_result stream_mark(mqy_port *port, void *handle, bool is_timed, mark **reached)
{
    stream *self = handle;
    pthread_mutex_lock(&self->lock);
    mqy_result result = mark_locked(port, self, is_timed);
    if (result == MQY_OK) {
        *reached = self->newest;
        self->newest->references++;
    }
    pthread_mutex_unlock(&self->lock);
    return result;
}

static mqy_result wait_locked(const mqy_port *port, stream *self, ze_event_handle_t event)
{
    if (self->deferred_count == MOST_DEFERRED_WAITS)
        TRY(put_deferred_waits(port, self));
    self->deferred_waits[self->deferred_count++] = event;
    return lead_caller(port, self);
}

mqy_result stream_wait_for(mqy_port *port, void *handle, ze_event_handle_t event)
{
    stream *self = handle;
    pthread_mutex_lock(&self->lock);
    mqy_result result = wait_locked(port, self, event);
    pthread_mutex_unlock(&self->lock);
    return result;
}

mqy_result stream_find_scratch(mqy_port *port, void *handle, void **scratch)
{
    stream *self = handle;
    if (!self->scratch) {
        void *pin;
        if (port->table->allocate(port, SCRATCH_SIZE, scratch) != MQY_OK)
            TRY(port->table->allocate_pinned(port, SCRATCH_SIZE, scratch, &pin));
        self->scratch = *scratch;
    }
    *scratch = self->scratch;
    return MQY_OK;
}

mqy_result stream_find_host_scratch(mqy_port *port, void *handle, void **scratch)
{
    stream *self = handle;
    void *pin;
    *scratch = self->host_scratch;
    if (!*scratch)
        TRY(port->table->allocate_pinned(port, SCRATCH_SIZE, scratch, &pin));
    self->host_scratch = *scratch;
    return MQY_OK;
}

static mqy_result create(mqy_engine native_engine, ze_command_list_handle_t adopted_list, void **handle)
{
    stream *self = malloc(sizeof *self);
    if (!self)
        return REFUSE_NO_MEMORY("a stream");
    *self = (stream){.lock = PTHREAD_MUTEX_INITIALIZER,
                     .adopted_list = adopted_list,
                     .native_engine = native_engine,
                     .is_lent = adopted_list != NULL};
    *handle = self;
    return MQY_OK;
}

static mqy_result stream_create(mqy_port *port, const mqy_stream_desc *desc, void **handle)
{
    (void)port;
    return create((mqy_engine){MQY_ENGINE_COMPUTE, desc->compute_index}, NULL, handle);
}

mqy_result stream_create_own(void **handle)
{
    return create(FIRST_COMPUTE_ENGINE, NULL, handle);
}

/* A relay there holds up nothing that the list itself does not. */
static mqy_engine engine_of(const mqy_port *port, ze_command_list_handle_t list)
{
    const level_zero_device *device = port->state;
    engine_address found;
    if (!list_find_engine(list, &found))
        return FIRST_COMPUTE_ENGINE;
    for (uint32_t i = 0; i < port->engines.copy_count; i++) {
        if (engines_are_same(device->copy_engines[i], found))
            return (mqy_engine){MQY_ENGINE_COPY, i};
    }
    bool is_ours = found.ordinal == device->compute_ordinal && found.index < port->engines.compute_count;
    return (mqy_engine){MQY_ENGINE_COMPUTE, is_ours ? found.index : 0};
}

mqy_result stream_adopt(const mqy_port *port, ze_command_list_handle_t list, void **handle)
{
    return create(engine_of(port, list), list, handle);
}

mqy_result stream_lend(mqy_port *port, void *handle, ze_command_list_handle_t *list)
{
    stream *self = handle;
    pthread_mutex_lock(&self->lock);
    /* Once the caller has the list, it may be appending to it right now. */
    bool was_lent = self->is_lent;
    self->is_lent = true;
    mqy_result result = find_native_list(port, self, list);
    if (result == MQY_OK && !was_lent)
        result = lead_caller(port, self);
    self->is_lent = was_lent || result == MQY_OK;
    pthread_mutex_unlock(&self->lock);
    return result;
}

/* Nothing follows a relay, so the newest mark does not answer for all. */
static mqy_result await_all_marks(const mqy_port *port, stream *self)
{
    TRY(relay_if_fragile(port, self));
    for (const mark *each = self->oldest; each; each = each->next) {
        if (!each->is_fragile)
            TRY(level_zero_wait(port->state, each->event));
    }
    return MQY_OK;
}

static void release_all_marks(stream *self)
{
    while (self->oldest) {
        mark *passed = self->oldest;
        if (passed->is_fragile) {
            self->oldest = passed->next;
            mark_renew(passed);
        } else {
            release_oldest_mark(self);
        }
    }
}

/* Where the work cannot be seen to end, its marks are never used again. */
void stream_disown(mqy_port *port, void *handle)
{
    level_zero_device *device = port->state;
    stream *self = handle;
    if (await_all_marks(port, self) == MQY_OK)
        release_all_marks(self);
    for (const mark *left = self->oldest; left; left = left->next)
        list_give_back(&device->lists, left->worn_list);
    for (size_t i = 0; i < COUNT_OF(self->lists); i++)
        list_give_back(&device->lists, self->lists[i]);
    while (self->lists_on_peers) {
        engine_list *list = self->lists_on_peers;
        self->lists_on_peers = list->next;
        list_give_back(&device->lists, list);
    }
    if (self->scratch)
        (void)port->table->deallocate(port, self->scratch, SCRATCH_SIZE);
    if (self->host_scratch)
        (void)port->table->deallocate_pinned(port, self->host_scratch, self->host_scratch);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

/* A list must be idle when it is destroyed or reused, so this waits for the caller's work on it too. */
static mqy_result stream_destroy(mqy_port *port, void *handle)
{
    stream *self = handle;
    ze_command_list_handle_t adopted_list = self->adopted_list;
    mqy_result result = follow_caller(port, self);
    stream_disown(port, self);
    if (adopted_list)
        ze.zeCommandListDestroy(adopted_list);
    return result;
}

static mqy_result query_locked(const mqy_port *port, stream *self)
{
    TRY(put_deferred_waits(port, self));
    if (self->newest)
        TRY(level_zero_query(port->state, self->newest));
    return self->is_lent ? MQY_ERROR_UNSUPPORTED : MQY_OK;
}

static mqy_result stream_query(mqy_port *port, void *handle)
{
    stream *self = handle;
    pthread_mutex_lock(&self->lock);
    mqy_result result = query_locked(port, self);
    pthread_mutex_unlock(&self->lock);
    return result;
}

void level_zero_attach_streams(mqy_adapter_table *table)
{
    table->stream_create = stream_create;
    table->stream_destroy = stream_destroy;
    table->stream_query = stream_query;
}
