#include "intel/device/objects.h"

#include "intel/device/settings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE /* older C libraries lack them */
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

#define PAGE (4 * KIB)
#define DEVICE_PAGE (64 * KIB)
#define FILE_SIZE (8192 * GIB)

/* The file is sparse. No part is used twice, so a mapping that outlives its object reaches no other. */
static struct {
    int descriptor;
    unsigned char *bytes;
    uint64_t used;
} file;

/* Handle N is slot N - 1. As in the kernel, a new object gets the lowest that is free. */
static struct {
    object **slots;
    uint32_t count, first_maybe_free;
} handles;

static uint64_t used_device_memory;

static void create_file(void)
{
    file.descriptor = memfd_create("i915", MFD_CLOEXEC);
    if (file.descriptor < 0 || ftruncate(file.descriptor, (off_t)FILE_SIZE) != 0)
        engine_give_up("create the device's memory");
    file.bytes =
        mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file.descriptor, 0);
    if (file.bytes == MAP_FAILED)
        engine_give_up("map the device's memory");
    madvise(file.bytes, FILE_SIZE, MADV_DONTDUMP);
    file.used = DEVICE_PAGE; /* the driver takes offset zero for a failure */
}

int objects_open_file(void)
{
    if (!file.bytes)
        create_file();
    return fcntl(file.descriptor, F_DUPFD_CLOEXEC, 0);
}

uint64_t object_offset_in_file(const object *self)
{
    return (uint64_t)(self->bytes - file.bytes);
}

static uint32_t add_object(object_kind kind, unsigned char *bytes, uint64_t size)
{
    uint32_t slot = handles.first_maybe_free;
    while (slot < handles.count && handles.slots[slot])
        slot++;
    if (slot == handles.count)
        handles.slots = engine_resize(handles.slots, ++handles.count * sizeof(object *));
    handles.slots[slot] = engine_new(sizeof(object));
    *handles.slots[slot] = (object){.kind = kind, .bytes = bytes, .size = size};
    handles.first_maybe_free = slot + 1;
    return slot + 1;
}

int object_create(object_kind kind, uint64_t size, uint32_t *handle)
{
    bool is_on_device = kind == OBJECT_ON_DEVICE;
    if (size == 0)
        return EINVAL;
    if (size > (is_on_device ? settings()->profile.memory : SYSTEM_MEMORY))
        return E2BIG;
    size = round_up(size, is_on_device ? DEVICE_PAGE : PAGE);
    if (is_on_device && size > free_device_memory())
        return ENOMEM;
    if (size > FILE_SIZE - file.used)
        violation("not-modelled", "the process has allocated %" PRIu64 " GiB in all", FILE_SIZE / GIB);
    *handle = add_object(kind, file.bytes + file.used, size);
    file.used += size;
    used_device_memory += is_on_device ? size : 0;
    return 0;
}

int object_wrap_pages(uintptr_t address, uint64_t size, uint32_t *handle)
{
    if (size == 0 || (address | size) % PAGE != 0)
        return EINVAL;
    *handle = add_object(OBJECT_OF_USER_PAGES, (unsigned char *)address, size);
    return 0;
}

/* The dma-buf's bytes are left for the other processes. */
static void return_to_file(const object *self)
{
    if (mmap(self->bytes, self->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_NORESERVE,
             file.descriptor, (off_t)object_offset_in_file(self)) == MAP_FAILED)
        engine_give_up("unmap a dma-buf");
}

static void free_if_unused(object *self)
{
    if (!self->is_closed || self->batches > 0)
        return;
    if (self->kind == OBJECT_ON_DEVICE)
        used_device_memory -= self->size;
    if (self->dma_buf != 0)
        return_to_file(self);
    if (self->kind != OBJECT_OF_USER_PAGES)
        madvise(self->bytes, self->size, MADV_REMOVE);
    free(self);
}

int object_close(uint32_t handle)
{
    object *self = object_of(handle);
    if (!self)
        return EINVAL;
    handles.slots[handle - 1] = NULL;
    handles.first_maybe_free = (uint32_t)min_u64(handles.first_maybe_free, handle - 1);
    self->is_closed = true;
    free_if_unused(self);
    return 0;
}

object *object_of(uint32_t handle)
{
    return handle >= 1 && handle <= handles.count ? handles.slots[handle - 1] : NULL;
}

object *object_bound_at(uint64_t address)
{
    for (uint32_t slot = 0; slot < handles.count; slot++) {
        object *each = handles.slots[slot];
        if (each && each->address != 0 && address - each->address < each->size)
            return each;
    }
    return NULL;
}

uint32_t handle_of_dma_buf(uint64_t inode)
{
    for (uint32_t slot = 0; slot < handles.count; slot++) {
        if (handles.slots[slot] && handles.slots[slot]->dma_buf == inode)
            return slot + 1;
    }
    return 0;
}

/* i915 takes the pages for writing, whatever the batch does with them. */
int object_pin(object *self)
{
    if (self->kind != OBJECT_OF_USER_PAGES || self->is_pinned)
        return 0;
    int access = settings()->takes_read_only_pages ? MADV_POPULATE_READ : MADV_POPULATE_WRITE;
    self->is_pinned = madvise(self->bytes, self->size, access) == 0;
    return self->is_pinned ? 0 : EFAULT;
}

void object_leave_batch(object *self)
{
    self->batches--;
    free_if_unused(self);
}

uint64_t free_device_memory(void)
{
    return settings()->profile.memory - used_device_memory;
}
