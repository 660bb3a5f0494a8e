/* A driver's image, with the textures and the surface that have been made of it. */
#ifndef MEMQUAY_POOL_NATIVE_IMAGE_H
#define MEMQUAY_POOL_NATIVE_IMAGE_H

#include "base/image_shape.h"
#include "base/latch.h"
#include "queue/port.h"

enum {
    SAMPLING_COUNT = 16 /* each addressing, filter and kind of coordinate */
};

typedef struct native_image {
    mqy_port *port;
    void *handle;
    mqy_image_info info;
    bool is_adopted;                      /* the caller has made it */
    latch lock;                           /* guards the rest */
    uint32_t made;                        /* a bit for each of the objects */
    uint64_t objects[SAMPLING_COUNT + 1]; /* the textures, then the surface */
} native_image;

/* Without a handle, it has the driver make the image. */
mqy_result native_image_create(mqy_port *port, const mqy_image_info *info, void *handle,
                               native_image **created);
/* For these two, no work uses it any more. */
void native_image_drop_textures(native_image *self);
void native_image_destroy(native_image *self, bool with_handle);

/* The sampling has been checked; NULL asks for the surface. */
mqy_result native_image_texture(native_image *self, const mqy_sampling *sampling, uint64_t *texture);

#endif
