#include "lists.h"

#include "device.h"

#include <stdlib.h>

void lists_init(list_pool *pool, ze_context_handle_t context)
{
    *pool = (list_pool){context, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void list_destroy(engine_list *list)
{
    if (list)
        ze.zeCommandListDestroy(list->handle);
    free(list);
}

void lists_destroy(list_pool *pool)
{
    while (pool->idle) {
        engine_list *list = pool->idle;
        pool->idle = list->next;
        list_destroy(list);
    }
    pthread_mutex_destroy(&pool->lock);
}

static mqy_result create_list(const list_pool *pool, ze_device_handle_t device, engine_address engine,
                              engine_list **created)
{
    engine_list *list = malloc(sizeof *list);
    if (!list)
        return REFUSE_NO_MEMORY("a command list");
    *list = (engine_list){.device = device, .engine = engine};
    ze_command_queue_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                    .ordinal = engine.ordinal,
                                    .index = engine.index,
                                    .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    mqy_result result = ZE(zeCommandListCreateImmediate, pool->context, device, &desc, &list->handle);
    if (result == MQY_OK)
        *created = list;
    else
        free(list);
    return result;
}

mqy_result list_take(list_pool *pool, ze_device_handle_t device, engine_address engine, engine_list **taken)
{
    pthread_mutex_lock(&pool->lock);
    engine_list **link = &pool->idle;
    while (*link && ((*link)->device != device || !engines_are_same((*link)->engine, engine)))
        link = &(*link)->next;
    *taken = *link;
    if (*taken)
        *link = (*taken)->next;
    pthread_mutex_unlock(&pool->lock);
    return *taken ? MQY_OK : create_list(pool, device, engine, taken);
}

void list_give_back(list_pool *pool, engine_list *list)
{
    if (!list)
        return;
    pthread_mutex_lock(&pool->lock);
    list->next = pool->idle;
    pool->idle = list;
    pthread_mutex_unlock(&pool->lock);
}

bool list_find_engine(ze_command_list_handle_t list, engine_address *engine)
{
    static const char *const names[] = {"zeCommandListGetOrdinal", "zeCommandListImmediateGetIndex", NULL};
    ze_result_t (*ask[2])(ze_command_list_handle_t, uint32_t *) = {0};
    symbol_table_load(ZE_LOADER_FILE, names, ask);
    return ask[0] && ask[1] && ask[0](list, &engine->ordinal) == ZE_RESULT_SUCCESS &&
           ask[1](list, &engine->index) == ZE_RESULT_SUCCESS;
}
