/* Physical memory, and the reservations that it is mapped in. A reservation is one allocation of the
 * engine's, with no device, whose bytes are inaccessible where no page is mapped. */
#ifndef MEMQUAY_DRIVERS_LEVEL_ZERO_PAGES_H
#define MEMQUAY_DRIVERS_LEVEL_ZERO_PAGES_H

#include "level_zero/lists.h"

#include <sys/types.h>

typedef struct page {
    context *owner;
    device *holder;
    allocation
        *memory; /* its bytes, which are a shared mapping, and its charge. No program knows the address */
    bool is_exportable, is_imported;
    int descriptor; /* or -1 */
    ino_t inode;    /* of that */
    struct page *next_shared;

    uintptr_t address; /* where it is mapped, or zero */
    unsigned char *mapped_bytes;
    bool is_read_only, is_resident;
    uint64_t first_listed,
        last_listed; /* the numbers of the submissions from its first map to its last eviction */
} page;

static inline bool is_reservation(const allocation *memory)
{
    return memory && memory->kind == MEMORY_DEVICE && !memory->device;
}

page *page_of(ze_physical_mem_handle_t handle) __attribute__((returns_nonnull));
/* The one that is mapped there, or NULL. */
page *page_at(uintptr_t address);
/* Whether Intel's driver takes it as the size of a page or a mapping. */
bool is_page_size(uint64_t size);
uint64_t page_unit_for(uint64_t size);
/* Shows the page's bytes where it is mapped. */
void page_show(const page *self);

/* Each row that lies in a reservation must be on pages that the device can use. */
void check_pages(const device *user, const operand *reached);
void check_pages_are_writable(const operand *to);

/* For an end of a copy or a fill. Intel's driver then goes through the reservation's pages without a lock.
 * This drops ours for a moment, to let a map or an unmap show itself. */
void walk_reservation(const void *pointer);

/* zeContextEvictMemory, which is there only for pages. */
ze_result_t evict_page(ze_context_handle_t owner, ze_device_handle_t user, void *pointer, size_t size);

/* zePhysicalMemGetProperties by that name, which older loaders lack; or NULL. */
void *export_function(const char *name);

#endif
