#include "objects/wrapping/reservations.h"

#include "base/latch.h"

#include <search.h>

/* Its last use may be held behind the thread that is waiting. */
#define PATIENCE_NS UINT64_C(1000000000)

typedef struct reservation {
    object object;
    wrapped_range range;
    atomic_bool is_ending;
} reservation;

static latch lock;
static void *tree;

/* Ranges that overlap are equal. */
static int compare(const void *a, const void *b)
{
    const wrapped_range *first = &((const reservation *)a)->range;
    const wrapped_range *second = &((const reservation *)b)->range;
    int order = compare_u64((uintptr_t)first->adapter, (uintptr_t)second->adapter);
    if (order == 0)
        order = compare_u64((uintptr_t)first->handle, (uintptr_t)second->handle);
    return order != 0 ? order : (first->begin >= second->end) - (first->end <= second->begin);
}

static void destroy(object *self)
{
    latch_lock(&lock);
    tdelete(self, &tree, compare);
    latch_unlock(&lock);
    free(self);
}

/* MQY_NOT_READY if one that is ending is in the way, and MQY_ERROR_BUSY for another; both without words. */
static mqy_result try_to_list(reservation *self)
{
    latch_lock(&lock);
    reservation **node = tsearch(self, &tree, compare);
    mqy_result result = !node                ? FAIL_NO_MEMORY("wrapping")
                        : *node == self      ? MQY_OK
                        : (*node)->is_ending ? MQY_NOT_READY
                                             : MQY_ERROR_BUSY;
    latch_unlock(&lock);
    return result;
}

mqy_result reservation_create(const char *label, wrapped_range range, object **created)
{
    reservation *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("wrapping");
    object_init(&self->object, destroy);
    self->range = range;
    mqy_result result;
    for (backoff wait = {0};
         (result = try_to_list(self)) == MQY_NOT_READY && backoff_pause(&wait) < PATIENCE_NS;)
        continue;
    if (result == MQY_OK) {
        *created = &self->object;
        return MQY_OK;
    }
    free(self);
    if (result == MQY_ERROR_OUT_OF_MEMORY)
        return result;
    return FAIL(
        MQY_ERROR_BUSY,
        "%s: some of its memory is wrapped already. Share that object, or a sub-buffer of it, or wait "
        "until it has been given back",
        label);
}

void reservation_note_ending(object *self)
{
    ((reservation *)self)->is_ending = true;
}
