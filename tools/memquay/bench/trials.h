/* The pieces of work that the benchmark times. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_TRIALS_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_TRIALS_H

#include "raw_driver.h"
#include "target.h"

typedef struct bench {
    target device;
    bool adopts_streams;
    const raw_driver *raw;
    const char *folder; /* for its files */
    const char *path;   /* the sample checkpoint, which the file rows read as plain bytes */
    mqy_file *file;
    const char *mapped; /* all of that file */
    uint64_t file_row_size, copy_size, checkpoint_size;
    uint64_t large_size; /* four times --size */
    /* Of copy_size each, but for raw_memory, which has file_row_size. */
    char *pinned, *pageable, *raw_memory;
    char *our_pinned;   /* of copy_size too; some drivers' pinned memory serves only its own context */
    mqy_buffer *buffer; /* of twice file_row_size */
    const void *setup;  /* the running row's */
    const char **route; /* where a trial leaves the route that Memquay took */
} bench;

/* As --stream has it. */
static inline const char *bench_stream_kind(const bench *self)
{
    return self->adopts_streams ? "adopted" : "own";
}

/* Does the work once, and times it. With check, it first spoils the destination, and compares it after. */
typedef mqy_result trial(const bench *self, bool check, double *seconds);

trial trial_file, trial_widened_file, trial_narrowed_file, trial_checkpoint, trial_write, trial_read;
trial trial_link_to_device, trial_link_to_host;
trial trial_link_both_ways; /* it needs raw->ordered, and moves half of copy_size in each direction */
trial trial_raw_file, trial_raw_checkpoint, trial_raw_write, trial_raw_read;

/* Between the host and the work's memory on the device: Memquay's buffer, or the raw driver's. They wait. */
mqy_result bench_put(const bench *self, bool raw, uint64_t offset, uint64_t size, const char *from);
mqy_result bench_get(const bench *self, bool raw, uint64_t offset, uint64_t size, char *to);
mqy_result bench_wait(const bench *self, bool raw);

/* Every row's queues come from one of these. Where the bench adopts streams, *owner gets the queue that
 * stands in for the caller who made the stream. Release both whatever the result, the owner last. */
mqy_result bench_create_queue(const bench *self, mqy_context *context, mqy_device *device, uint64_t flags,
                              mqy_queue **owner, mqy_queue **queue);
/* As target_open. */
mqy_result bench_open_target(const char *selector, bool adopts_stream, target *opened);
/* For the length of one call: the bench, with another queue in place of its own. */
mqy_result bench_with_new_queue(const bench *self, uint64_t flags, trial *work, bool check, double *seconds);

/* Likewise with a new handle of its file, of which no page is pinned: the work is a first read. */
mqy_result bench_with_unread_file(const bench *self, trial *work, bool check, double *seconds);

/* The bench's device, then the first other that the selector has, or NULL. */
mqy_result bench_find_pair(const bench *self, const char *selector, mqy_device *devices[2]);

/* The device's free memory, as its driver tells it; 0 where the baseline cannot ask. */
mqy_result bench_free_memory(const bench *self, uint64_t *bytes);

mqy_result bench_note_route(const bench *self, mqy_file *file);

/* Compares size bytes with the file's. */
mqy_result bench_compare(const bench *self, const char *bytes, uint64_t file_offset, uint64_t size);

#endif
