#include "queue/queue_pool.h"

#include "base/sized_struct.h"
#include "queue/state.h"

enum {
    MOST_POOLED_QUEUES = 1024
};

struct mqy_queue_pool {
    object object;
    latch lock; /* one caller chooses at a time, or it could miss the one queue that is free */
    size_t next;
    size_t count;
    mqy_queue *queues[];
};

static void queue_pool_destroy(object *counted)
{
    mqy_queue_pool *self = (mqy_queue_pool *)counted;
    for (size_t i = 0; i < self->count; i++)
        mqy_queue_release(self->queues[i]);
    free(self);
}

static mqy_result check_arguments(const mqy_queue_desc *desc, size_t count)
{
    mqy_queue_desc ours = {0};
    if (desc)
        TRY(STRUCT_READ(mqy_queue_desc, &ours, desc));
    if (ours.flags & MQY_QUEUE_ADOPT_STREAM)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_queue_pool_create: its queues cannot adopt a stream");
    if (count == 0 || count > MOST_POOLED_QUEUES)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_queue_pool_create: a pool has 1 to %d queues, not %zu",
                    MOST_POOLED_QUEUES, count);
    return MQY_OK;
}

mqy_result queue_pool_create(const queue_site *site, const mqy_queue_desc *desc, size_t count,
                             mqy_queue_pool **created)
{
    TRY(check_arguments(desc, count));
    mqy_queue_pool *self = calloc(1, sizeof *self + count * sizeof(mqy_queue *));
    if (!self)
        return FAIL_NO_MEMORY("a pool of queues");
    object_init(&self->object, queue_pool_destroy);
    self->lock.rank = RANK_QUEUE_POOL;
    self->count = count;
    mqy_result result = MQY_OK;
    for (size_t i = 0; i < count && result == MQY_OK; i++)
        result = queue_create(site, desc, &self->queues[i]);
    if (result == MQY_OK)
        *created = self;
    else
        queue_pool_destroy(&self->object);
    return result;
}

/* What a caller is given, from the best to the worst. */
typedef enum availability {
    FREE_AND_IDLE,
    FREE, /* no caller holds it, but the last one's commands are unfinished */
    SHARED_AND_IDLE,
    SHARED
} availability;

static bool try_retain(mqy_queue *queue, availability wanted)
{
    if ((wanted == FREE_AND_IDLE || wanted == SHARED_AND_IDLE) && !queue_drain(queue, false))
        return false;
    if (wanted <= FREE)
        return atomic_compare_exchange_strong(&queue->object.references, &(size_t){1}, 2);
    mqy_queue_retain(queue);
    return true;
}

/* The last caller's failures, past or still to come, are not the next one's. */
static mqy_result hand_over(queue_state *queue)
{
    latch_lock(&queue->lock);
    bool is_idle = !queue->order.oldest && !queue->stream.is_lent;
    if (is_idle)
        queue_forget_failures(queue);
    latch_unlock(&queue->lock);
    if (is_idle)
        return MQY_OK;
    command *marker;
    TRY(queue_submit_ending(&queue->identity, ROLE_HANDOVER, &marker));
    command_release(marker);
    return MQY_OK;
}

mqy_result mqy_queue_pool_get(mqy_queue_pool *pool, mqy_queue **queue)
{
    REQUIRE(queue);
    *queue = NULL;
    REQUIRE(pool);
    TRY(process_check());
    latch_lock(&pool->lock);
    size_t first = pool->next++;
    size_t tried = 0;
    while (!try_retain(pool->queues[(first + tried) % pool->count], (availability)(tried / pool->count)))
        tried++;
    pool->next += tried % pool->count;
    latch_unlock(&pool->lock);
    mqy_queue *taken = pool->queues[(first + tried) % pool->count];
    mqy_result result = tried / pool->count <= FREE ? hand_over(state_of(taken)) : MQY_OK;
    if (result == MQY_OK)
        *queue = taken;
    else
        mqy_queue_release(taken);
    return result;
}

void mqy_queue_pool_retain(mqy_queue_pool *pool)
{
    object_retain((object *)pool);
}

void mqy_queue_pool_release(mqy_queue_pool *pool)
{
    object_release((object *)pool);
}
