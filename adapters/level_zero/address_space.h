/* Our reservations on a whole device, with its sub-devices. */
#ifndef MEMQUAY_ADAPTERS_LEVEL_ZERO_ADDRESS_SPACE_H
#define MEMQUAY_ADAPTERS_LEVEL_ZERO_ADDRESS_SPACE_H

#include "base/support.h"

#include <pthread.h>

typedef struct address_space {
    /* For each copy or fill, Intel's driver walks through all pages of the reservation, without a lock of its
     * own. So a command is appended with this held for reading, and a page is mapped or unmapped with it held
     * for writing. It guards the reservations too. */
    pthread_rwlock_t lock;
    void *reservations;           /* a tree of search.h's */
    pthread_mutex_t sharing_lock; /* guards shared_pages, and where those are mapped */
    void *shared_pages;           /* a tree of those that have a descriptor */
} address_space;

typedef struct reservation {
    uintptr_t begin, end;
} reservation;

void address_space_init(address_space *self);
mqy_result address_space_add(address_space *self, void *start, uint64_t size);
void address_space_remove(address_space *self, void *start);
/* The one that holds the address. It is zeroed if there is none. */
reservation address_space_find(address_space *self, const void *address);

#endif
