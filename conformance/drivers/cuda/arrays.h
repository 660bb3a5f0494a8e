/* CUDA arrays, and the texture and surface objects over them. */
#ifndef MEMQUAY_DRIVERS_CUDA_ARRAYS_H
#define MEMQUAY_DRIVERS_CUDA_ARRAYS_H

#include "standin.h"

/* Its pixels lie packed in device memory whose address the program never learns. */
typedef struct array {
    resource base;
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    uint64_t pixel_size;
    extent whole; /* a missing dimension counts as 1 */
    allocation *memory;
    size_t objects; /* its textures and surfaces */
} array;

/* A texture or a surface. */
typedef struct array_object {
    resource base;
    array *source;
    CUDA_TEXTURE_DESC sampling; /* of a texture */
    size_t pending_launches;
} array_object;

/* Each needs its context to be current. */
CUresult find_array(CUarray handle, array **found);
array_object *texture_of(const context *user, CUtexObject handle);
array_object *surface_of(const context *user, CUsurfObject handle);

/* Zero for a format that the stand-in lacks. */
uint64_t channel_size(CUarray_format format);
bool format_is_integer(CUarray_format format);

/* Where one side of a copy lies in an array. x and the size's width are in bytes. */
CUresult locate_in_array(const array *holder, size_t x, size_t y, size_t z, extent size, extent *area);

/* Zero for an attribute that is no limit of arrays. */
int array_limit(CUdevice_attribute attribute);

#endif
