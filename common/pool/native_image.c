#include "pool/native_image.h"

#include <stdlib.h>

enum {
    SURFACE = SAMPLING_COUNT
};

mqy_result native_image_create(mqy_port *port, const mqy_image_info *info, void *handle,
                               native_image **created)
{
    native_image *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("an image");
    *self = (native_image){.port = port, .handle = handle, .info = *info, .is_adopted = handle != NULL};
    mqy_result result = handle ? MQY_OK : PORT_CALL(image_create, port, &self->info, &self->handle);
    if (result == MQY_OK)
        *created = self;
    else
        free(self);
    return result;
}

void native_image_drop_textures(native_image *self)
{
    for (; self->made != 0; self->made &= self->made - 1) {
        int index = __builtin_ctz(self->made);
        if (index == SURFACE)
            (void)PORT_CALL(surface_destroy, self->port, self->objects[index]);
        else
            (void)PORT_CALL(texture_destroy, self->port, self->objects[index]);
    }
}

void native_image_destroy(native_image *self, bool with_handle)
{
    native_image_drop_textures(self);
    if (with_handle)
        (void)PORT_CALL(image_destroy, self->port, self->is_adopted ? NULL : &self->info, self->handle);
    free(self);
}

static unsigned index_of(const mqy_sampling *sampling)
{
    if (!sampling)
        return SURFACE;
    return ((unsigned)sampling->addressing * 2 + (unsigned)sampling->filter) * 2 + (unsigned)sampling->flags;
}

mqy_result native_image_texture(native_image *self, const mqy_sampling *sampling, uint64_t *texture)
{
    unsigned index = index_of(sampling);
    uint64_t *object = &self->objects[index];
    mqy_result result = MQY_OK;
    latch_lock(&self->lock);
    if (!(self->made >> index & 1))
        result = sampling ? PORT_CALL(texture_create, self->port, &self->info, self->handle, sampling, object)
                          : PORT_CALL(surface_create, self->port, self->handle, object);
    if (result == MQY_OK) {
        self->made |= UINT32_C(1) << index;
        *texture = *object;
    }
    latch_unlock(&self->lock);
    return result;
}
