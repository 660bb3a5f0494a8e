/* Making images. */
#ifndef MEMQUAY_OBJECTS_IMAGES_IMAGE_H
#define MEMQUAY_OBJECTS_IMAGES_IMAGE_H

#include "cache/format.h"
#include "objects/buffer.h"

/* As root_create, for an image whose kind and dimensions have been checked. */
mqy_result image_create_root(const char *what, memory_space *space, const char *name,
                             const mqy_image_info *info, root_buffer **created);
/* Checks what a file says of its image, if it has one, and sets the pixel's size. */
mqy_result image_check_stored(const char *path, description *stored);
mqy_result image_create(memory_space *space, const mqy_image_desc *desc, mqy_image **created);
/* wrap is our own copy, and device the position of its device, if it has one. */
mqy_result image_wrap(memory_space *space, const mqy_image_desc *desc, const mqy_wrap_desc *wrap,
                      unsigned device, mqy_image **created);

#endif
