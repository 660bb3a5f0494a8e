/* The fields of a coherence, for this room alone. */
#ifndef MEMQUAY_COHERENCE_MAPS_H
#define MEMQUAY_COHERENCE_MAPS_H

#include "base/interval_tree.h"
#include "coherence/coherence.h"
#include "coherence/stride_map.h"
#include "queue/command.h"

/* Validity has a map for each place, so that neighbours merge whatever else differs between them. */
typedef struct place_maps {
    stride_map valid;   /* 1 where it is; never in PLACE_ZERO */
    stride_map writers; /* the command that makes the bytes; one that failed stays, and marks them lost */
    uint64_t seen_fetch_failures;
    range_map unchecked; /* 1 where nobody has looked for those */
} place_maps;

/* One queue's latest reader of each byte, in any place. */
typedef struct reader_track {
    const mqy_queue *queue;
    stride_map readers;
} reader_track;

typedef enum open_kind {
    OPEN_READS,
    OPEN_MAY_WRITE,
    OPEN_WRITES,
    OPEN_KINDS
} open_kind;

struct coherence {
    const latch *lock;
    uint64_t size;
    place place_count;
    bool was_discarded;
    struct deferred_loss *deferred_losses;
    stride_map origins;

    reader_track *tracks;
    size_t track_count, track_capacity;
    struct summary *summaries;
    size_t uses_until_sweep;
    uint64_t latest_pitch;
    const mqy_queue *first_queue; /* only compared: while it is the only one, its order is enough */
    bool has_several_queues;

    interval_tree open[OPEN_KINDS];
    place_maps places[];
};

/* The first of them. */
void coherence_drop_deferred_loss(coherence *self);

/* For maps whose values are commands. */
extern const range_value_ops command_values;

static inline command *command_at(uint64_t value)
{
    return (command *)(uintptr_t)value;
}

static inline bool writer_is_settled(uint64_t value, uint64_t end)
{
    return command_is_settled(command_at(value), end);
}

/* Such changes need no reservation. So the maps of a root that is only ever used whole take no memory. */
static inline bool are_of_whole_root(const coherence *self, change_count changes)
{
    return !changes.rect && (changes.runs == 0 || changes.shortest_run == self->size);
}

static inline mqy_result set_bytes(const coherence *self, stride_map *map, const footprint *bytes,
                                   uint64_t value)
{
    if (!footprint_is_all(bytes, self->size))
        return stride_map_set(map, bytes, value);
    stride_map_assign(map, bytes, value);
    return MQY_OK;
}

static inline mqy_result reserve_changes(stride_map *map, change_count changes)
{
    return changes.rect || changes.runs > 0 ? stride_map_reserve(map, changes.rect, changes.runs) : MQY_OK;
}

/* Erasing from an empty map takes nothing. */

static inline mqy_result reserve_erasures(stride_map *map, change_count changes)
{
    return stride_map_is_empty(map) ? MQY_OK : reserve_changes(map, changes);
}

static inline void erase_from(stride_map *map, const footprint *bytes)
{
    if (!stride_map_is_empty(map))
        stride_map_assign(map, bytes, 0);
}

#endif
