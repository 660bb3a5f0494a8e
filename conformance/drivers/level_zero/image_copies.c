/* Copies between images, and between an image and packed memory. */
#include "level_zero/faults.h"
#include "level_zero/images.h"

static void check_span(const char *axis, uint64_t origin, uint64_t size, uint64_t limit)
{
    if (size == 0 || origin + size > limit)
        violation("image-region", "%" PRIu64 " pixels from %s = %" PRIu64 ", where the image has %" PRIu64,
                  size, axis, origin, limit);
}

static operand pixels_in(const image *self, const ze_image_region_t *region)
{
    if (!region)
        violation("image-region", "a copy has no region, and Intel's driver may then miss an array's layers");
    check_span("x", region->originX, region->width, self->width);
    check_span("y", region->originY, region->height, self->height);
    check_span("z", region->originZ, region->depth, self->depth);
    uint64_t row = self->width * self->pixel_size;
    uint64_t slice = row * self->height;
    uint64_t offset = region->originX * self->pixel_size + region->originY * row + region->originZ * slice;
    return operand_resolve((void *)self->pixels->address,
                           (extent){self->pixels->address + offset, region->width * self->pixel_size,
                                    region->height, region->depth, row, slice});
}

static void check_kernel_pointer(const operand *end, uint64_t pixel_size)
{
    check_32_bit_offset(end);
    if (the_driver.release >= RELEASE_26_01 && pixel_size == 16 && end->area.address % 16 == 0 &&
        end->memory && end->area.address != end->memory->address)
        violation("image-pointer", "pixels of 16 bytes at %#" PRIxPTR " do not start their allocation",
                  end->area.address);
}

/* The memory end of a copy of those pixels. */
static operand memory_for(const command_list *list, const void *pointer, const image *self, extent pixels)
{
    extent packed = {(uintptr_t)pointer, pixels.width, pixels.height,
                     pixels.depth,       pixels.width, pixels.width * pixels.height};
    operand reached = reach_memory(list->owner, list->device, pointer, packed);
    check_transfer_end(list, &reached);
    if (list->group->computes)
        check_kernel_pointer(&reached, self->pixel_size);
    if (!list->group->computes && (uintptr_t)pointer % self->pixel_size != 0)
        violation("alignment", "on a copy engine, %p is not aligned to its pixels of %" PRIu64 " bytes",
                  pointer, self->pixel_size);
    return reached;
}

/* Intel's driver accepts all of these. With memory at one end, both arguments are the one image. */
static void check_engine(const command_list *list, const image *to, const image *from)
{
    if (list->group->computes)
        return;
    if (the_driver.release < RELEASE_25_40)
        violation("image-engine", "this release drops an image copy's waits and offset on a copy engine");
    if (to->type == ZE_IMAGE_TYPE_3D || from->type == ZE_IMAGE_TYPE_3D)
        violation("image-engine", "a copy engine is given a 3D image");
    if ((to->type == ZE_IMAGE_TYPE_1DARRAY) != (from->type == ZE_IMAGE_TYPE_1DARRAY))
        violation("image-engine", "a copy engine is given a 1D array and an image of another type");
    if (to->has_zero_side || from->has_zero_side)
        violation("image-zero", "a copy engine is given an image that was made with a height or depth of 0");
}

static void run_copy(operation *work)
{
    operand_copy(&work->to, &work->from);
}

static ze_result_t append(command_list *list, operand to, operand from, command_events events)
{
    check_copy_source(&from);
    command *copy = engine_new(sizeof *copy);
    copy->work.run = run_copy;
    copy->work.name = "image";
    copy->work.to = to;
    copy->work.from = from;
    return list_append(list, copy, events);
}

static ze_result_t append_from_memory(ze_command_list_handle_t handle, ze_image_handle_t to_handle,
                                      const void *from, const ze_image_region_t *region,
                                      ze_event_handle_t signal, uint32_t wait_count, ze_event_handle_t *waits)
{
    LOCK_ENGINE_UNTIL_RETURN();
    command_list *list = list_claim(handle);
    const image *to = reach_image(list->owner, list->device, to_handle);
    check_engine(list, to, to);
    operand pixels = pixels_in(to, region);
    return append(list, pixels, memory_for(list, from, to, pixels.area),
                  (command_events){signal, wait_count, waits});
}

static ze_result_t append_to_memory(ze_command_list_handle_t handle, void *to, ze_image_handle_t from_handle,
                                    const ze_image_region_t *region, ze_event_handle_t signal,
                                    uint32_t wait_count, ze_event_handle_t *waits)
{
    LOCK_ENGINE_UNTIL_RETURN();
    command_list *list = list_claim(handle);
    const image *from = reach_image(list->owner, list->device, from_handle);
    check_engine(list, from, from);
    operand pixels = pixels_in(from, region);
    return append(list, memory_for(list, to, from, pixels.area), pixels,
                  (command_events){signal, wait_count, waits});
}

static ze_result_t append_region(ze_command_list_handle_t handle, ze_image_handle_t to_handle,
                                 ze_image_handle_t from_handle, const ze_image_region_t *to_region,
                                 const ze_image_region_t *from_region, ze_event_handle_t signal,
                                 uint32_t wait_count, ze_event_handle_t *waits)
{
    LOCK_ENGINE_UNTIL_RETURN();
    command_list *list = list_claim(handle);
    const image *to = reach_image(list->owner, list->device, to_handle);
    const image *from = reach_image(list->owner, list->device, from_handle);
    check_engine(list, to, from);
    if (to->format.layout != from->format.layout || to->format.type != from->format.type)
        violation("image-format", "the source and the destination differ in format");
    operand written = pixels_in(to, to_region);
    operand read = pixels_in(from, from_region);
    if (written.area.width != read.area.width || written.area.height != read.area.height ||
        written.area.depth != read.area.depth)
        violation("image-region", "the source and the destination differ in width, height or depth");
    return append(list, written, read, (command_events){signal, wait_count, waits});
}

void enter_image_copy_functions(ze_command_list_dditable_t *table)
{
    table->pfnAppendImageCopyFromMemory = append_from_memory;
    table->pfnAppendImageCopyToMemory = append_to_memory;
    table->pfnAppendImageCopyRegion = append_region;
}
