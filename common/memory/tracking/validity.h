/* Where each range of a root is valid, or will be once the commands so far have run. All of it needs the
 * root's lock.
 *
 * A value in the map has a bit for each place but PLACE_ZERO where the range is valid, and above them its
 * origin: the place where it was last written, or that took it over at an eviction. It is valid there too. A
 * range that was never written has no entry, and so has the origin PLACE_ZERO. */
#ifndef MEMQUAY_MEMORY_TRACKING_VALIDITY_H
#define MEMQUAY_MEMORY_TRACKING_VALIDITY_H

#include "memory/buffer.h"

static inline uint64_t place_bit(place where)
{
    return UINT64_C(1) << where;
}

static inline place origin_of(uint64_t value)
{
    return (place)(value >> MOST_PLACES);
}

static inline uint64_t with_origin(uint64_t value, place origin)
{
    return (uint64_t)origin << MOST_PLACES | (value & (place_bit(MOST_PLACES) - 1));
}

/* For a new root, whose first contents lie in that place. */
mqy_result validity_start(root_buffer *root, place where);
/* Whether any byte is valid there. */
bool validity_has_any(const root_buffer *root, place where);
bool validity_covers(const root_buffer *root, place where, const footprint *bytes);

/* For one run. */
bool validity_has_unwritten(const root_buffer *root, const footprint *bytes);
/* How many assignments validity_note_write needs reserved in the map. */
size_t validity_changes(const buffer_use *write);
/* Whether it replaces all that is in a host tier, which validity_note_write then frees. */
bool validity_write_frees_host(const buffer_use *write);
/* Its bytes are now valid in its place alone. */
void validity_note_write(const buffer_use *write);

/* Whether the map suits the use as it is. It knows only of strided uses that are repeated, whose rows would
 * otherwise be looked up again each time. */
bool validity_is_known_to_suit(const buffer_use *use);
/* The map suits the use now. */
void validity_remember(const buffer_use *use);

/* A fetch that is known to have failed leaves its destination invalid, so the next use tries again. */
mqy_result validity_undo_failed_fetches(root_buffer *root, place where, const footprint *bytes);

#endif
