/* Images, and the census of them and of samplers. */
#ifndef MEMQUAY_DRIVERS_LEVEL_ZERO_IMAGES_H
#define MEMQUAY_DRIVERS_LEVEL_ZERO_IMAGES_H

#include "level_zero/census.h"
#include "level_zero/driver.h"

enum {
    LONGEST_IMAGE_SIDE = 16384,
    LONGEST_VOLUME_SIDE = 2048,
    MOST_LAYERS = 2048
};

typedef struct image {
    context *owner;
    const device *device;
    ze_image_type_t type;
    ze_image_format_t format;
    uint64_t pixel_size;
    uint64_t width, height, depth; /* as regions count them: layers are the last dimension that it has */
    bool has_zero_side;            /* in its description, for a dimension that it lacks */
    allocation *pixels;            /* packed, at an address that the program never learns */
} image;

extern census the_census;

/* The image, after every check that the device may use it. */
const image *reach_image(const context *owner, const device *user, ze_image_handle_t handle)
    __attribute__((returns_nonnull));

/* The census's function by its name, or NULL. */
void *census_function(const char *name);

#endif
