/* The bytes that a use touches: one run, rows of equal width in slices, or a list of runs. */
#ifndef MEMQUAY_COHERENCE_FOOTPRINT_H
#define MEMQUAY_COHERENCE_FOOTPRINT_H

#include "base/range_map.h"

#include <memquay/adapter.h>

typedef struct footprint {
    uint64_t begin, end; /* its span */
    uint64_t width;      /* 0 for one run, and 1 for a list */
    uint64_t height;
    mqy_pitches pitches;
    const run_list *list; /* or NULL; the footprint holds no reference */
} footprint;

static inline footprint footprint_linear(uint64_t begin, uint64_t end)
{
    return (footprint){.begin = begin, .end = end};
}

static inline bool footprint_is_all(const footprint *self, uint64_t size)
{
    return !self->width && self->end - self->begin == size;
}

static inline bool spans_overlap(const footprint *a, const footprint *b)
{
    return a->begin < b->end && b->begin < a->end;
}

static inline footprint footprint_of_list(const run_list *list)
{
    footprint span = footprint_linear(list->runs->begin, list->runs[list->count - 1].end);
    return list->count > 1 ? (footprint){span.begin, span.end, .width = 1, .list = list} : span;
}

/* The sizes and pitches have been checked. */
footprint footprint_of_rect(uint64_t begin, mqy_extent extent, mqy_pitches pitches);
/* A rect of one slice, or a run if that is what the rows make. */
footprint footprint_of_rows(uint64_t begin, uint64_t width, uint64_t height, uint64_t pitch);
uint64_t footprint_runs(const footprint *self);
/* What is left from at onwards of the first run that ends after it. Its value is unused. */
bool footprint_next(const footprint *self, uint64_t at, range_entry *run);
bool footprints_overlap(const footprint *a, const footprint *b);
/* The first entry, whole, that overlaps the footprint from at onwards. It skips rows and entries alike, so
 * a walk costs as much as the fewer of the two. */
bool footprint_find(const footprint *self, const range_map *map, uint64_t at, range_entry *entry);

/* The rest take no list. */

uint64_t footprint_slices(const footprint *self);
static inline uint64_t footprint_size(const footprint *self)
{
    return self->width ? self->width * footprint_runs(self) : self->end - self->begin;
}

/* Planes are footprints of one slice that make up this one: its slices, or if those are more, each of its
 * rows through all slices. */
uint64_t footprint_planes(const footprint *self);
footprint footprint_plane(const footprint *self, uint64_t index);
/* The bytes of a plane that lie in [begin, end), in order: the rest of a row, whole rows, and the start of a
 * row. Returns how many of those there are. */
size_t footprint_clip(const footprint *plane, uint64_t begin, uint64_t end, footprint parts[3]);

#endif
