/* Work whose cost should grow no faster than its count of items. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_SCALING_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_SCALING_H

#include "trials.h"

#include <stdatomic.h>

enum {
    BLOCK_SIZE = 256,
    BLOCK_PITCH = 2 * BLOCK_SIZE /* the buffer has that much for each item */
};

/* One run's objects. Whatever is written comes from the same offset of the sample file. */
typedef struct stage {
    const bench *bench;
    uint64_t count;
    char *cache_folder; /* NULL unless the work needs one */
    mqy_context *context;
    mqy_queue *queues[2]; /* the second is on another device, if the work takes two */
    mqy_queue *stream_owners[2];
    mqy_buffer *buffer;
    mqy_event *gate;
    uint64_t calls_due; /* of launch and release functions */
    atomic_ulong calls, failed_calls;
} stage;

typedef mqy_result stage_step(stage *self);

typedef struct workload {
    stage_step *prepare; /* optional, and not timed */
    stage_step *run;     /* timed, along with opening the gate and waiting for all that it has started */
    stage_step *check;
    bool is_held; /* the first queue waits for the gate */
    bool takes_two_devices, needs_cache_folder;
} workload;

extern const workload whole_view, launches_after_writes, launches_between_writes, overlapping_views;
extern const workload scattered_writes, column_writes;
extern const workload wrapped_releases, mapped_releases, persistent_releases;

/* Write the whole buffer at once, and compare it. */
stage_step stage_write_all, stage_check_all;
/* For a launch or release function to call. */
void stage_note_call(stage *self, mqy_result status);

#endif
