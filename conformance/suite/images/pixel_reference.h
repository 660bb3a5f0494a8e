/* Pixels in plain C, from the words of image.h. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_IMAGES_PIXEL_REFERENCE_H
#define MEMQUAY_CONFORMANCE_SUITE_IMAGES_PIXEL_REFERENCE_H

#include "base/support.h"

#include <memquay/image.h>

enum {
    LARGEST_PIXEL = 16
};

uint64_t reference_pixel_size(mqy_image_format format);
/* The colour that a fill turns into this pixel. A pixel that no colour gives is changed first. */
mqy_color reference_color(mqy_image_format format, uint8_t *pixel);

/* Dimensions that the type lacks become 1. */
mqy_image_desc image_desc(mqy_image_type type, mqy_image_format format, uint64_t width, uint64_t height,
                          uint64_t depth);
/* Its type, size, format and usage in words, until the next call. */
const char *image_words(const mqy_image_desc *desc);

static inline bool type_has_height(mqy_image_type type)
{
    return type != MQY_IMAGE_1D && type != MQY_IMAGE_1D_ARRAY;
}

static inline bool type_has_depth(mqy_image_type type)
{
    return type != MQY_IMAGE_1D && type != MQY_IMAGE_2D;
}

#endif
