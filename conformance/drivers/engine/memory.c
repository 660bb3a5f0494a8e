#include "engine/memory.h"

#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#define GARBAGE_SIZE MIB /* beyond it, fresh pages stay untouched and cost nothing */
#define GARBAGE_BYTE 0xDB
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

static void *registry; /* a tsearch tree of allocations, whose claimed ranges are disjoint */
static uint64_t last_id;

static uint64_t page_size(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

/* Ranges that overlap are equal. */
static int compare_claims(const void *first, const void *second)
{
    const allocation *a = first;
    const allocation *b = second;
    return (a->claimed_begin >= b->claimed_end) - (a->claimed_end <= b->claimed_begin);
}

static allocation *enter(allocation described)
{
    allocation *memory = engine_new(sizeof *memory);
    *memory = described;
    memory->id = ++last_id;
    allocation **entry = tsearch(memory, &registry, compare_claims);
    if (!entry)
        engine_give_up("register memory");
    if (*entry != memory)
        violation("unmapped-memory", "%s memory at %#" PRIxPTR " was unmapped before it was released",
                  memory_kind_name((*entry)->kind), (*entry)->address);
    return memory;
}

static bool can_afford(const memory_budget *budget, uint64_t size)
{
    return !budget || (size <= budget->size - budget->used && can_afford(budget->whole, size));
}

static void spend(memory_budget *budget, uint64_t size)
{
    for (; budget; budget = budget->whole)
        budget->used += size;
}

bool memory_charge(allocation *memory, memory_budget *budget)
{
    if (!memory->budget && can_afford(budget, memory->size)) {
        memory->budget = budget;
        spend(budget, memory->size);
    }
    return memory->budget != NULL;
}

/* At the address, if there is one. NULL on failure. */
static void *map_lazily(uintptr_t address, uint64_t size, int protection)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED : 0);
    void *mapped = mmap((void *)address, size, protection, flags, -1, 0);
    return mapped == MAP_FAILED ? NULL : mapped;
}

allocation *memory_allocate(memory_kind kind, uint64_t size, uint64_t alignment, memory_budget *budget)
{
    if (!can_afford(budget, size))
        return NULL;
    alignment = max_u64(alignment, page_size());
    uint64_t claimed_size = round_up(size, page_size()) + alignment;
    void *claimed = map_lazily(0, claimed_size, PROT_NONE);
    if (!claimed)
        return NULL;
    uintptr_t address = round_up((uintptr_t)claimed, alignment);
    unsigned char *bytes = map_lazily(kind == MEMORY_DEVICE ? 0 : address, size, PROT_READ | PROT_WRITE);
    if (!bytes) {
        munmap(claimed, claimed_size);
        return NULL;
    }
    madvise(bytes, size, MADV_HUGEPAGE); /* page faults are most of the cost of a large copy */
    memset(bytes, GARBAGE_BYTE, min_u64(size, GARBAGE_SIZE));
    spend(budget, size);
    return enter((allocation){.address = address,
                              .size = size,
                              .bytes = bytes,
                              .kind = kind,
                              .budget = budget,
                              .claimed_begin = (uintptr_t)claimed,
                              .claimed_end = (uintptr_t)claimed + claimed_size});
}

/* A real pin keeps a file's pages when the file is cut short. Only a copy can do that here, which serves
 * where the program cannot write them. NULL if a page cannot be had. */
static void *keep_pages(void *pointer, uint64_t size)
{
    const char *by_address = getenv("MEMQUAY_DRIVER_PINS_BY_ADDRESS");
    if ((by_address && strcmp(by_address, "1") == 0) || !memory_is_write_protected((uintptr_t)pointer))
        return pointer;
    void *copy = map_lazily(0, size, PROT_READ | PROT_WRITE);
    struct iovec to = {copy, size};
    struct iovec from = {pointer, size};
    if (!copy || process_vm_readv(getpid(), &to, 1, &from, 1, 0) == (ssize_t)size)
        return copy;
    munmap(copy, size);
    return NULL;
}

allocation *memory_import(void *pointer, uint64_t size)
{
    uintptr_t address = (uintptr_t)pointer;
    if (size == 0 || !memory_is_mapped(address, size) || memory_near(address, size))
        return NULL;
    void *bytes = keep_pages(pointer, size);
    if (!bytes)
        return NULL;
    return enter((allocation){.address = address,
                              .size = size,
                              .bytes = bytes,
                              .kind = MEMORY_IMPORTED,
                              .claimed_begin = address,
                              .claimed_end = address + size});
}

void memory_release(allocation *memory)
{
    if (memory->users > 0)
        violation("memory-in-use", "%s memory at %#" PRIxPTR " is released with %zu uses pending",
                  memory_kind_name(memory->kind), memory->address, memory->users);
    tdelete(memory, &registry, compare_claims);
    for (memory_budget *charged = memory->budget; charged; charged = charged->whole)
        charged->used -= memory->size;
    if ((uintptr_t)memory->bytes != memory->address)
        munmap(memory->bytes, memory->size);
    if (memory->kind != MEMORY_IMPORTED)
        munmap((void *)memory->claimed_begin, memory->claimed_end - memory->claimed_begin);
    free(memory);
}

allocation *memory_near(uintptr_t address, uint64_t size)
{
    allocation key = {.claimed_begin = address,
                      .claimed_end = address + min_u64(size, UINTPTR_MAX - address)};
    allocation **entry = tfind(&key, &registry, compare_claims);
    return entry ? *entry : NULL;
}

allocation *memory_at(uintptr_t address)
{
    allocation *memory = memory_near(address, 1);
    return memory && address - memory->address < memory->size ? memory : NULL;
}

bool memory_is_mapped(uintptr_t address, uint64_t size)
{
    uint64_t lead = address % page_size();
    /* With MS_ASYNC, Linux only checks the range. */
    return size < INTPTR_MAX && msync((void *)(address - lead), size + lead, MS_ASYNC) == 0;
}

bool memory_is_write_protected(uintptr_t address)
{
    void *page = (void *)(address - address % page_size());
    return madvise(page, 1, MADV_POPULATE_WRITE) != 0 && madvise(page, 1, MADV_POPULATE_READ) == 0;
}

const char *memory_kind_name(memory_kind kind)
{
    static const char *const names[] = {
        [MEMORY_NONE] = "none",         [MEMORY_DEVICE] = "device", [MEMORY_PEER] = "peer",
        [MEMORY_HOST] = "host",         [MEMORY_SHARED] = "shared", [MEMORY_IMPORTED] = "imported",
        [MEMORY_PAGEABLE] = "pageable",
    };
    return names[kind];
}
