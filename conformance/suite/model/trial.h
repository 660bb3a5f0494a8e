/* One run of a program, on the library and the oracle side by side. A difference is noted, not asserted,
 * so that the run can clean up and the shrinker can try again. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_MODEL_TRIAL_H
#define MEMQUAY_CONFORMANCE_SUITE_MODEL_TRIAL_H

#include "oracle.h"
#include "testbed.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

/* Every late failure has this result, since a command that reads two lost ranges may report either. */
#define LATE_FAILURE MQY_ERROR_END_OF_FILE

/* What shows that limits had their effect. */
typedef struct pressure {
    uint64_t commands;          /* steps that use a buffer or image */
    uint64_t evicting, growing; /* those at which something left a tier; or else memory was taken */
    uint64_t reached[3]; /* programs in which a device's writes came to lie in pinned, system, disk alone */
    uint64_t spilled_bytes;
    uint64_t shared_buffers;
} pressure;

typedef struct verdict {
    char complaint[512]; /* the first difference; empty if there was none */
    uint64_t migrated;
    pressure seen;
} verdict;

typedef struct trial_queue {
    mqy_queue *handle;
    unsigned place;
    bool runs_kernels;
    mqy_event *gate; /* while it is stalled */
    bool failed_since_record, failed_since_finish;
} trial_queue;

/* An open mapping, or the open views of one call. */
typedef struct open_access {
    const step *opener; /* NULL: the slot is free */
    region uses[MOST_REGIONS];
    mqy_view *views[MOST_REGIONS];
    /* The rest is for a mapping. */
    mqy_buffer *buffer;
    mqy_image *image; /* in its place */
    uint8_t *address;
    region layout; /* of the bytes at the address */
    mqy_event *mapped;
    unsigned place;
    bool place_is_unsure, failed;
    bool is_held; /* behind a gate, and so certainly not complete */
} open_access;

typedef struct lent_memory {
    uint8_t *bytes;
    sem_t returned;
    mqy_result result;
} lent_memory;

typedef struct producer {
    const uint8_t *contents;
    atomic_uint calls;
} producer;

/* What trials share that run at the same time. */
typedef struct company {
    mqy_context *context;
    pthread_barrier_t all_done; /* each waits here after its last step, and keeps its gates closed */
} company;

typedef struct trial {
    company *others; /* NULL: it has the context to itself */
    const testbed *bed;
    const program *source;
    verdict *outcome;
    size_t step_number;
    oracle model;

    mqy_context *context;
    mqy_device *devices[DEVICES]; /* by place */
    unsigned integrated_place;    /* NOWHERE without one */
    mqy_file *file;
    trial_queue queues[QUEUES];
    mqy_buffer *windows[WINDOWS];
    mqy_image *images[WINDOWS + 1];            /* by window; NULL too if no device can hold it */
    mqy_result refusals[WINDOWS + 1][DEVICES]; /* by window and place: why the device cannot hold the image */
    unsigned homes[ROOTS];                     /* where a buffer is always mapped; NOWHERE for most */
    char *addresses[ROOTS][DEVICES];           /* by place; NULL unless they are fixed */
    lent_memory loans[ROOTS];
    producer producers[ROOTS];
    bool is_frozen[ROOTS];
    open_access slots[SLOTS];
    mqy_stats stats; /* after the latest step, in a program with limits */

    bool is_settled; /* nothing is pending, so every failure is known */
    struct expectation *expectations, **last_expectation;
    struct allocation *allocations;
} trial;

/* Returns whether the library agreed with the oracle. */
bool trial_run(const testbed *bed, const program *source, verdict *outcome);
/* The same, in a context that was opened for programs with its limits and rotation. */
bool trial_run_with(company *others, const testbed *bed, const program *source, verdict *outcome);

/* ---- trial_buffers.c ---- */

void trial_create_buffers(trial *self);
void trial_release_buffers(trial *self);

/* The memory that a wrapped buffer or image lies in, with those contents. */
mqy_wrap_desc trial_lend(trial *self, unsigned index, const uint8_t *contents);

/* ---- trial_images.c ---- */

void trial_create_image(trial *self, unsigned index, const uint8_t *contents);
/* What the step gets because its device cannot hold one of its images, or MQY_OK. */
mqy_result trial_refusal(const trial *self, const step *next);

/* ---- trial_tiers.c ---- */

/* Returns NULL unless the buffer or image has a source, which is then stored there. */
const mqy_source *trial_source(trial *self, unsigned index, const uint8_t *contents, mqy_source *storage);
/* A copy of the contents, to be handed over. */
mqy_wrap_desc trial_donation(const trial *self, unsigned index, const uint8_t *contents);
bool trial_writes_frozen(const trial *self, const step *next);
/* After each step. */
void trial_note_pressure(trial *self, const step *done);
void trial_check_producers(trial *self);
uint64_t bytes_in_tiers(mqy_context *context);
/* Once all objects have been released; and then once the context has. */
void trial_check_tiers_are_empty(trial *self);
void trial_check_folder_is_empty(trial *self);

/* ---- trial_checks.c ---- */

void trial_complain(trial *self, const char *format, ...) MQY_PRINTF(2, 3);
/* Returns whether the call was rightly accepted. */
bool trial_check_result(trial *self, const char *what, mqy_result got, mqy_result wanted);
void trial_check_bytes(trial *self, const char *what, const void *got, const void *wanted, uint64_t size);
/* Checks them once the queues have finished, against a copy of wanted. */
void trial_expect_bytes(trial *self, const char *what, const void *got, const void *wanted, uint64_t size);
/* Records an event whose result is checked in the same way. It lasts until the trial ends. */
mqy_event *trial_record(trial *self, trial_queue *queue);
void trial_check_expectations(trial *self);
void trial_check_migrated(trial *self);
/* Zeroed memory that lasts until the trial ends. */
void *trial_allocate(trial *self, uint64_t size);
void trial_free_checks(trial *self);

/* ---- trial.c ---- */

/* Comes before whatever blocks, since any queue may be waiting for any other. */
void trial_resume_all(trial *self);
void trial_note_failure(trial_queue *queue, bool fails);
/* The step's regions, as uses of buffers. */
void trial_find_uses(const trial *self, const step *next, region *uses);
/* The step's refusal; or MQY_ERROR_BUSY if an open mapping or view is in its way; or MQY_OK. */
mqy_result trial_admission(const trial *self, const step *next, const region *uses);

/* ---- The steps ---- */

typedef void step_function(trial *self, const step *next, trial_queue *queue);

step_function step_copy, step_fill, step_file_read, step_prefetch, step_discard; /* step_transfers.c */
step_function step_image_fill;                                                   /* step_images.c */
step_function step_locate;                                                       /* step_locate.c */
step_function step_freeze;                                                       /* trial_tiers.c */
step_function step_evict, step_set_priority, step_set_limit, step_share;         /* step_paging.c */
step_function step_map, step_unmap;                                              /* step_mappings.c */
step_function step_acquire, step_end_views, step_launch;                         /* step_views.c */

/* The call of a copy that has an image at either end. */
mqy_result call_image_copy(trial *self, const step *next, mqy_queue *queue, uint8_t *host_to);

#endif
