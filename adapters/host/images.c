/* Images. One is the address of its packed pixels, and goes to free. */
#include "base/image_shape.h"
#include "host.h"

#include <stddef.h>
#include <stdlib.h>

/* As on a GPU, so that a program which works here has the same limits to think of. */
enum {
    WIDEST_IMAGE = 131072,
    HIGHEST_IMAGE = 65536,
    DEEPEST_IMAGE = 16384
};

static mqy_result image_limits(mqy_port *port, mqy_image_info *kind)
{
    (void)port;
    kind->width = WIDEST_IMAGE;
    kind->height = HIGHEST_IMAGE;
    kind->depth = DEEPEST_IMAGE;
    return MQY_OK;
}

static mqy_result image_create(mqy_port *port, const mqy_image_info *info, void **image)
{
    return host_take_memory(port, image_size(info), _Alignof(max_align_t), image);
}

static mqy_result image_destroy(mqy_port *port, const mqy_image_info *info, void *image)
{
    (void)port;
    host_free_memory(image, info ? image_size(info) : 0); /* the caller's were never counted */
    return MQY_OK;
}

static char *first_byte(const mqy_image_end *end, mqy_pitches *pitches)
{
    const mqy_image_info *image = end->image;
    if (!image) {
        *pitches = end->pitches;
        return end->is_host ? (char *)end->at.memory + end->at.offset : host_address(end->at);
    }
    pitches->row = image->width * image->pixel_size;
    pitches->slice = image->height * pitches->row;
    return (char *)end->at.memory + end->x * image->pixel_size + end->y * pitches->row +
           end->z * pitches->slice;
}

static mqy_result image_copy(mqy_port *port, void *stream, const mqy_image_transfer *copy)
{
    uint64_t pixel_size = (copy->to.image ? copy->to.image : copy->from.image)->pixel_size;
    rect_copy rect = {.extent = {copy->width * pixel_size, copy->height, copy->depth}};
    rect.to = first_byte(&copy->to, &rect.to_pitches);
    rect.from = first_byte(&copy->from, &rect.from_pitches);
    return host_push_rect(port, stream, rect);
}

static mqy_result texture_create(mqy_port *port, const mqy_image_info *info, void *image,
                                 const mqy_sampling *sampling, uint64_t *texture)
{
    (void)port;
    (void)info;
    (void)image;
    mqy_sampling *copy = malloc(sizeof *copy);
    if (!copy)
        return host_no_memory("a texture");
    *copy = *sampling;
    *texture = (uintptr_t)copy;
    return MQY_OK;
}

static mqy_result texture_destroy(mqy_port *port, uint64_t texture)
{
    (void)port;
    free((void *)(uintptr_t)texture);
    return MQY_OK;
}

void host_attach_images(mqy_adapter_table *table)
{
    table->image_limits = image_limits;
    table->image_create = image_create;
    table->image_destroy = image_destroy;
    table->image_copy = image_copy;
    table->texture_create = texture_create;
    table->texture_destroy = texture_destroy;
}
