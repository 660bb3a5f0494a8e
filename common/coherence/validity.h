/* Where each byte of a root is valid, or will be once the commands so far have run. One of those places is
 * its origin: where it was last written, or what took it over at an eviction. The origin's writer decides
 * whether it is lost. A byte that was never written has the origin PLACE_ZERO. */
#ifndef MEMQUAY_COHERENCE_VALIDITY_H
#define MEMQUAY_COHERENCE_VALIDITY_H

#include "coherence/coherence.h"
#include "queue/command.h"

bool validity_covers(const coherence *self, place where, const footprint *bytes);
/* Whether a write there would change nothing here, as when a buffer is written again and again on one device.
 * It may miss that. */
bool validity_is_only_in(const coherence *self, place where, const footprint *bytes);
/* Whether all written bytes are one run, with one origin. */
bool validity_has_one_origin(const coherence *self, place *origin);
bool validity_has_any(const coherence *self, place where);
/* Whether any byte of [begin, end) may have been written, or has first contents. */
bool validity_has_contents_in(const coherence *self, uint64_t begin, uint64_t end);
/* Whether an eviction has discarded the root, and some of the bytes have not been written since. */
bool validity_shows_discard(const coherence *self, const footprint *bytes);

mqy_result validity_reserve_writes(coherence *self, place where, change_count writes);
/* The bytes are now valid in that place alone. */
void validity_note_write(coherence *self, place where, const footprint *bytes);
/* Both of those. */
mqy_result validity_write(coherence *self, place where, const footprint *bytes);

mqy_result validity_reserve_copies(coherence *self, place where, change_count copies);
/* The bytes are now valid in that place too. */
void validity_note_copy(coherence *self, place where, const footprint *bytes);

/* The bytes are valid there. */
mqy_result validity_set_origin(coherence *self, place where, const footprint *bytes);
/* The place is not their origin. */
mqy_result validity_forget(coherence *self, place where, const footprint *bytes);

/* Lost bytes need no memory. Their writer goes on marking them, in the place that has none. */
mqy_result validity_move_loss(coherence *self, const footprint *bytes, command *writer);

/* A loss for which the maps have no memory yet. */
typedef struct deferred_loss {
    footprint bytes; /* with a reference to any list */
    command *writer; /* with a reference */
    struct deferred_loss *next;
} deferred_loss;

/* It takes over the loss, which is from malloc. No use may be planned until it has been recorded. */
void validity_defer_loss(coherence *self, deferred_loss *loss);
bool validity_has_deferred_losses(const coherence *self);
mqy_result validity_record_deferred_losses(coherence *self);

/* Makes all bytes unwritten. No command is using any. */
void validity_discard(coherence *self);

/* A fetch that is known to have failed leaves its destination invalid, so that the next use tries again.
 * This sees to that for one range. */
mqy_result validity_undo_failed_fetches(coherence *self, place where, uint64_t begin, uint64_t end);

/* Bytes in a row of which the same is true. */
typedef struct byte_status {
    uint64_t end;
    uint64_t places; /* a bit for each */
    place origin;
    bool is_lost;
} byte_status;

/* The longest such stretch from begin, up to end. */
byte_status validity_status(const coherence *self, uint64_t begin, uint64_t end);

#endif
