/* The state of a program's generation, and its random choices. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_MODEL_GENERATOR_H
#define MEMQUAY_CONFORMANCE_SUITE_MODEL_GENERATOR_H

#include "region.h"
#include "suite/fixture.h"

typedef struct generator {
    program *made;
    uint64_t state;
    uint64_t grain;    /* most ranges start and end at its multiples, so that their edges often meet */
    unsigned buffers;  /* in use: with fewer, more steps conflict */
    unsigned recorded; /* steps in 8 that an event follows; without events, commands share fences */
    unsigned queue;
    unsigned run_length; /* steps in a row on one queue, on average */
    unsigned weights[STEP_KINDS];
    unsigned total_weight;
} generator;

/* Gives a step the regions and flags that its kind needs. */
void generate_operands(generator *self, step *next);

static inline uint64_t below(generator *self, uint64_t limit)
{
    return next_random(&self->state) % limit;
}

static inline bool one_in(generator *self, uint64_t count)
{
    return below(self, count) == 0;
}

static inline uint64_t up_to(generator *self, uint64_t most)
{
    uint64_t value = below(self, most + 1);
    return one_in(self, 4) ? value : value - value % self->grain;
}

static inline uint64_t size_of(const generator *self, unsigned window_index)
{
    return self->made->windows[window_index == HOST_WINDOW ? 0 : window_index].size;
}

#endif
