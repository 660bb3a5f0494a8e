/* What the threads of the stress test do. Each thread has its own stripe of every shared object, and so knows
 * what that holds. All of them fight over the last stripe, which is only ever written whole. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_STRESS_MOVES_H
#define MEMQUAY_CONFORMANCE_SUITE_STRESS_MOVES_H

#include "suite/spilling/support.h"

enum {
    THREADS = 16,
    QUEUES = 5,
    BUFFERS = 8,
    STRIPE = 1024,
    CONTESTED = THREADS * STRIPE, /* where the last stripe starts */
    SHARED_SIZE = CONTESTED + STRIPE
};

typedef struct commons {
    mqy_queue *queues[QUEUES]; /* the last two are on the partner */
    mqy_buffer *buffers[BUFFERS];
    mqy_image *image; /* a row is a stripe; NULL unless both devices have images */
    mqy_file *file;
    mqy_stager *stager; /* on the device under test */
} commons;

typedef struct actor {
    const commons *shared;
    unsigned number;
    uint64_t seed;
    uint8_t wanted[BUFFERS][STRIPE];
    /* Chosen anew for each move. */
    mqy_queue *queue;
    size_t index, other; /* of two different buffers */
} actor;

/* Makes a random move, and says what it has found wrong. It asserts nothing, since it is on another thread.
 */
mqy_result make_a_move(actor *self);

#endif
