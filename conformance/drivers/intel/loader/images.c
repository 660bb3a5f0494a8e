/* Images. The driver's own are tiled, so their pixels are kept here, packed, and its blits are not run. */
#include "intel/loader/loader.h"

#include <stdlib.h>

typedef struct image {
    uint64_t pixel_size;
    ze_image_region_t whole; /* the layers of an array are its last dimension */
    unsigned char *pixels;
} image;

static uint64_t pixel_size_of(ze_image_format_layout_t layout)
{
    static const uint8_t sizes[] = {
        [ZE_IMAGE_FORMAT_LAYOUT_8] = 1,           [ZE_IMAGE_FORMAT_LAYOUT_8_8] = 2,
        [ZE_IMAGE_FORMAT_LAYOUT_8_8_8_8] = 4,     [ZE_IMAGE_FORMAT_LAYOUT_16] = 2,
        [ZE_IMAGE_FORMAT_LAYOUT_16_16] = 4,       [ZE_IMAGE_FORMAT_LAYOUT_16_16_16_16] = 8,
        [ZE_IMAGE_FORMAT_LAYOUT_32] = 4,          [ZE_IMAGE_FORMAT_LAYOUT_32_32] = 8,
        [ZE_IMAGE_FORMAT_LAYOUT_32_32_32_32] = 16};
    if ((size_t)layout >= COUNT_OF(sizes))
        violation("not-modelled", "an image has layout %d", (int)layout);
    return sizes[layout];
}

static ze_image_region_t whole_of(const ze_image_desc_t *description)
{
    ze_image_region_t whole = {.width = (uint32_t)description->width, .height = 1, .depth = 1};
    if (description->type == ZE_IMAGE_TYPE_1DARRAY)
        whole.height = description->arraylevels;
    else if (description->type != ZE_IMAGE_TYPE_1D)
        whole.height = description->height;
    if (description->type == ZE_IMAGE_TYPE_2DARRAY)
        whole.depth = description->arraylevels;
    else if (description->type == ZE_IMAGE_TYPE_3D)
        whole.depth = description->depth;
    return whole;
}

static extent packed(const image *self, const ze_image_region_t *region)
{
    uint64_t row = region->width * self->pixel_size;
    return (extent){0, row, region->height, region->depth, row, row * region->height};
}

/* In these two, no region means all of the image. */
static copy_side in_memory(const void *pointer, ze_image_handle_t handle, const ze_image_region_t *region)
{
    const image *self = record_of(handle);
    copy_side side = {.area = packed(self, region ? region : &self->whole)};
    side.area.address = (uintptr_t)pointer;
    return side;
}

static copy_side in_image(ze_image_handle_t handle, const ze_image_region_t *region)
{
    const image *self = record_of(handle);
    const ze_image_region_t *part = region ? region : &self->whole;
    if ((uint64_t)part->originX + part->width > self->whole.width ||
        (uint64_t)part->originY + part->height > self->whole.height ||
        (uint64_t)part->originZ + part->depth > self->whole.depth)
        violation("image-region", "a region leaves its image");
    extent all = packed(self, &self->whole);
    copy_side side = {.area = packed(self, part)};
    side.area.row_pitch = all.row_pitch;
    side.area.slice_pitch = all.slice_pitch;
    side.bytes = self->pixels + part->originX * self->pixel_size + part->originY * all.row_pitch +
                 part->originZ * all.slice_pitch;
    return side;
}

static effect *image_copy_effect(copy_side to, copy_side from)
{
    effect *work = copy_effect(to, from);
    work->replaces_blits = true;
    return work;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ze_result_t zeImageCreate(ze_context_handle_t context, ze_device_handle_t device,
                          const ze_image_desc_t *description, ze_image_handle_t *handle)
{
    ze_result_t result = NEXT(zeImageCreate)(context, device, description, handle);
    if (result != ZE_RESULT_SUCCESS)
        return result;
    image *self = engine_new(sizeof *self);
    self->pixel_size = pixel_size_of(description->format.layout);
    self->whole = whole_of(description);
    extent all = packed(self, &self->whole);
    self->pixels = calloc(1, extent_bytes(&all)); /* a large one costs nothing until it is touched */
    if (!self->pixels)
        engine_give_up("allocate an image");
    record_add(*handle, self);
    return result;
}

ze_result_t zeImageDestroy(ze_image_handle_t handle)
{
    image *self = record_remove(handle);
    ze_result_t result = NEXT(zeImageDestroy)(handle);
    free(self->pixels);
    free(self);
    return result;
}

ze_result_t zeCommandListAppendImageCopyToMemory(ze_command_list_handle_t list, void *to,
                                                 ze_image_handle_t from, const ze_image_region_t *region,
                                                 ze_event_handle_t signal, uint32_t wait_count,
                                                 ze_event_handle_t *waits)
{
    effect *work = image_copy_effect(in_memory(to, from, region), in_image(from, region));
    return APPEND_WITH(work, zeCommandListAppendImageCopyToMemory, list, to, from, region, signal, wait_count,
                       waits);
}

ze_result_t zeCommandListAppendImageCopyFromMemory(ze_command_list_handle_t list, ze_image_handle_t to,
                                                   const void *from, const ze_image_region_t *region,
                                                   ze_event_handle_t signal, uint32_t wait_count,
                                                   ze_event_handle_t *waits)
{
    effect *work = image_copy_effect(in_image(to, region), in_memory(from, to, region));
    return APPEND_WITH(work, zeCommandListAppendImageCopyFromMemory, list, to, from, region, signal,
                       wait_count, waits);
}

ze_result_t zeCommandListAppendImageCopyRegion(ze_command_list_handle_t list, ze_image_handle_t to,
                                               ze_image_handle_t from, const ze_image_region_t *to_region,
                                               const ze_image_region_t *from_region, ze_event_handle_t signal,
                                               uint32_t wait_count, ze_event_handle_t *waits)
{
    effect *work = image_copy_effect(in_image(to, to_region), in_image(from, from_region));
    return APPEND_WITH(work, zeCommandListAppendImageCopyRegion, list, to, from, to_region, from_region,
                       signal, wait_count, waits);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
