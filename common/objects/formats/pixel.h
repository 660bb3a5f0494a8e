/* The formats of pixels. */
#ifndef MEMQUAY_OBJECTS_FORMATS_PIXEL_H
#define MEMQUAY_OBJECTS_FORMATS_PIXEL_H

#include "base/support.h"

#include <memquay/image.h>

enum {
    MOST_CHANNELS = 4,
    LARGEST_PIXEL = 16
};

mqy_result pixel_check_format(const char *what, mqy_image_format format);

/* For a format that has been checked. */
uint64_t pixel_size(mqy_image_format format);
const char *pixel_channel_name(mqy_image_format format);
/* Whether kernels read it as integers. */
bool pixel_is_integer(mqy_image_format format);
void pixel_from_color(mqy_image_format format, const mqy_color *color, unsigned char pixel[LARGEST_PIXEL]);

#endif
