/* The host adapter: devices that are ordinary memory, with asynchronous streams. */
#ifndef MEMQUAY_ADAPTERS_HOST_HOST_H
#define MEMQUAY_ADAPTERS_HOST_HOST_H

#include "base/support.h"

#include <memquay/adapter.h>

/* Its attach function, which the test adapters build on. */
mqy_result host_attach(mqy_adapter_table *table, const mqy_services *offered);

typedef struct rect_copy {
    char *to;
    const char *from;
    mqy_pitches to_pitches, from_pitches;
    mqy_extent extent;
} rect_copy;

/* Shared by its parts. */
mqy_result host_push_rect(mqy_port *port, void *stream, rect_copy rect);
/* These two count it against the devices' memory. */
mqy_result host_take_memory(const mqy_port *port, uint64_t size, size_t alignment, void **address);
void host_free_memory(void *address, uint64_t size);
mqy_result host_no_memory(const char *what);
char *host_address(mqy_location location);
void host_attach_images(mqy_adapter_table *table);
void host_attach_streams(mqy_adapter_table *table);
void host_attach_transfers(mqy_adapter_table *table, bool has_peers);

#endif
