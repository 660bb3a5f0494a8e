/* A persistent object's file. No mutation would find its checksums, so the input is an object and then damage
 * to its file. A whole file gives the object back, and a damaged one is refused. */
#include "support.h"

#include "cache/format.h"

#include <unistd.h>

#define PATH "fuzzed.object"
#define MOST_BLOCKS 6 /* more than one read takes */

typedef struct recipe {
    uint16_t size;
    uint8_t whole_blocks; /* added to the size, from 250 up: most objects are small, for speed */
    uint8_t image[7];
    char name[12];
    int16_t growth; /* of the file */
} recipe;

/* After the recipe, any number of times. */
typedef struct damage {
    int16_t offset; /* a negative one counts from the end */
    uint8_t flipped_bits, unused;
} damage;

static uint8_t contents[MOST_BLOCKS * CHECKED_BLOCK];
static uint8_t read_back[sizeof contents];
static uint8_t whole[sizeof contents + 2 * CONTENTS_OFFSET];
static uint8_t damaged[sizeof whole + INT16_MAX];

static size_t write_whole(const description *object)
{
    for (uint64_t at = 0; at < object->size; at += 256)
        contents[at] = (uint8_t)(at / 256 % 251);
    for (uint64_t at = 0; at < object->size; at += CHECKED_BLOCK)
        object->checksums[at / CHECKED_BLOCK] = format_block_checksum(
            at / CHECKED_BLOCK, contents + at, min_u64(object->size - at, CHECKED_BLOCK));
    int descriptor = memory_file("", 0);
    CHECK(pwrite(descriptor, contents, object->size, CONTENTS_OFFSET) == (ssize_t)object->size);
    CHECK(format_write(descriptor, PATH, object) == MQY_OK);
    ssize_t size = pread(descriptor, whole, sizeof whole, 0);
    CHECK(size > 0);
    close(descriptor);
    return (size_t)size;
}

static size_t do_damage(size_t whole_size, int16_t growth, const uint8_t *data, size_t size)
{
    int64_t length = (int64_t)whole_size + growth;
    if (length <= 0)
        return 0;
    memset(damaged, 0, (size_t)length);
    memcpy(damaged, whole, whole_size);
    for (size_t at = 0; at + sizeof(damage) <= size; at += sizeof(damage)) {
        damage next;
        memcpy(&next, data + at, sizeof next);
        damaged[(next.offset % length + length) % length] ^= next.flipped_bits;
    }
    return (size_t)length;
}

static mqy_result read_and_compare(int descriptor, const description *object)
{
    description found;
    TRY(format_read(descriptor, PATH, format_key(object->name), &found));
    const mqy_image_info *ours = &object->image;
    CHECK(strcmp(found.name, object->name) == 0 && found.size == object->size);
    CHECK(found.image.type == ours->type && found.image.usage == ours->usage);
    CHECK(found.image.format.type == ours->format.type &&
          found.image.format.channels == ours->format.channels);
    CHECK(found.image.width == ours->width && found.image.height == ours->height &&
          found.image.depth == ours->depth);
    memset(read_back, 1, found.size);
    mqy_result result = format_read_blocks(descriptor, PATH, found.checksums, 0, found.size, read_back);
    CHECK(result != MQY_OK || memcmp(read_back, contents, found.size) == 0);
    free(found.name);
    free(found.checksums);
    return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    recipe given = {0};
    size_t used = min_u64(size, sizeof given);
    memcpy(&given, data, used);
    char name[sizeof given.name + 2] = "n";
    memcpy(name + 1, given.name, sizeof given.name);
    uint64_t checksums[MOST_BLOCKS];
    uint64_t blocks = given.whole_blocks > 250 ? given.whole_blocks - 250U : 0;
    description object = {.name = name,
                          .size = blocks * CHECKED_BLOCK + given.size,
                          .image = {.type = (mqy_image_type)given.image[0],
                                    .usage = given.image[1],
                                    .format = {(mqy_channel_type)given.image[2], given.image[3]},
                                    .width = given.image[4],
                                    .height = given.image[5],
                                    .depth = given.image[6]},
                          .checksums = checksums};
    CHECK(key_is_named(format_key(name)));
    size_t whole_size = write_whole(&object);
    size_t damaged_size = do_damage(whole_size, given.growth, data + used, size - used);

    int descriptor = memory_file(damaged, damaged_size);
    mqy_set_last_error("none");
    mqy_result result = read_and_compare(descriptor, &object);
    close(descriptor);
    if (damaged_size == whole_size && memcmp(damaged, whole, whole_size) == 0) {
        CHECK(result == MQY_OK);
    } else if (result == MQY_ERROR_NOT_FOUND) {
        CHECK(memcmp(damaged, UNFINISHED_MAGIC, strlen(UNFINISHED_MAGIC)) == 0);
    } else {
        CHECK(result == MQY_ERROR_FORMAT || result == MQY_ERROR_VERSION);
        check_message(PATH);
    }
    return 0;
}
