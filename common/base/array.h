/* Lists that grow: structs with the members items, count and capacity. Zeroed, one is empty. */
#ifndef MEMQUAY_BASE_ARRAY_H
#define MEMQUAY_BASE_ARRAY_H

#include "base/support.h"

#include <stdlib.h>

/* items points to the list's pointer. */
static inline mqy_result array_grow(void *items, size_t *capacity, size_t item_size, const char *what)
{
    void *memory;
    memcpy(&memory, items, sizeof memory);
    size_t grown = 2 * *capacity + 2;
    memory = realloc(memory, grown * item_size);
    if (!memory)
        return FAIL_NO_MEMORY(what);
    memcpy(items, &memory, sizeof memory);
    *capacity = grown;
    return MQY_OK;
}

/* For one more item. */
#define ARRAY_MAKE_ROOM(list, what)   \
    ((list)->count < (list)->capacity \
         ? MQY_OK                     \
         : array_grow(&(list)->items, &(list)->capacity, sizeof *(list)->items, what))

#endif
