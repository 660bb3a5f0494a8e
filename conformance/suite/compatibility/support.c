#include "support.h"

#include <sys/mman.h>
#include <unistd.h>

#define STEP sizeof(size_t)

/* Zeroed bytes, beyond which any access is a crash. They last until the next call. */
static uint8_t *bytes_before_a_wall(size_t size)
{
    static uint8_t *wall;
    if (!wall) {
        size_t page = (size_t)sysconf(_SC_PAGESIZE);
        uint8_t *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        assert_true(pages != MAP_FAILED);
        assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
        wall = pages + page;
    }
    return memset(wall - size, 0, size);
}

static size_t size_of(const void *sized)
{
    return *(const size_t *)sized;
}

/* Copies of the structs that each have size bytes, and keep the first kept of them. */
static uint8_t *resized(const void *whole, size_t count, size_t size, size_t kept)
{
    uint8_t *copies = bytes_before_a_wall(count * size);
    for (size_t i = 0; i < count; i++) {
        memcpy(copies + i * size, (const uint8_t *)whole + i * size_of(whole), kept);
        memcpy(copies + i * size, &size, sizeof size);
    }
    return copies;
}

static void assert_same_outcome(struct_reader *call, const void *given, mqy_result wanted,
                                const void *expected)
{
    uint8_t *seen = zero_bytes(SEEN_SIZE);
    mqy_result result = call(given, seen);
    if (result != wanted)
        fail_msg("a struct_size of %zu gives %s (%s), and should give %s", size_of(given),
                 mqy_result_name(result), mqy_last_error(), mqy_result_name(wanted));
    assert_same_bytes(seen, expected, SEEN_SIZE);
}

const void *check_read_at_every_size(struct_reader *call, const void *whole, size_t count)
{
    size_t ours = size_of(whole);
    for (size_t size = STEP; size < ours; size += STEP) {
        uint8_t *expected = zero_bytes(SEEN_SIZE);
        mqy_result wanted = call(resized(whole, count, ours, size), expected);
        assert_same_outcome(call, resized(whole, count, size, size), wanted, expected);
    }
    uint8_t *seen = zero_bytes(SEEN_SIZE);
    OK(call(whole, seen));
    uint8_t *longer = resized(whole, count, ours + STEP, ours);
    assert_same_outcome(call, longer, MQY_OK, seen);
    longer[count * (ours + STEP) - 1] = 1;
    FAILS(call(longer, zero_bytes(SEEN_SIZE)), MQY_ERROR_VERSION, "knows only");
    return seen;
}

void check_written_at_every_size(struct_writer *call, void *whole, size_t needed)
{
    size_t ours = size_of(whole);
    uint8_t *request = copy_of(whole, ours);
    OK(call(whole));
    assert_int_equal(size_of(whole), ours);
    uint8_t *expected = memcpy(zero_bytes(ours + STEP), whole, ours);
    for (size_t size = needed; size <= ours + STEP; size += STEP) {
        uint8_t *given = resized(request, 1, size, needed);
        /* A struct that is read too may not have an unknown tail. */
        memset(given + needed, 0xa5, (needed > STEP ? min_u64(size, ours) : size) - needed);
        OK(call(given));
        memcpy(expected, &size, sizeof size);
        assert_same_bytes(given, expected, size);
    }
}

mqy_image_desc small_image_desc(void)
{
    mqy_image_info kind = {sizeof kind, MQY_IMAGE_2D, MQY_IMAGE_SAMPLED, .format = {MQY_CHANNEL_UNORM8, 1}};
    if (mqy_image_limits(the.context, the.device, &kind) == MQY_ERROR_UNSUPPORTED)
        UNSUPPORTED(FEATURE_IMAGES);
    return (mqy_image_desc){
        sizeof(mqy_image_desc), kind.type, kind.usage, kind.format, .width = 4, .height = 2};
}
