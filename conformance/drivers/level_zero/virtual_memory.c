/* Reservations, and mapping pages in them. */
#include "level_zero/pages.h"

#include <sched.h>
#include <search.h>
#include <sys/mman.h>

enum {
    WALKS_PER_YIELD = 16
};

typedef struct walker {
    const allocation *reservation;
    struct walker *next;
} walker;

static void *mapped_pages; /* a tsearch tree */
static walker *walkers;

/* Ranges that overlap are equal. */
static int compare_ranges(const void *first, const void *second)
{
    const page *a = first;
    const page *b = second;
    return (a->address >= b->address + b->memory->size) - (a->address + a->memory->size <= b->address);
}

static page *page_within(uintptr_t address, uint64_t size)
{
    page key = {.address = address, .memory = &(allocation){.size = size}};
    page **found = tfind(&key, &mapped_pages, compare_ranges);
    return found ? *found : NULL;
}

page *page_at(uintptr_t address)
{
    return page_within(address, 1);
}

static void hide(unsigned char *bytes, uint64_t size)
{
    if (mmap(bytes, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) ==
        MAP_FAILED)
        engine_give_up("hide a reservation's bytes");
}

/* An old size of zero makes a second mapping. */
void page_show(const page *self)
{
    if (mremap(self->memory->bytes, 0, self->memory->size, MREMAP_MAYMOVE | MREMAP_FIXED,
               self->mapped_bytes) == MAP_FAILED)
        engine_give_up("map a page");
}

/* Calls the check for the pages under the rows, all of which must be there. */
static void visit_pages(const operand *reached, void (*check)(const page *, const device *),
                        const device *user)
{
    const extent *area = &reached->area;
    const page *last = NULL;
    for (uint64_t row = 0; is_reservation(reached->memory) && row < extent_rows(area); row++) {
        uintptr_t start = area->address + extent_row_offset(area, row);
        for (uintptr_t at = start; at < start + area->width; at = last->address + last->memory->size) {
            if (last && at - last->address < last->memory->size)
                continue;
            last = page_at(at);
            if (!last || !last->is_resident)
                violation("unmapped-memory", "no resident page is mapped at %#" PRIxPTR, at);
            check(last, user);
        }
    }
}

static void check_usable(const page *found, const device *user)
{
    if (found->holder->root != user->root)
        violation("page-peer", "device %s uses a page of device %s", user->name, found->holder->name);
}

static void check_writable(const page *found, const device *user)
{
    (void)user;
    if (found->is_read_only)
        violation("read-only", "the page at %#" PRIxPTR " is mapped for reading", found->address);
}

void check_pages(const device *user, const operand *reached)
{
    visit_pages(reached, check_usable, user);
}

void check_pages_are_writable(const operand *to)
{
    visit_pages(to, check_writable, NULL);
}

void walk_reservation(const void *pointer)
{
    walker self = {memory_at((uintptr_t)pointer), walkers};
    if (!is_reservation(self.reservation))
        return;
    walkers = &self;
    bool yields = engine_random(WALKS_PER_YIELD) == 0;
    engine_unlock();
    if (yields)
        sched_yield();
    engine_lock();
    walker **link = &walkers;
    while (*link != &self)
        link = &(*link)->next;
    *link = self.next;
}

static ze_result_t query_page_size(ze_context_handle_t owner, ze_device_handle_t holder, size_t size,
                                   size_t *page_size)
{
    LOCK_ENGINE_UNTIL_RETURN();
    context_of(owner);
    device_of(holder);
    if (the_driver.release < RELEASE_25_22)
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    *page_size = page_unit_for(size);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t reserve(ze_context_handle_t handle, const void *hint, size_t size, void **pointer)
{
    (void)hint;
    LOCK_ENGINE_UNTIL_RETURN();
    context *owner = context_of(handle);
    if (the_driver.release < RELEASE_25_22)
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    if (!is_page_size(size))
        return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
    allocation *memory = memory_allocate(MEMORY_DEVICE, size, 2 * MIB, NULL);
    if (!memory)
        return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
    hide(memory->bytes, size);
    memory->context = owner;
    owner->reservations++;
    *pointer = (void *)memory->address;
    return ZE_RESULT_SUCCESS;
}

static allocation *reservation_holding(ze_context_handle_t owner, const void *pointer, uint64_t size)
{
    allocation *memory = memory_at((uintptr_t)pointer);
    if (!is_reservation(memory) || size > memory->address + memory->size - (uintptr_t)pointer)
        violation("page-range", "no reservation holds the %" PRIu64 " bytes at %p", size, pointer);
    check_same_context(context_of(owner), memory->context, "reservation");
    for (const walker *each = walkers; each; each = each->next) {
        if (each->reservation == memory)
            violation("page-threads", "the pages at %p change while another thread appends a copy or a fill",
                      pointer);
    }
    return memory;
}

static ze_result_t free_reservation(ze_context_handle_t owner, const void *pointer, size_t size)
{
    LOCK_ENGINE_UNTIL_RETURN();
    allocation *memory = reservation_holding(owner, pointer, size);
    if (size != memory->size)
        violation("bad-free", "the %zu bytes at %p are only a part of their reservation", size, pointer);
    if (page_within(memory->address, size))
        violation("page-mapped", "the reservation at %p is freed while a page is mapped there", pointer);
    memory_release(memory);
    context_of(owner)->reservations--;
    return ZE_RESULT_SUCCESS;
}

/* As in Intel's driver, a page that does not fit on the device is left mapped. */
static ze_result_t make_page_resident(page *self)
{
    if (!self->is_imported && kernel_binds_memory() && !memory_charge(self->memory, &self->holder->memory))
        return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    if (!self->is_imported)
        commit_memory(self->memory);
    self->is_resident = true;
    if (self->first_listed == 0)
        self->first_listed = submission_count() + 1;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t map(ze_context_handle_t owner, const void *pointer, size_t size,
                       ze_physical_mem_handle_t handle, size_t offset, ze_memory_access_attribute_t access)
{
    LOCK_ENGINE_UNTIL_RETURN();
    const allocation *room = reservation_holding(owner, pointer, size);
    page *self = page_of(handle);
    check_same_context(room->context, self->owner, "physical memory");
    if (offset != 0 || size != self->memory->size || access == ZE_MEMORY_ACCESS_ATTRIBUTE_NONE)
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    if ((uintptr_t)pointer % page_unit_for(size) != 0)
        return ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT;
    if (self->address || page_within((uintptr_t)pointer, size))
        violation("page-mapped", "the page is mapped already, or another is in the %zu bytes at %p", size,
                  pointer);
    self->address = (uintptr_t)pointer;
    self->mapped_bytes = room->bytes + (self->address - room->address);
    self->is_read_only = access == ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY;
    if (!tsearch(self, &mapped_pages, compare_ranges))
        engine_give_up("note a page");
    page_show(self);
    return make_page_resident(self);
}

static page *idle_page(ze_context_handle_t owner, const void *pointer, uint64_t size)
{
    reservation_holding(owner, pointer, size);
    page *self = page_at((uintptr_t)pointer);
    if (!self || self->address != (uintptr_t)pointer || self->memory->size != size)
        violation("page-range", "the %" PRIu64 " bytes at %p are not one mapping", size, pointer);
    if (work_is_pending_on(extent_of_range(self->address, size)))
        violation("memory-in-use", "the page at %p is taken away with work pending", pointer);
    return self;
}

ze_result_t evict_page(ze_context_handle_t owner, ze_device_handle_t user, void *pointer, size_t size)
{
    LOCK_ENGINE_UNTIL_RETURN();
    page *self = idle_page(owner, pointer, size);
    if (device_of(user) == self->holder) {
        self->is_resident = false;
        self->last_listed = submission_count();
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t unmap(ze_context_handle_t owner, const void *pointer, size_t size)
{
    LOCK_ENGINE_UNTIL_RETURN();
    page *self = idle_page(owner, pointer, size);
    if (self->is_resident)
        violation("page-resident", "the page at %p is unmapped, but would stay resident", pointer);
    hide(self->mapped_bytes, size);
    tdelete(self, &mapped_pages, compare_ranges);
    self->address = 0;
    return ZE_RESULT_SUCCESS;
}

void enter_virtual_memory_functions(ze_virtual_mem_dditable_t *table)
{
    table->pfnQueryPageSize = query_page_size;
    table->pfnReserve = reserve;
    table->pfnFree = free_reservation;
    table->pfnMap = map;
    table->pfnUnmap = unmap;
}
