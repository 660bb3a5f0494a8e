/* What the tests of pools and stagers share. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_POOLS_SUPPORT_H
#define MEMQUAY_CONFORMANCE_SUITE_POOLS_SUPPORT_H

#include "suite/support/fixture.h"

#include <pthread.h>

/* Of the device under test. */
mqy_pool_info pool_info(mqy_context *context, mqy_pointer_kind kind);
/* For what another thread gives back: waits a while for the pool to hold no more than that. */
void assert_pool_falls_to(mqy_context *context, mqy_pointer_kind kind, uint64_t held_bytes);
bool device_has_addresses(void);

enum {
    MOST_LOANS = 16
};

/* A framework's allocator with a budget, on any adapter: its memory is that of another context's buffers. */
typedef struct framework {
    mqy_context *context; /* the one that draws on it; it has only the device under test */
    mqy_queue *queue, *second_queue;
    mqy_context *donor;
    mqy_queue *donor_queue;
    pthread_mutex_t lock; /* guards the rest */
    uint64_t budget, lent_bytes;
    unsigned refusals;
    bool trims_when_full; /* as its own hook would */
    unsigned return_delay_us;
    mqy_view *loans[MOST_LOANS];
} framework;

framework *framework_open(uint64_t budget);
/* Asserts that all of its memory comes back. */
void framework_close(framework *self);
uint64_t framework_lent_bytes(framework *self);

/* A way to stop a queue, until the next go. */
typedef struct stall_method {
    void (*stop)(mqy_context *context, mqy_queue *queue);
    void (*go)(void);
    bool is_native;    /* else the commands behind it are held in software */
    bool stops_engine; /* with every queue that uses it */
} stall_method;

/* The tests of pools and stagers that stop a queue. Returns how many failed. */
int run_with_stalls(const stall_method *method);

#endif
