/* A context of its own, with one queue, and one buffer of known bytes. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_GUEST_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_GUEST_H

#include "trials.h"

/* Start it zeroed. */
typedef struct guest {
    mqy_device *device;
    mqy_context *context;
    mqy_queue *queue, *stream_owner;
    mqy_buffer *buffer; /* or NULL */
} guest;

/* Close it whatever the result. It may be opened again, which closes it first. limit may be 0. */
mqy_result guest_open(guest *self, const bench *host, uint64_t limit);
void guest_close(guest *self);

mqy_result guest_create_buffer(guest *self, uint64_t size, uint32_t flags);
/* Both wait. The bytes follow from their offsets, so another process can check them. */
mqy_result guest_fill(const guest *self);
mqy_result guest_check(const guest *self);

/* What its pool holds from the driver. */
mqy_result guest_held_bytes(const guest *self, uint64_t *bytes);

#endif
