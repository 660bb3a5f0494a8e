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

#define HOST_HUGE_PAGE (2 * MIB)

/* Shared by its parts. */
extern const mqy_services *host_services;
mqy_result host_push_rect(mqy_port *port, void *stream, rect_copy rect);
/* These four count it against the devices' memory. */
mqy_result host_count_memory(const mqy_port *port, uint64_t size);
void host_uncount_memory(uint64_t size);
mqy_result host_take_memory(const mqy_port *port, uint64_t size, size_t alignment, void **address);
void host_free_memory(void *address, uint64_t size);
mqy_result host_no_memory(const char *what);
char *host_address(mqy_location location);
bool host_page_is_imported(const void *page);
void host_attach_images(mqy_adapter_table *table);
void host_attach_pages(mqy_adapter_table *table);
void host_attach_streams(mqy_adapter_table *table);
void host_attach_transfers(mqy_adapter_table *table, bool has_peers);

#endif
