/* The format of a persistent object's file: see docs/cache-folder.md. */
#ifndef MEMQUAY_CACHE_FORMAT_H
#define MEMQUAY_CACHE_FORMAT_H

#include "base/support.h"

#include <memquay/image.h>

#define CONTENTS_OFFSET (4 * KIB)
#define CHECKED_BLOCK (64 * KIB)
/* What a file starts with while it is being copied into place. It is as long as an object's own start. */
#define UNFINISHED_MAGIC "UNFINISH"
#define FIRST_NAMED_KEY (UINT64_C(1) << 62)

/* All that a file has but its contents. */
typedef struct description {
    char *name;
    uint64_t size;
    mqy_image_info image; /* its type is zero for a buffer; its pixel_size is not stored */
    uint64_t *checksums;  /* one a block */
} description;

static inline bool key_is_named(uint64_t key)
{
    return key / FIRST_NAMED_KEY == 1;
}

uint64_t format_key(const char *name);
uint64_t format_block_checksum(uint64_t number, const void *bytes, uint64_t size);

/* path is for messages. */
mqy_result format_write(int descriptor, const char *path, const description *stored);
/* It must be the object of that key. The caller frees the name and the checksums, unless it fails. An
 * unfinished file is MQY_ERROR_NOT_FOUND, without words. */
mqy_result format_read(int descriptor, const char *path, uint64_t key, description *stored);
/* Reads whole blocks, and checks them. offset is within the contents. */
mqy_result format_read_blocks(int descriptor, const char *path, const uint64_t *checksums, uint64_t offset,
                              uint64_t size, void *to);

#endif
