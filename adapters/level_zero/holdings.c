#include "holdings.h"

#include <search.h>
#include <stdlib.h>

typedef struct holding {
    uintptr_t handle;
    uint64_t size;
} holding;

static int compare_handles(const void *a, const void *b)
{
    const holding *first = a;
    const holding *second = b;
    return (first->handle > second->handle) - (first->handle < second->handle);
}

static holding *find(holdings *self, void *handle)
{
    holding **found = tfind(&(holding){(uintptr_t)handle, 0}, &self->handles, compare_handles);
    return found ? *found : NULL;
}

static mqy_result add(holdings *self, void *handle, uint64_t size)
{
    holding *added = malloc(sizeof *added);
    if (!added)
        return MQY_ERROR_OUT_OF_MEMORY;
    *added = (holding){(uintptr_t)handle, size};
    pthread_mutex_lock(&self->lock);
    bool fits = size <= self->room && tsearch(added, &self->handles, compare_handles);
    self->room -= fits ? size : 0;
    pthread_mutex_unlock(&self->lock);
    if (!fits)
        free(added);
    return fits ? MQY_OK : MQY_ERROR_OUT_OF_MEMORY;
}

static void remove_handle(holdings *self, void *handle)
{
    pthread_mutex_lock(&self->lock);
    holding *found = find(self, handle);
    if (found) {
        self->room += found->size;
        tdelete(found, &self->handles, compare_handles);
    }
    pthread_mutex_unlock(&self->lock);
    free(found);
}

void holdings_remove(holdings *self, void *handle)
{
    for (holdings *each = self; each; each = each->whole)
        remove_handle(each, handle);
}

mqy_result holdings_add(holdings *self, void *handle, uint64_t size)
{
    for (holdings *each = self; each; each = each->whole)
        TRY(add(each, handle, size));
    return MQY_OK;
}

bool holdings_have(holdings *self, void *handle)
{
    pthread_mutex_lock(&self->lock);
    bool has = find(self, handle) != NULL;
    pthread_mutex_unlock(&self->lock);
    return has;
}
