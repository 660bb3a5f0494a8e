/* A root's coherence under seeded commands, beside plain arrays that say the same of each byte. It calls the
 * room as the planner, the fetches and the evictor do. */
#ifndef MEMQUAY_UNIT_RANDOM_HISTORY_H
#define MEMQUAY_UNIT_RANDOM_HISTORY_H

#include "coherence/coherence.h"
#include "fake_commands.h"
#include "random_shapes.h"

enum {
    PLACES = PLACE_FIRST_DEVICE + 2
};

typedef struct plain_byte {
    place origin;
    uint64_t places;
    command *writers[PLACES];    /* settled ones too */
    command *users[FAKE_QUEUES]; /* each queue's latest */
} plain_byte;

typedef struct history {
    unsigned seed;
    uint64_t pitch;
    size_t queues;
    bool is_scattered; /* it reads runs, and hundreds of small writes are pending */
    bool has_rects;    /* among those */
    bool was_discarded;
    latch lock;
    coherence *maps;
    plain_byte bytes[SPAN];
} history;

/* A command that reads, writes, or both, in one place. What it does not do has an empty shape. */
typedef struct random_use {
    command *user;
    shape read, write;
    place where;
    bool was_allowed; /* what hazards_allow_write said before it was ordered */
} random_use;

/* With the lock held. The size may exceed SPAN for a test that takes no random steps. */
history *history_begin(unsigned seed, uint64_t size, bool is_scattered);
/* Checks that clearing the maps leaves no reference to a command. */
void history_end(history *self);

shape history_shape(history *self);
/* Fetches what a random use lacks, then orders and submits it. */
random_use history_order_use(history *self);
void history_record_use(history *self, const random_use *use);
/* Perhaps a completion, a failure, an eviction, a sweep or a discard. */
void history_let_time_pass(history *self);
/* All three of those. */
void history_step(history *self);

static inline bool has_lost(const command *writer, uint64_t byte)
{
    return writer && writer->failure && byte >= writer->intact_below;
}

static inline bool is_doubtful(const command *writer, uint64_t byte)
{
    return writer && (writer->state != COMMAND_COMPLETE || has_lost(writer, byte));
}

#endif
