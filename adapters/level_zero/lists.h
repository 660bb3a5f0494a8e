/* Pooled immediate command lists. Destroying even an idle one waits for all work on its engine, and events
 * keep pointers to it. So they last until the port closes. */
#ifndef MEMQUAY_ADAPTERS_LEVEL_ZERO_LISTS_H
#define MEMQUAY_ADAPTERS_LEVEL_ZERO_LISTS_H

#include "base/support.h"
#include "driver.h"

#include <pthread.h>

enum {
    MOST_COMPUTE_ENGINES = 32,
    MOST_COPY_ENGINES = 64,
    MOST_ENGINES = MOST_COMPUTE_ENGINES + MOST_COPY_ENGINES
};

typedef struct engine_address {
    uint32_t ordinal, index;
} engine_address;

typedef struct engine_list {
    ze_command_list_handle_t handle;
    ze_device_handle_t device; /* the port's, or a peer's */
    engine_address engine;
    uint64_t commands;        /* how many it has been given */
    struct engine_list *next; /* among the idle ones, or a stream's lists on peers */
} engine_list;

typedef struct list_pool {
    ze_context_handle_t context;
    pthread_mutex_t lock; /* guards the rest */
    engine_list *idle;
} list_pool;

void lists_init(list_pool *pool, ze_context_handle_t context);
void lists_destroy(list_pool *pool);

mqy_result list_take(list_pool *pool, ze_device_handle_t device, engine_address engine, engine_list **taken);
/* These two accept NULL. */
void list_give_back(list_pool *pool, engine_list *list);
void list_destroy(engine_list *list);

/* Of a list of the caller's. Before API 1.9 it cannot be asked, and this returns false. */
bool list_find_engine(ze_command_list_handle_t list, engine_address *engine);

static inline bool engines_are_same(engine_address a, engine_address b)
{
    return a.ordinal == b.ordinal && a.index == b.index;
}

#endif
