/* Texture and surface objects. Only arrays can have them. */
#include "arrays.h"

#define KNOWN_FLAGS \
    (CU_TRSF_READ_AS_INTEGER | CU_TRSF_NORMALIZED_COORDINATES | CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION)

static void clean_up_object(resource *self)
{
    const array_object *ended = (array_object *)self;
    if (ended->pending_launches > 0)
        violation("texture-in-use", "a %s is destroyed with %zu launches pending", self->type->handle.name,
                  ended->pending_launches);
    ended->source->objects--;
}

static const resource_type texture_type = {{"texture"}, .clean_up = clean_up_object};
static const resource_type surface_type = {{"surface"}, .clean_up = clean_up_object};

static array_object *object_of(const resource_type *type, const context *user, uint64_t handle)
{
    array_object *found = resource_of(type, (void *)(uintptr_t)handle);
    if (found->base.owner != user)
        violation("other-context", "a kernel gets a %s of another context", type->handle.name);
    return found;
}

array_object *texture_of(const context *user, CUtexObject handle)
{
    return object_of(&texture_type, user, handle);
}

array_object *surface_of(const context *user, CUsurfObject handle)
{
    return object_of(&surface_type, user, handle);
}

static CUresult find_source(const CUDA_RESOURCE_DESC *desc, array **source)
{
    if (desc->resType != CU_RESOURCE_TYPE_ARRAY)
        return CUDA_ERROR_NOT_SUPPORTED;
    return desc->flags == 0 ? find_array(desc->res.array.hArray, source) : CUDA_ERROR_INVALID_VALUE;
}

static array_object *create_object(const resource_type *type, array *source)
{
    array_object *made = resource_create(type, sizeof *made, source->base.owner);
    made->source = source;
    source->objects++;
    return made;
}

/* NVIDIA's driver takes some of these, and then samples in another way than was asked. */
static void check_sampling(const CUDA_ARRAY3D_DESCRIPTOR *shape, const CUDA_TEXTURE_DESC *sampling)
{
    bool is_linear = sampling->filterMode == CU_TR_FILTER_MODE_LINEAR;
    bool gives_integers = format_is_integer(shape->Format) &&
                          ((sampling->flags & CU_TRSF_READ_AS_INTEGER) || channel_size(shape->Format) == 4);
    if (is_linear && gives_integers)
        violation("sampling", "a texture that gives integers has a linear filter");
    int axes = shape->Height == 0 ? 1 : shape->Depth == 0 || (shape->Flags & CUDA_ARRAY3D_LAYERED) ? 2 : 3;
    for (int axis = 0; axis < 3; axis++) {
        CUaddress_mode mode = sampling->addressMode[axis];
        bool repeats = mode == CU_TR_ADDRESS_MODE_WRAP || mode == CU_TR_ADDRESS_MODE_MIRROR;
        if (axis < axes && repeats && !(sampling->flags & CU_TRSF_NORMALIZED_COORDINATES))
            violation("sampling", "axis %d of a texture repeats, but its coordinates are not normalised",
                      axis);
        if (axis >= axes && is_linear && mode == CU_TR_ADDRESS_MODE_BORDER)
            violation("sampling",
                      "a linear filter would blend in the border of axis %d, which the array lacks", axis);
    }
}

CUresult cuTexObjectCreate(CUtexObject *pTexObject, const CUDA_RESOURCE_DESC *pResDesc,
                           const CUDA_TEXTURE_DESC *pTexDesc, const CUDA_RESOURCE_VIEW_DESC *pResViewDesc)
{
    ENTER_DRIVER();
    array *source;
    CHECK(find_source(pResDesc, &source));
    if (pResViewDesc || (pTexDesc->flags & ~(unsigned)KNOWN_FLAGS))
        return CUDA_ERROR_NOT_SUPPORTED;
    check_sampling(&source->descriptor, pTexDesc);
    array_object *made = create_object(&texture_type, source);
    made->sampling = *pTexDesc;
    *pTexObject = (uintptr_t)made->base.handle;
    return CUDA_SUCCESS;
}

CUresult cuTexObjectDestroy(CUtexObject texObject)
{
    ENTER_DRIVER();
    return resource_destroy_in_context(&texture_type, (void *)(uintptr_t)texObject);
}

CUresult cuSurfObjectCreate(CUsurfObject *pSurfObject, const CUDA_RESOURCE_DESC *pResDesc)
{
    ENTER_DRIVER();
    array *source;
    CHECK(find_source(pResDesc, &source));
    if (!(source->descriptor.Flags & CUDA_ARRAY3D_SURFACE_LDST))
        return CUDA_ERROR_INVALID_VALUE;
    *pSurfObject = (uintptr_t)create_object(&surface_type, source)->base.handle;
    return CUDA_SUCCESS;
}

CUresult cuSurfObjectDestroy(CUsurfObject surfObject)
{
    ENTER_DRIVER();
    return resource_destroy_in_context(&surface_type, (void *)(uintptr_t)surfObject);
}
