/* What one root knows of its bytes: where they are valid (validity.h), which commands are using them
 * (hazards.h), and which the caller has open (open_uses.h). Every function in this room needs the root's
 * lock.
 */
#ifndef MEMQUAY_COHERENCE_COHERENCE_H
#define MEMQUAY_COHERENCE_COHERENCE_H

#include "base/latch.h"
#include "coherence/footprint.h"
#include "coherence/place.h"

typedef struct coherence coherence;

size_t coherence_size(place place_count);
/* The memory is zeroed, and of that size. All bytes start unwritten. */
coherence *coherence_init(void *memory, const latch *lock, uint64_t size, place place_count);
void coherence_clear(coherence *self);

/* The assignments that a reservation is for: one rect or list, which comes first, and any number of runs. */
typedef struct change_count {
    const footprint *rect; /* or NULL */
    size_t runs;
    uint64_t shortest_run; /* or 0, if that is not known */
} change_count;

static inline void change_count_add(change_count *self, const footprint *bytes)
{
    if (bytes->width)
        self->rect = bytes;
    else
        self->shortest_run =
            min_u64(bytes->end - bytes->begin, self->runs++ > 0 ? self->shortest_run : UINT64_MAX);
}

static inline change_count one_change(const footprint *bytes)
{
    change_count one = {0};
    change_count_add(&one, bytes);
    return one;
}

#endif
