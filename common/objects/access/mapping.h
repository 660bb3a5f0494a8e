/* Mappings: ranges that the host is using. */
#ifndef MEMQUAY_OBJECTS_ACCESS_MAPPING_H
#define MEMQUAY_OBJECTS_ACCESS_MAPPING_H

#include "objects/buffer.h"
#include "planner/open_range.h"

typedef struct mapping {
    open_range range; /* with a block of its own, its place is PLACE_ZERO */
    void *address;
    pool_block *block;
    mqy_extent extent;        /* of its bytes, which lie packed in a block */
    unsigned device;          /* of the queue that mapped it */
    struct mapping *shadowed; /* the one before it at the same address */
} mapping;

/* The use has been checked. size is that of its range or region. The bytes at the address have the root's
 * pitches if they are in place, and are packed otherwise. */
mqy_result mapping_open(const char *what, mqy_queue *queue, mqy_buffer *buffer, const buffer_use *use,
                        mqy_extent size, void **address, bool *is_in_place);
mqy_result mapping_close(const char *what, mqy_queue *queue, mqy_buffer *buffer, void *address);
/* At the buffer's last release: unmaps what was mapped through it. */
void mappings_close_all(mqy_buffer *buffer);

/* What opening and closing share. */
void mapping_destroy(mapping *self);
/* For a copy into or out of its block. */
void mapping_count_as_migration(command *copy);
/* Between an image's region, on the queue's device, and the mapping's block. */
move mapping_image_move(const mqy_queue *queue, const mapping *self, bool to_image);
mapping *mapping_newest_at(const mqy_buffer *buffer, const void *address);
/* Needs a reservation only for a new address. */
void mapping_set_newest_at(mqy_buffer *buffer, const void *address, const mapping *newest);

#endif
