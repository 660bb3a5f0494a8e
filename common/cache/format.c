#include "cache/format.h"

#include "base/regular_file.h"

#include <memquay/catalog.h>

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

_Static_assert(XXH_VERSION_NUMBER >= 800, "before 0.8, XXH3 gave other values");

#define MAGIC "MEMQUAY"
#define FORMAT_VERSION 1U
/* So that the blocks are still in the CPU's cache when they are checked. */
#define LARGEST_READ (4 * CHECKED_BLOCK)

/* Memquay runs only on little-endian machines, so this is the layout on disk. */
typedef struct header {
    char magic[8];
    uint32_t version, name_length;
    uint64_t checksum;
    uint64_t size;
    uint32_t image_type, image_usage, channel_type, channels;
    uint64_t width, height, depth;
    char zeros[4024];
} header;

_Static_assert(sizeof(header) == CONTENTS_OFFSET, "the header has no padding");

uint64_t format_key(const char *name)
{
    return FIRST_NAMED_KEY + (XXH3_64bits(name, strlen(name)) >> 2);
}

uint64_t format_block_checksum(uint64_t number, const void *bytes, uint64_t size)
{
    return XXH3_64bits_withSeed(bytes, size, number);
}

static uint64_t table_size(uint64_t size)
{
    return divide_up(size, CHECKED_BLOCK) * sizeof(uint64_t);
}

static uint64_t description_checksum(const header *start, const description *stored)
{
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_64bits_reset(&state);
    XXH3_64bits_update(&state, (const char *)start + offsetof(header, size),
                       sizeof *start - offsetof(header, size));
    XXH3_64bits_update(&state, stored->checksums, table_size(start->size));
    XXH3_64bits_update(&state, stored->name, start->name_length);
    return XXH3_64bits_digest(&state);
}

mqy_result format_write(int descriptor, const char *path, const description *stored)
{
    const mqy_image_info *image = &stored->image;
    header start = {.magic = MAGIC,
                    .version = FORMAT_VERSION,
                    .name_length = (uint32_t)strlen(stored->name),
                    .size = stored->size,
                    .image_type = image->type,
                    .image_usage = image->usage,
                    .channel_type = image->format.type,
                    .channels = image->format.channels,
                    .width = image->width,
                    .height = image->height,
                    .depth = image->depth};
    start.checksum = description_checksum(&start, stored);
    uint64_t table = CONTENTS_OFFSET + stored->size;
    TRY(regular_file_write(descriptor, path, table, table_size(stored->size), stored->checksums));
    TRY(regular_file_write(descriptor, path, table + table_size(stored->size), start.name_length,
                           stored->name));
    return regular_file_write(descriptor, path, 0, sizeof start, &start);
}

static mqy_result read_part(int descriptor, const char *path, uint64_t offset, uint64_t size, void *to)
{
    mqy_result result = regular_file_read(descriptor, path, offset, size, to);
    if (result != MQY_ERROR_END_OF_FILE)
        return result;
    return FAIL(MQY_ERROR_FORMAT, "%s: is damaged: it ends before byte %" PRIu64, path, offset + size);
}

static mqy_result read_header(int descriptor, const char *path, header *start)
{
    /* A later version may have another header, but starts in the same way. */
    size_t common = offsetof(header, name_length);
    TRY(read_part(descriptor, path, 0, sizeof start->magic, start));
    if (memcmp(start->magic, UNFINISHED_MAGIC, sizeof start->magic) == 0)
        return MQY_ERROR_NOT_FOUND;
    TRY(read_part(descriptor, path, 0, common, start));
    if (memcmp(start->magic, MAGIC, sizeof start->magic) != 0)
        return FAIL(MQY_ERROR_FORMAT, "%s: is damaged: it does not start as a persistent object does", path);
    if (start->version != FORMAT_VERSION)
        return FAIL(start->version > FORMAT_VERSION ? MQY_ERROR_VERSION : MQY_ERROR_FORMAT,
                    "%s: has the format version %u, but this Memquay knows %u. It is newer, or damaged", path,
                    start->version, FORMAT_VERSION);
    TRY(read_part(descriptor, path, 0, sizeof *start, start));
    uint64_t file_size;
    TRY(regular_file_size(descriptor, path, &file_size));
    if (start->name_length == 0 || start->name_length > MQY_LONGEST_NAME || start->size > file_size ||
        CONTENTS_OFFSET + start->size + table_size(start->size) + start->name_length != file_size)
        return FAIL(MQY_ERROR_FORMAT,
                    "%s: is damaged: its %" PRIu64 " bytes do not fit its header, which gives %" PRIu64
                    " of contents and %u of name",
                    path, file_size, start->size, start->name_length);
    return MQY_OK;
}

static mqy_result read_trailer(int descriptor, const char *path, const header *start, uint64_t key,
                               const description *stored)
{
    if (!stored->name || !stored->checksums)
        return FAIL_NO_MEMORY("a persistent object's description");
    uint64_t table = CONTENTS_OFFSET + start->size;
    TRY(read_part(descriptor, path, table, table_size(start->size), stored->checksums));
    TRY(read_part(descriptor, path, table + table_size(start->size), start->name_length, stored->name));
    if (description_checksum(start, stored) != start->checksum)
        return FAIL(MQY_ERROR_FORMAT, "%s: is damaged: its description does not match its checksum", path);
    if (format_key(stored->name) != key)
        return FAIL(MQY_ERROR_FORMAT, "%s: holds an object of another key. Was it renamed?", path);
    return MQY_OK;
}

mqy_result format_read(int descriptor, const char *path, uint64_t key, description *stored)
{
    header start;
    TRY(read_header(descriptor, path, &start));
    mqy_image_info image = {sizeof image,      (mqy_image_type)start.image_type,
                            start.image_usage, {(mqy_channel_type)start.channel_type, start.channels},
                            start.width,       start.height,
                            start.depth,       0};
    *stored = (description){calloc(start.name_length + 1, 1), start.size, image,
                            malloc(table_size(start.size) + 1)};
    mqy_result result = read_trailer(descriptor, path, &start, key, stored);
    if (result != MQY_OK) {
        free(stored->checksums);
        free(stored->name);
        *stored = (description){0};
    }
    return result;
}

mqy_result format_read_blocks(int descriptor, const char *path, const uint64_t *checksums, uint64_t offset,
                              uint64_t size, void *to)
{
    for (uint64_t done = 0; done < size; done += CHECKED_BLOCK) {
        char *bytes = (char *)to + done;
        uint64_t at = CONTENTS_OFFSET + offset + done;
        if (done % LARGEST_READ == 0)
            TRY(read_part(descriptor, path, at, min_u64(size - done, LARGEST_READ), bytes));
        uint64_t number = (offset + done) / CHECKED_BLOCK;
        uint64_t length = min_u64(size - done, CHECKED_BLOCK);
        if (format_block_checksum(number, bytes, length) != checksums[number])
            return FAIL(MQY_ERROR_FORMAT,
                        "%s: is damaged: bytes [%" PRIu64 ", %" PRIu64 ") do not match their checksum", path,
                        at, at + length);
    }
    return MQY_OK;
}
