/* Equal buffers that are used in turn, in a context whose device limit holds only some of them.
 * Together they hold the start of the test file. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_WORKING_SET_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_WORKING_SET_H

#include "trials.h"

enum {
    OVERSUBSCRIPTION = 4
};

typedef enum set_origin {
    FROM_PINNED,
    FROM_FILE,
    FROM_CACHE_FOLDER
} set_origin;

typedef struct set_plan {
    set_origin origin;
    uint64_t count;
    uint64_t size;  /* of each; at least 4 KiB */
    bool writes;    /* each use makes a whole buffer dirty, and leaves a stamp in it */
    uint64_t ahead; /* how far it prefetches; 0: not at all */
    uint64_t fit;   /* how many the device holds; 0: count / OVERSUBSCRIPTION */
} set_plan;

typedef struct working_set {
    set_plan plan;
    char *cache_folder; /* its own, or NULL */
    mqy_context *context;
    mqy_queue *queue, *stream_owner;
    mqy_file *file;
    mqy_buffer **buffers;
    uint64_t uses; /* so far; the next is of buffer uses % count */
    bool is_warm;  /* each buffer has been used since the last check, so the device is full */
} working_set;

/* Close it whatever the result. */
mqy_result working_set_open(const bench *self, set_plan plan, working_set *set);
void working_set_close(working_set *set);

/* Times as many uses as it takes to fetch that many buffers, up to the queue's finish. It fails if the device
 * limit was passed or, once the set is warm, if too few bytes have left the device for them. */
mqy_result working_set_move(working_set *set, uint64_t count, double *seconds);
/* Times one use of each buffer, likewise, and gives how many were fetched. */
mqy_result working_set_pass(working_set *set, uint64_t *fetched, double *seconds);
/* Compares that many buffers, from the first on and round the end, with the file and the stamps. */
mqy_result working_set_check(const bench *self, working_set *set, uint64_t first, uint64_t count);

#endif
