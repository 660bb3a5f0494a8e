#include "pool/host_memory.h"

#include "base/log.h"

#include <sys/mman.h>

#define HUGE_PAGE (2 * MIB)

static mqy_result no_room_to_pin(uint64_t size)
{
    return FAIL(MQY_ERROR_OUT_OF_MEMORY, "out of host memory for %" PRIu64 " pinned bytes", size);
}

/* Our own pages, which a driver's reset cannot unmap. Huge pages take half the time to pin. */
mqy_result host_pages_map(uint64_t size, const numa_node *node, char **pages)
{
    char *mapped = mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return no_room_to_pin(size);
    uint64_t skipped = round_up((uintptr_t)mapped, HUGE_PAGE) - (uintptr_t)mapped;
    *pages = mapped + skipped;
    if (skipped > 0)
        munmap(mapped, skipped);
    munmap(*pages + size, HUGE_PAGE - skipped);
    madvise(*pages, size, MADV_HUGEPAGE);
    madvise(*pages, size, MADV_DONTFORK); /* copy-on-write would part them from what the device sees */
    numa_prefer(node, *pages, size);
    /* Faulted in here, and not under the driver's lock. */
    for (uint64_t offset = 0; offset < size; offset += 4 * KIB)
        (*pages)[offset] = 0;
    return MQY_OK;
}

static bool is_pinned_already(mqy_port *port, const char *address, uint64_t size)
{
    mqy_pointer_traits traits = {.struct_size = sizeof traits};
    return PORT_CALL(identify, port, address, &traits) == MQY_OK && traits.kind == MQY_POINTER_PINNED &&
           address + size <= (const char *)traits.start + traits.size;
}

/* Memory that stays unpinned is staged, so a refusal only makes it slower. */
static void pin_for_each_port(const pool *self, host_slab *slab, uint64_t size)
{
    for (unsigned i = 0; i < self->port_count; i++) {
        bool pinned =
            self->ports[i] == slab->allocator || is_pinned_already(self->ports[i], slab->address, size);
        if (!pinned && PORT_CALL(pin, self->ports[i], slab->address, size, &slab->pins[i]) != MQY_OK) {
            log_line(MQY_LOG_INFO, "%" PRIu64 " bytes stay unpinned: %s", size, mqy_last_error());
            slab->pins[i] = NULL;
        }
        if (pinned || slab->pins[i])
            slab->pinned_for |= UINT32_C(1) << i;
    }
}

static void unpin_and_forget(const pool *self, void *memory)
{
    host_slab *slab = memory;
    void *allocators_pin = NULL;
    for (unsigned i = 0; i < self->port_count; i++) {
        if (self->ports[i] == slab->allocator)
            allocators_pin = slab->pins[i];
        else if (slab->pins[i])
            (void)PORT_CALL(unpin, self->ports[i], slab->address, slab->pins[i]);
    }
    if (slab->allocator)
        (void)PORT_CALL(deallocate_pinned, slab->allocator, slab->address, allocators_pin);
    if (slab->is_from_malloc)
        free(slab->address);
    free(slab);
}

/* Some drivers pin only their own memory, while the others may still be able to pin that. */
static bool allocate_from_a_driver(const pool *self, uint64_t size, host_slab *slab)
{
    for (unsigned i = 0; i < self->port_count && !slab->allocator; i++) {
        if (PORT_CALL(allocate_pinned, self->ports[i], size, (void **)&slab->address, &slab->pins[i]) ==
            MQY_OK)
            slab->allocator = self->ports[i];
        else
            slab->pins[i] = NULL;
    }
    return slab->allocator != NULL;
}

static mqy_result allocate_pinned(pool *self, uint64_t size, void **memory)
{
    host_slab *slab = calloc(1, sizeof *slab);
    if (!slab)
        return FAIL_NO_MEMORY("pinned memory");
    mqy_result result =
        allocate_from_a_driver(self, size, slab) ? MQY_OK : host_pages_map(size, self->node, &slab->address);
    if (result != MQY_OK) {
        free(slab);
        return result;
    }
    pin_for_each_port(self, slab, size);
    *memory = slab;
    return MQY_OK;
}

static void deallocate_pinned(pool *self, void *memory, uint64_t size)
{
    const host_slab *slab = memory;
    char *our_pages = slab->allocator ? NULL : slab->address;
    unpin_and_forget(self, memory);
    if (our_pages)
        munmap(our_pages, size);
}

static mqy_result allocate_system(pool *self, uint64_t size, void **memory)
{
    (void)self;
    host_slab *slab = calloc(1, sizeof *slab);
    if (slab)
        slab->address = aligned_alloc(HUGE_PAGE, size);
    if (!slab || !slab->address) {
        free(slab);
        return FAIL(MQY_ERROR_OUT_OF_MEMORY, "out of host memory for %" PRIu64 " bytes", size);
    }
    madvise(slab->address, size, MADV_HUGEPAGE); /* faults on small pages would take longer than the link */
    slab->is_from_malloc = true;
    *memory = slab;
    return MQY_OK;
}

static void deallocate_system(pool *self, void *memory, uint64_t size)
{
    (void)size;
    unpin_and_forget(self, memory);
}

const pool_source pinned_memory = {allocate_pinned, deallocate_pinned, unpin_and_forget, true};
const pool_source system_memory = {allocate_system, deallocate_system, unpin_and_forget, true};

mqy_result host_memory_borrow(pool *self, void *address, uint64_t size, pool_block **block)
{
    host_slab *slab = calloc(1, sizeof *slab);
    if (!slab)
        return FAIL_NO_MEMORY("a block");
    slab->address = address;
    mqy_result result = pool_adopt(self, (mqy_location){slab, 0}, size, RELEASE_UNIMPORT, block);
    if (result == MQY_OK)
        pin_for_each_port(self, slab, size);
    else
        free(slab);
    return result;
}

void host_memory_take_over(pool_block *block)
{
    ((host_slab *)block->location.memory)->is_from_malloc = true;
}
