/* The types and formats of images, and which of them a device can hold. what starts any message. */
#ifndef MEMQUAY_OBJECTS_FORMATS_KINDS_H
#define MEMQUAY_OBJECTS_FORMATS_KINDS_H

#include "residency/space.h"

/* For the three numbers of a size or an origin. */
#define TRIPLE "%" PRIu64 ", %" PRIu64 ", %" PRIu64

/* Checks the type, usage and format, and sets the pixel's size. */
mqy_result image_check_kind(const char *what, mqy_image_info *info);
/* Checks the dimensions against the type, and sets those that it lacks to 1. */
mqy_result image_check_dimensions(const char *what, mqy_image_info *info);

/* For a kind that has been checked. device is a position in the context. */
mqy_result image_find_limits(const char *what, const memory_space *space, unsigned device,
                             mqy_image_info *kind);
mqy_result image_check_device(const char *what, const memory_space *space, unsigned device,
                              const mqy_image_info *info);

mqy_result image_list_formats(const memory_space *space, unsigned device, mqy_image_type type,
                              mqy_image_usage usage, mqy_image_format *formats, size_t capacity,
                              size_t *count);

#endif
