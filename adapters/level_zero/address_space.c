#include "address_space.h"

#include "adapter_support/services.h"

#include <search.h>
#include <stdlib.h>

/* Workers append without a pause, and would starve a writer that waited its turn. */
void address_space_init(address_space *self)
{
    *self = (address_space){.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                            .sharing_lock = PTHREAD_MUTEX_INITIALIZER};
}

/* Ranges that overlap are equal. */
static int compare_ranges(const void *a, const void *b)
{
    const reservation *first = a;
    const reservation *second = b;
    return (first->begin >= second->end) - (first->end <= second->begin);
}

static reservation *find(address_space *self, const void *address)
{
    reservation byte = {(uintptr_t)address, (uintptr_t)address + 1};
    reservation **found = tfind(&byte, &self->reservations, compare_ranges);
    return found ? *found : NULL;
}

mqy_result address_space_add(address_space *self, void *start, uint64_t size)
{
    reservation *added = malloc(sizeof *added);
    if (!added)
        return REFUSE_NO_MEMORY("a reservation");
    *added = (reservation){(uintptr_t)start, (uintptr_t)start + size};
    pthread_rwlock_wrlock(&self->lock);
    bool is_in = tsearch(added, &self->reservations, compare_ranges) != NULL;
    pthread_rwlock_unlock(&self->lock);
    if (!is_in)
        free(added);
    return is_in ? MQY_OK : REFUSE_NO_MEMORY("a reservation");
}

void address_space_remove(address_space *self, void *start)
{
    pthread_rwlock_wrlock(&self->lock);
    reservation *found = find(self, start);
    if (found)
        tdelete(found, &self->reservations, compare_ranges);
    pthread_rwlock_unlock(&self->lock);
    free(found);
}

reservation address_space_find(address_space *self, const void *address)
{
    pthread_rwlock_rdlock(&self->lock);
    const reservation *found = find(self, address);
    reservation copy = found ? *found : (reservation){0};
    pthread_rwlock_unlock(&self->lock);
    return copy;
}
