#include "intel/device/batch.h"

#include <stdlib.h>
#include <sys/mman.h>

static _Thread_local effect *current_effect;

static void release_effect(effect *self)
{
    if (self && --self->users == 0)
        free(self);
}

void effect_begin(effect *self)
{
    self->users = 1;
    current_effect = self;
}

void effect_end(void)
{
    release_effect(current_effect);
    current_effect = NULL;
}

static int pin_all(const struct drm_i915_gem_exec_object2 *entries, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (!(entries[i].flags & EXEC_OBJECT_PINNED))
            violation("not-modelled", "a batch leaves the address of an object to the kernel");
        object *memory = object_of(entries[i].handle);
        int error = memory ? object_pin(memory) : ENOENT;
        if (error)
            return error;
    }
    return 0;
}

/* The kernel refuses such a batch. It comes of a page that is resident but not mapped, or that has two
 * handles. */
static void check_placement(const batch *self)
{
    for (size_t i = 0; i < self->binding_count; i++) {
        const binding *each = &self->bindings[i];
        if (each->address != each->memory->address ||
            (each->address == 0 && each->memory->kind == OBJECT_ON_DEVICE))
            violation("placement", "a batch has an object at two addresses, or device memory at zero");
    }
}

int batch_create(const struct drm_i915_gem_execbuffer2 *request, batch **created)
{
    const struct drm_i915_gem_exec_object2 *entries = (void *)(uintptr_t)request->buffers_ptr;
    uint32_t count = request->buffer_count;
    int error = count > 0 ? pin_all(entries, count) : EINVAL;
    if (error)
        return error;

    batch *self = engine_new(sizeof *self + count * sizeof(binding));
    self->binding_count = count;
    for (uint32_t i = 0; i < count; i++) {
        object *memory = object_of(entries[i].handle);
        memory->address = entries[i].offset & GPU_ADDRESS_MASK;
        memory->batches++;
        self->bindings[i] = (binding){memory, memory->address};
    }
    check_placement(self);
    self->windows = engine_new(sizeof(window *));
    const binding *commands = &self->bindings[request->flags & I915_EXEC_BATCH_FIRST ? 0 : count - 1];
    self->start = commands->address + request->batch_start_offset;
    self->effect = current_effect;
    if (self->effect)
        self->effect->users++;
    *created = self;
    return 0;
}

void batch_destroy(batch *self)
{
    for (size_t i = 0; i < self->binding_count; i++)
        object_leave_batch(self->bindings[i].memory);
    for (window *next, *each = *self->windows; each; each = next) {
        next = each->next;
        munmap(each->start, each->size);
        free(each);
    }
    free(self->windows);
    release_effect(self->effect);
    free(self);
}

static unsigned char *bytes_in(const object *memory, uint64_t offset, uint64_t size)
{
    return offset < memory->size && size <= memory->size - offset ? memory->bytes + offset : NULL;
}

unsigned char *batch_find(const batch *self, uint64_t address, uint64_t size)
{
    unsigned char *found = NULL;
    for (size_t i = 0; i < self->binding_count && !found; i++)
        found = bytes_in(self->bindings[i].memory, (address & GPU_ADDRESS_MASK) - self->bindings[i].address,
                         size);
    return found;
}

unsigned char *batch_find_pages(const batch *self, uintptr_t pointer, uint64_t size)
{
    unsigned char *found = NULL;
    for (size_t i = 0; i < self->binding_count && !found; i++) {
        const object *memory = self->bindings[i].memory;
        if (memory->kind == OBJECT_OF_USER_PAGES)
            found = bytes_in(memory, pointer - (uintptr_t)memory->bytes, size);
    }
    return found;
}

static bool is_page(const binding *bound)
{
    return bound->address < HOST_ADDRESS_LIMIT &&
           (bound->memory->kind == OBJECT_ON_DEVICE || bound->memory->kind == OBJECT_IMPORTED);
}

static const binding *page_at(const batch *self, uint64_t address)
{
    for (const binding *each = self->bindings; each < self->bindings + self->binding_count; each++) {
        if (is_page(each) && address - each->address < each->memory->size)
            return each;
    }
    return NULL;
}

bool batch_has_page_at(const batch *self, uint64_t address)
{
    return page_at(self, address) != NULL;
}

static bool rows_are_on_pages(const batch *self, const extent *area)
{
    const binding *last = NULL;
    for (uint64_t row = 0; row < extent_rows(area); row++) {
        uint64_t start = area->address + extent_row_offset(area, row);
        for (uint64_t at = start; at < start + area->width; at = last->address + last->memory->size) {
            if ((!last || at - last->address >= last->memory->size) && !(last = page_at(self, at)))
                return false;
        }
    }
    return true;
}

/* The first and the last byte are on pages. Holes between them are inaccessible. */
static unsigned char *open_window(const batch *self, uint64_t address, uint64_t span)
{
    uint64_t begin = page_at(self, address)->address;
    const binding *last = page_at(self, address + span - 1);
    uint64_t size = last->address + last->memory->size - begin;
    unsigned char *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        engine_give_up("open a window");
    for (const binding *each = self->bindings; each < self->bindings + self->binding_count; each++) {
        /* An old size of zero makes a second mapping. */
        if (is_page(each) && each->address - begin < size &&
            mremap(each->memory->bytes, 0, each->memory->size, MREMAP_MAYMOVE | MREMAP_FIXED,
                   start + (each->address - begin)) == MAP_FAILED)
            engine_give_up("show a page in a window");
    }
    window *opened = engine_new(sizeof *opened);
    *opened = (window){*self->windows, start, size};
    *self->windows = opened;
    return start + (address - begin);
}

operand batch_reach(const batch *self, extent area, const char *user)
{
    uint64_t span = extent_span(&area);
    unsigned char *bytes = batch_find(self, area.address, span);
    if (!bytes && span > 0 && rows_are_on_pages(self, &area))
        bytes = open_window(self, area.address, span);
    if (!bytes)
        violation("gpu-fault",
                  "%s uses %" PRIu64 " bytes at %#" PRIxPTR ", which no object of its batch holds", user,
                  span, area.address);
    return (operand){.area = area, .bytes = bytes};
}
