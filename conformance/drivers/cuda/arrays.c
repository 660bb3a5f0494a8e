/* Arrays, and the device attributes that limit them. */
#include "arrays.h"

enum {
    AXES = 3,
    ATTRIBUTE_COUNT = CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS + 1
};

#define MOST(name) CU_DEVICE_ATTRIBUTE_MAXIMUM_##name

/* Each type's attributes follow one another. The values are near those of hardware, but surfaces have both
 * higher and lower limits than textures, so that asking the wrong attribute shows. */
static const int limits[ATTRIBUTE_COUNT] = {
    /* clang-format off */
    [MOST(TEXTURE1D_WIDTH)] = 131072,
    [MOST(TEXTURE2D_WIDTH)] = 131072, 65536,
    [MOST(TEXTURE3D_WIDTH)] = 16384, 16384, 16384,
    [MOST(TEXTURE1D_LAYERED_WIDTH)] = 32768, 2048,
    [MOST(TEXTURE2D_LAYERED_WIDTH)] = 32768, 32768, 2048,
    [MOST(SURFACE1D_WIDTH)] = 32768,
    [MOST(SURFACE2D_WIDTH)] = 131072, 32768,
    [MOST(SURFACE3D_WIDTH)] = 32768, 16384, 8192,
    [MOST(SURFACE1D_LAYERED_WIDTH)] = 65536, 1024,
    [MOST(SURFACE2D_LAYERED_WIDTH)] = 16384, 32768, 2048,
    /* clang-format on */
};

int array_limit(CUdevice_attribute attribute)
{
    return (unsigned)attribute < ATTRIBUTE_COUNT ? limits[attribute] : 0;
}

static bool is_within(const CUDA_ARRAY3D_DESCRIPTOR *shape, CUdevice_attribute first_limit)
{
    const size_t sizes[AXES] = {shape->Width, shape->Height, shape->Depth};
    const int *limit = &limits[first_limit];
    for (size_t axis = 0; axis < AXES; axis++) {
        if (sizes[axis] > 0 && sizes[axis] > (size_t)*limit++)
            return false;
    }
    return true;
}

static bool fits(const CUDA_ARRAY3D_DESCRIPTOR *shape, CUdevice_attribute texture, CUdevice_attribute surface)
{
    return is_within(shape, texture) &&
           (!(shape->Flags & CUDA_ARRAY3D_SURFACE_LDST) || is_within(shape, surface));
}

static bool has_valid_sizes(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    bool is_layered = shape->Flags & CUDA_ARRAY3D_LAYERED;
    if (shape->Width == 0 || (is_layered && shape->Depth == 0))
        return false;
    if (is_layered)
        return shape->Height ? fits(shape, MOST(TEXTURE2D_LAYERED_WIDTH), MOST(SURFACE2D_LAYERED_WIDTH))
                             : fits(shape, MOST(TEXTURE1D_LAYERED_WIDTH), MOST(SURFACE1D_LAYERED_WIDTH));
    if (shape->Depth)
        return shape->Height && fits(shape, MOST(TEXTURE3D_WIDTH), MOST(SURFACE3D_WIDTH));
    return shape->Height ? fits(shape, MOST(TEXTURE2D_WIDTH), MOST(SURFACE2D_WIDTH))
                         : fits(shape, MOST(TEXTURE1D_WIDTH), MOST(SURFACE1D_WIDTH));
}

uint64_t channel_size(CUarray_format format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 0;
    }
}

bool format_is_integer(CUarray_format format)
{
    return format != CU_AD_FORMAT_HALF && format != CU_AD_FORMAT_FLOAT;
}

static void clean_up_array(resource *self)
{
    const array *ended = (array *)self;
    if (ended->objects > 0)
        violation("live-children", "an array is destroyed before %zu of its textures and surfaces",
                  ended->objects);
    memory_release(ended->memory);
}

static const resource_type array_type = {{"array"}, .clean_up = clean_up_array};

CUresult find_array(CUarray handle, array **found)
{
    *found = resource_of(&array_type, handle);
    return check_current((*found)->base.owner, "array");
}

CUresult cuArray3DCreate(CUarray *pHandle, const CUDA_ARRAY3D_DESCRIPTOR *pAllocateArray)
{
    ENTER_DRIVER();
    context *owner;
    CHECK(find_current_context(&owner));
    CHECK(check_no_capture());
    CUDA_ARRAY3D_DESCRIPTOR shape = *pAllocateArray;
    if (channel_size(shape.Format) == 0 ||
        (shape.Flags & ~(unsigned)(CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST)))
        return CUDA_ERROR_NOT_SUPPORTED;
    if ((shape.NumChannels != 1 && shape.NumChannels != 2 && shape.NumChannels != 4) ||
        !has_valid_sizes(&shape))
        return CUDA_ERROR_INVALID_VALUE;

    uint64_t pixel_size = channel_size(shape.Format) * shape.NumChannels;
    uint64_t row = shape.Width * pixel_size;
    uint64_t height = max_u64(shape.Height, 1);
    extent whole = {0, row, height, max_u64(shape.Depth, 1), row, row * height};
    allocation *memory = memory_allocate(MEMORY_DEVICE, extent_bytes(&whole), 0, &owner->device->memory);
    if (!memory)
        return CUDA_ERROR_OUT_OF_MEMORY;
    whole.address = memory->address;
    array *made = resource_create(&array_type, sizeof *made, owner);
    *made = (array){made->base, shape, pixel_size, whole, memory, 0};
    memory->context = made;
    *pHandle = made->base.handle;
    return CUDA_SUCCESS;
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *pArrayDescriptor, CUarray hArray)
{
    ENTER_DRIVER();
    array *found;
    CHECK(find_array(hArray, &found));
    *pArrayDescriptor = found->descriptor;
    return CUDA_SUCCESS;
}

CUresult cuArrayDestroy(CUarray hArray)
{
    ENTER_DRIVER();
    CHECK(check_no_capture());
    return resource_destroy_in_context(&array_type, hArray);
}

static bool lies_in(uint64_t start, uint64_t size, uint64_t limit)
{
    return start <= limit && size <= limit - start;
}

CUresult locate_in_array(const array *holder, size_t x, size_t y, size_t z, extent size, extent *area)
{
    const extent *whole = &holder->whole;
    if (x % holder->pixel_size != 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (extent_bytes(&size) == 0 || size.width % holder->pixel_size != 0)
        violation("region-shape",
                  "a copy has %" PRIu64 " x %" PRIu64 " x %" PRIu64
                  " bytes of an array with pixels of %" PRIu64,
                  size.width, size.height, size.depth, holder->pixel_size);
    if (!lies_in(x, size.width, whole->width) || !lies_in(y, size.height, whole->height) ||
        !lies_in(z, size.depth, whole->depth))
        violation("out-of-bounds",
                  "%" PRIu64 " x %" PRIu64 " x %" PRIu64
                  " bytes at (%zu, %zu, %zu) leave an array of %" PRIu64 " x %" PRIu64 " x %" PRIu64,
                  size.width, size.height, size.depth, x, y, z, whole->width, whole->height, whole->depth);
    uintptr_t start = whole->address + z * whole->slice_pitch + y * whole->row_pitch + x;
    *area = (extent){start, size.width, size.height, size.depth, whole->row_pitch, whole->slice_pitch};
    return CUDA_SUCCESS;
}
