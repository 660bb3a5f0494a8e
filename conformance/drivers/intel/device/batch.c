#include "intel/device/batch.h"

#include <stdlib.h>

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

operand batch_reach(const batch *self, extent area, const char *user)
{
    unsigned char *bytes = batch_find(self, area.address, extent_span(&area));
    if (!bytes)
        violation("gpu-fault",
                  "%s uses %" PRIu64 " bytes at %#" PRIxPTR ", which no object of its batch holds", user,
                  extent_span(&area), area.address);
    return (operand){.area = area, .bytes = bytes};
}
