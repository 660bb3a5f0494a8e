/* The state of a program's generation, and its random choices. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_MODEL_GENERATOR_H
#define MEMQUAY_CONFORMANCE_SUITE_MODEL_GENERATOR_H

#include "region.h"
#include "suite/support/fixture.h"

enum {
    MANY_ROWS = 1024,
    PITCHES = 3
};

typedef struct generator {
    program *made;
    uint64_t state;
    uint64_t grain;    /* most ranges start and end at its multiples, so that their edges often meet */
    unsigned buffers;  /* in use: with fewer, more steps conflict */
    unsigned images;   /* likewise */
    unsigned recorded; /* steps in 8 that an event follows; without events, commands share fences */
    unsigned queue;
    unsigned run_length; /* steps in a row on one queue, on average */
    unsigned weights[STEP_KINDS];
    unsigned total_weight;
    unsigned latest_buffer; /* a program that thrashes takes them in turn */
    program_style style;
    uint64_t pitches[PITCHES]; /* of its tall rects */
} generator;

/* Gives a step the regions and flags that its kind needs. */
void generate_operands(generator *self, step *next);
unsigned pick_window(generator *self); /* never an image */
/* Gives the extent an offset and pitches, with which it fits in the window. */
region place_rect(generator *self, unsigned window_index, region shape, mqy_access access);

/* For buffers of about that size. */
void generate_pitches(generator *self, uint64_t size);
/* Gives the regions of a copy one tall extent. Returns false if their windows are too small for any. */
bool place_tall_rects(generator *self, unsigned to, unsigned from, region *regions);

/* For objects of about that size. It also gives most of them kinds that can leave every tier. */
void generate_limits(generator *self, uint64_t size);

/* After generate_limits. */
void generate_pages(generator *self);
step_kind pick_paging_step(generator *self);

/* Each has at most that many bytes. */
void generate_images(generator *self, uint64_t size);
void generate_image_operands(generator *self, step *next);
/* Some pixels for a map, and all of an image for any other step. */
region pick_image_range(generator *self, step_kind kind);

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
