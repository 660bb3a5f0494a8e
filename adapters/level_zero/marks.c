#include "marks.h"

#include "device.h"

#include <stdlib.h>

/* The host, copy engines and peers all wait for these, and then read what the command wrote. */
#define EVERY_SCOPE (ZE_EVENT_SCOPE_FLAG_DEVICE | ZE_EVENT_SCOPE_FLAG_HOST)

enum {
    MARKS_PER_BATCH = 256
};

typedef struct mark_batch {
    struct mark_batch *earlier;
    ze_event_pool_handle_t events;
    uint64_t *ticks;
    uint32_t count; /* of the marks that have been made */
    mark marks[MARKS_PER_BATCH];
} mark_batch;

void marks_init(mark_pool *pool, ze_context_handle_t context)
{
    *pool = (mark_pool){.context = context, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static void destroy_batch(const mark_pool *pool, mark_batch *batch)
{
    for (uint32_t i = 0; i < batch->count; i++) {
        if (batch->marks[i].event)
            ze.zeEventDestroy(batch->marks[i].event);
    }
    if (batch->events)
        ze.zeEventPoolDestroy(batch->events);
    if (batch->ticks)
        ze.zeMemFree(pool->context, batch->ticks);
    free(batch);
}

void marks_destroy(mark_pool *pool)
{
    while (pool->newest_batch) {
        mark_batch *batch = pool->newest_batch;
        pool->newest_batch = batch->earlier;
        destroy_batch(pool, batch);
    }
    pthread_mutex_destroy(&pool->lock);
}

/* An event pool that names no device is for all of the driver's. */
static mqy_result add_batch(mark_pool *pool)
{
    mark_batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return REFUSE_NO_MEMORY("events");
    ze_event_pool_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL, ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
                                 MARKS_PER_BATCH};
    ze_host_mem_alloc_desc_t host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    mqy_result result = ZE(zeEventPoolCreate, pool->context, &desc, 0, NULL, &batch->events);
    if (result == MQY_OK)
        result = ZE(zeMemAllocHost, pool->context, &host, MARKS_PER_BATCH * sizeof(uint64_t),
                    sizeof(uint64_t), (void **)&batch->ticks);
    if (result != MQY_OK) {
        destroy_batch(pool, batch);
        return result;
    }
    batch->earlier = pool->newest_batch;
    pool->newest_batch = batch;
    return MQY_OK;
}

/* With the lock held, since an event pool takes one thread at a time. */
static mqy_result create_event(mark *self)
{
    ze_event_desc_t desc = {ZE_STRUCTURE_TYPE_EVENT_DESC, NULL, (uint32_t)(self - self->batch->marks),
                            EVERY_SCOPE, EVERY_SCOPE};
    ze_event_handle_t created;
    TRY(ZE(zeEventCreate, self->batch->events, &desc, &created));
    self->event = created;
    self->next = self->pool->free_marks;
    self->pool->free_marks = self;
    return MQY_OK;
}

static mqy_result add_mark(mark_pool *pool)
{
    if (!pool->newest_batch || pool->newest_batch->count == MARKS_PER_BATCH)
        TRY(add_batch(pool));
    mark_batch *batch = pool->newest_batch;
    mark *added = &batch->marks[batch->count];
    *added = (mark){.ticks = &batch->ticks[batch->count], .batch = batch, .pool = pool};
    TRY(create_event(added));
    batch->count++;
    return MQY_OK;
}

mqy_result mark_take(mark_pool *pool, mark **taken)
{
    pthread_mutex_lock(&pool->lock);
    mqy_result result = pool->free_marks ? MQY_OK : add_mark(pool);
    *taken = pool->free_marks;
    if (*taken) {
        pool->free_marks = (*taken)->next;
        (*taken)->next = NULL;
        (*taken)->references = 1;
        (*taken)->pending_since = 0;
    }
    pthread_mutex_unlock(&pool->lock);
    return result;
}

/* One that cannot be reset is never used again. */
void mark_release(mark *self)
{
    if (!self || --self->references > 0 || ze.zeEventHostReset(self->event) != ZE_RESULT_SUCCESS)
        return;
    mark_pool *pool = self->pool;
    pthread_mutex_lock(&pool->lock);
    self->next = pool->free_marks;
    pool->free_marks = self;
    pthread_mutex_unlock(&pool->lock);
}

void mark_renew(mark *self)
{
    pthread_mutex_lock(&self->pool->lock);
    ze.zeEventDestroy(self->event);
    self->event = NULL;
    (void)create_event(self);
    pthread_mutex_unlock(&self->pool->lock);
}
