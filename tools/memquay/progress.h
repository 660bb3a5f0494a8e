/* Following a transfer: a bar on a terminal, and cancellation by a signal. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_PROGRESS_H
#define MEMQUAY_TOOLS_MEMQUAY_PROGRESS_H

#include <memquay/file.h>

#include <stdatomic.h>
#include <stdbool.h>

typedef struct progress {
    uint64_t done, total;
    bool is_shown;
    atomic_bool is_abandoned; /* cancels the transfers */
    double drawn_at;          /* 0: not yet */
} progress;

progress progress_start(uint64_t total);
/* Its user is a progress. */
mqy_progress_function progress_advance;
/* Erases the bar, once the transfers have completed with that result. Returns it, reworded for a signal. */
mqy_result progress_end(const progress *bar, mqy_result result);

#endif
