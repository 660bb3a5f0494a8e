/* Pages, which are Level Zero's physical memory objects. */
#ifndef MEMQUAY_ADAPTERS_LEVEL_ZERO_PAGES_H
#define MEMQUAY_ADAPTERS_LEVEL_ZERO_PAGES_H

#include "device.h"

#include <sys/types.h>

typedef struct level_zero_page {
    const level_zero_device *device;
    ze_physical_mem_handle_t handle;
    void *address; /* where it is mapped, or NULL */
    /* Of a page that has been exported or imported; otherwise -1. The driver remembers the number, so it
     * stays open. It closes an import's with the page, and leaves an export's to us. */
    int descriptor;
    bool is_imported;
    dev_t file_system; /* these two name the descriptor's memory */
    ino_t inode;
} level_zero_page;

/* With a descriptor, it imports that, and on success takes it over. Otherwise that is -1. */
mqy_result page_make(mqy_port *port, uint64_t size, int descriptor, level_zero_page **made);
/* For a shared page, these three need the sharing lock, and the first that the page has been forgotten. */
mqy_result page_free(mqy_port *port, level_zero_page *page);
mqy_result page_map_at(level_zero_page *page, void *address, uint64_t size,
                       ze_memory_access_attribute_t access);
mqy_result page_unmap_from(mqy_port *port, level_zero_page *page, uint64_t size);

/* With the sharing lock: takes it out of the shared pages. */
void page_forget_shared(level_zero_page *page);

#endif
