#include "format_reference.h"

#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t checksum(const void *bytes, uint64_t size, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes, size, seed);
}

uint64_t reference_key(const char *name)
{
    return (UINT64_C(1) << 62) + (checksum(name, strlen(name), 0) >> 2);
}

const char *reference_path(const char *name)
{
    char entry[64];
    snprintf(entry, sizeof entry, "memquay-%016" PRIx64 ".object", reference_key(name));
    return in_cache(entry);
}

static void put_number(uint8_t *to, size_t size, uint64_t value)
{
    for (size_t i = 0; i < size; i++)
        to[i] = (uint8_t)(value >> 8 * i);
}

static void put_image(uint8_t *header, const mqy_image_desc *image)
{
    put_number(header + 32, 4, image->type);
    put_number(header + 36, 4, image->usage);
    put_number(header + 40, 4, image->format.type);
    put_number(header + 44, 4, image->format.channels);
    put_number(header + 48, 8, image->width);
    put_number(header + 56, 8, image->height);
    put_number(header + 64, 8, image->depth);
}

file_bytes reference_file(const char *name, const void *contents, uint64_t size, const mqy_image_desc *image)
{
    uint64_t blocks = divide_up(size, 65536);
    uint64_t length = strlen(name);
    uint64_t tail_size = 8 * blocks + length;
    file_bytes file = {zero_bytes(4096 + size + tail_size), 4096 + size + tail_size};
    uint8_t *tail = file.bytes + 4096 + size;
    memcpy(file.bytes, "MEMQUAY", 8);
    put_number(file.bytes + 8, 4, 1);
    put_number(file.bytes + 12, 4, length);
    put_number(file.bytes + 24, 8, size);
    if (image)
        put_image(file.bytes, image);
    memcpy(file.bytes + 4096, contents, size);
    for (uint64_t i = 0; i < blocks; i++)
        put_number(tail + 8 * i, 8,
                   checksum(file.bytes + 4096 + i * 65536, min_u64(65536, size - i * 65536), i));
    memcpy(tail + 8 * blocks, name, length + 1); /* the NUL lies beyond the file's end */

    uint8_t *description = zero_bytes(4096 - 24 + tail_size);
    memcpy(description, file.bytes + 24, 4096 - 24);
    memcpy(description + 4096 - 24, tail, tail_size);
    put_number(file.bytes + 16, 8, checksum(description, 4096 - 24 + tail_size, 0));
    return file;
}
