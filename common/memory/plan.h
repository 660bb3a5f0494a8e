/* Turns the ranges that a command uses into allocations, fetches and dependencies. Everything that can
 * fail comes before the first change to a buffer's contents. */
#ifndef MEMQUAY_MEMORY_PLAN_H
#define MEMQUAY_MEMORY_PLAN_H

#include "memory/buffer.h"

/* A range that is not empty. */
typedef struct buffer_use {
    mqy_buffer *buffer;
    uint64_t begin, end;
    bool reads, writes;
    mqy_location *location; /* out: where the range starts on the queue's device */
    /* For a write that may stop early: by the time the command has run, how many bytes it wrote. The
     * command has RUN_ON_HOST, and this points into what it keeps. Else NULL. */
    const uint64_t *written;
} buffer_use;

/* Plans and submits a command, and drops the caller's reference to it. Uses that overlap are refused,
 * in a message that starts with what. It reorders the uses. */
mqy_result plan_and_submit(const char *what, command *self, buffer_use *uses, size_t count);

/* Its two halves, for views. The caller holds the buffers' locks, and the uses are in order. */

/* Allocates, fetches, and orders the command behind what conflicts with it. */
mqy_result plan_prepare(command *self, const buffer_use *uses, size_t count);
/* Submits the command, and records its uses. */
mqy_result plan_commit(command *self, const buffer_use *uses, size_t count);

#endif
