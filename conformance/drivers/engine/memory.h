/* The registry of the memory that a driver has allocated or imported. */
#ifndef MEMQUAY_DRIVERS_ENGINE_MEMORY_H
#define MEMQUAY_DRIVERS_ENGINE_MEMORY_H

#include "engine/engine.h"

typedef enum memory_kind {
    MEMORY_NONE,
    MEMORY_DEVICE,
    MEMORY_PEER, /* device memory, as another device sees it */
    MEMORY_HOST,
    MEMORY_SHARED,
    MEMORY_IMPORTED,
    MEMORY_PAGEABLE
} memory_kind;

typedef struct memory_budget {
    uint64_t size, used;
    struct memory_budget *whole; /* one that this is a part of, or NULL */
} memory_budget;

typedef struct allocation {
    uintptr_t address; /* as the program knows it. For device memory, the host faults there */
    uint64_t size;
    unsigned char *bytes;
    memory_kind kind;
    uint64_t id;
    size_t users;                   /* pending operations */
    void *context, *device;         /* the driver's to set */
    bool is_read_only, is_resident; /* likewise */

    /* The engine's own. */
    memory_budget *budget;
    uintptr_t claimed_begin, claimed_end; /* with the padding and a guard page */
} allocation;

/* The alignment is zero or a power of two. NULL when the budget or the machine has too little. */
allocation *memory_allocate(memory_kind kind, uint64_t size, uint64_t alignment, memory_budget *budget);

/* For one that was allocated without a budget. It is charged once. False when the budget has too little. */
bool memory_charge(allocation *memory, memory_budget *budget);

/* NULL if a byte of the range is unmapped, or is already known. */
allocation *memory_import(void *pointer, uint64_t size);

/* Frees an allocation, or forgets an import. A violation while pending work uses it. */
void memory_release(allocation *memory);

/* The allocation or import that holds the byte, or NULL. */
allocation *memory_at(uintptr_t address);

/* Any one that has a byte, padding or a guard page in the range, or NULL. */
allocation *memory_near(uintptr_t address, uint64_t size);

bool memory_is_mapped(uintptr_t address, uint64_t size);
/* Whether the host may only read the byte. Before Linux 5.14 it cannot tell, and says no. */
bool memory_is_write_protected(uintptr_t address);

/* Needs no lock. */
const char *memory_kind_name(memory_kind kind);

#endif
