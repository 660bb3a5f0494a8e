/* The first member of everything that is counted. */
#ifndef MEMQUAY_BASE_OBJECT_H
#define MEMQUAY_BASE_OBJECT_H

#include "base/process.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct object {
    atomic_size_t references;
    void (*destroy)(struct object *self);
} object;

static inline void object_init(object *self, void (*destroy)(object *))
{
    atomic_init(&self->references, 1);
    self->destroy = destroy;
}

/* The destroy function of an object that is one allocation. */
static inline void object_free(object *self)
{
    free(self);
}

static inline object *object_retain(object *self)
{
    if (self)
        atomic_fetch_add_explicit(&self->references, 1, memory_order_relaxed);
    return self;
}

/* For one that is listed without a reference. It fails once the last release has begun. */
static inline bool object_try_retain(object *self)
{
    size_t count = self->references;
    while (count > 0 && !atomic_compare_exchange_weak(&self->references, &count, count + 1))
        continue;
    return count > 0;
}

/* Fails if that would destroy it. */
static inline bool object_release_unless_last(object *self)
{
    size_t count = self->references;
    while (count > 1 && !atomic_compare_exchange_weak(&self->references, &count, count - 1))
        continue;
    return count > 1;
}

/* After a fork or during exit nothing is destroyed: locks may be held, and devices may still be busy. */
static inline void object_release(object *self)
{
    if (!self)
        return;
    if (!process_is_usable())
        process_abandon(self);
    else if (atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) == 1)
        self->destroy(self);
}

#endif
