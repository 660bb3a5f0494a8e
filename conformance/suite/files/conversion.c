/* Conversion on the way from a file, and to one. */
#include "suite/support/float_reference.h"
#include "support.h"

#include <math.h>

static const mqy_dtype targets[] = {MQY_DTYPE_F16, MQY_DTYPE_BF16, MQY_DTYPE_F32, MQY_DTYPE_F64};

/* Converts count elements through a file, with both ends shifted by offset. */
static const uint8_t *convert(mqy_dtype from, mqy_dtype to, const void *elements, uint64_t count,
                              uint64_t offset)
{
    uint64_t size = count * mqy_dtype_size(to);
    uint64_t total = offset + size + 32;
    uint8_t *before = random_bytes(total);
    uint8_t *after = zero_bytes(total);
    mqy_buffer *buffer = new_buffer_with(before, total);
    mqy_segment segment = plain_segment(buffer, offset, offset, count * mqy_dtype_size(from));
    segment.file_type = from;
    segment.buffer_type = to;
    OK(mqy_file_read(the.queue, open_file(put_file("elements", offset, elements, segment.file_size)),
                     &segment, 1));
    OK(mqy_buffer_read(the.queue, buffer, 0, total, after));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(after, before, offset);
    assert_same_bytes(after + offset + size, before + offset + size, 32);
    return after + offset;
}

static uint64_t element_at(mqy_dtype type, const uint8_t *elements, uint64_t index)
{
    uint64_t bits = 0;
    memcpy(&bits, elements + index * mqy_dtype_size(type), mqy_dtype_size(type));
    return bits;
}

static void assert_converted(mqy_dtype from, mqy_dtype to, const uint8_t *elements, uint64_t count,
                             const uint8_t *converted)
{
    for (uint64_t i = 0; i < count; i++) {
        uint64_t source = element_at(from, elements, i);
        uint64_t got = element_at(to, converted, i);
        double value = float_decode(from, source);
        uint64_t wanted = from == to ? source : float_encode(to, value);
        if (from != to && isnan(value))
            got &= ~((wanted & -wanted) - 1); /* the payload lies below the quiet bit */
        if (got != wanted)
            fail_msg("type %d to %d, element %" PRIu64 ": %" PRIx64 " became %" PRIx64 ", not %" PRIx64, from,
                     to, i, source, got, wanted);
    }
}

static void assert_converts(mqy_dtype from, mqy_dtype to, const uint8_t *elements, uint64_t count,
                            uint64_t offset)
{
    assert_converted(from, to, elements, count, convert(from, to, elements, count, offset));
}

/* Of random elements, with both ends shifted by offset. */
static void assert_write_converts(mqy_dtype from, mqy_dtype to, uint64_t count, uint64_t offset)
{
    specimen source = new_specimen(offset + count * mqy_dtype_size(from));
    uint64_t size = count * mqy_dtype_size(to);
    sample_file file = new_sample_file(offset + size + 32, 0);
    mqy_segment segment = converting(plain_segment(source.buffer, offset, offset, size), to, from);
    OK(mqy_file_write(the.queue, file.handle, &segment, 1));
    OK(mqy_queue_finish(the.queue));
    const uint8_t *written = read_whole(file.path).bytes + offset;
    assert_converted(from, to, source.bytes + offset, count, written);
    memcpy(file.bytes + offset, written, size);
    assert_file_intact(&file);
}

TEST(every_value_of_the_narrow_types_converts_exactly)
{
    const mqy_dtype sources[] = {MQY_DTYPE_F8_E4M3, MQY_DTYPE_F8_E5M2, MQY_DTYPE_F16, MQY_DTYPE_BF16};
    for (size_t s = 0; s < COUNT_OF(sources); s++) {
        size_t size = mqy_dtype_size(sources[s]);
        uint64_t count = UINT64_C(1) << (8 * size);
        uint8_t *elements = zero_bytes(count * size);
        for (uint64_t bits = 0; bits < count; bits++)
            memcpy(elements + bits * size, &bits, size);
        for (size_t t = 0; t < COUNT_OF(targets); t++)
            assert_converts(sources[s], targets[t], elements, count, 0);
    }
}

/* The midpoints of neighbouring values of the target, and the source's values next to each. */
static void assert_rounds_ties(mqy_dtype from, mqy_dtype to)
{
    size_t size = mqy_dtype_size(from);
    uint8_t *elements = zero_bytes(size * 3 * 65536);
    uint64_t count = 0;
    uint64_t seed = 3;
    for (uint64_t i = 0; i < 65536; i++) {
        uint64_t bits = to == MQY_DTYPE_F32 ? next_random(&seed) >> 32 : i;
        double low = float_decode(to, bits);
        double high = float_decode(to, bits + 1);
        if (isinf(high))
            high = 2 * low - float_decode(to, bits - 1);
        uint64_t tie = float_encode(from, (low + high) / 2);
        for (uint64_t step = 0; step < 3; step++)
            memcpy(elements + count++ * size, &(uint64_t){tie - 1 + step}, size);
    }
    assert_converts(from, to, elements, count, 0);
}

TEST(narrowing_rounds_once_to_nearest_even)
{
    assert_rounds_ties(MQY_DTYPE_F32, MQY_DTYPE_F16);
    assert_rounds_ties(MQY_DTYPE_F32, MQY_DTYPE_BF16);
    assert_rounds_ties(MQY_DTYPE_F64, MQY_DTYPE_F16);
    assert_rounds_ties(MQY_DTYPE_F64, MQY_DTYPE_BF16);
    assert_rounds_ties(MQY_DTYPE_F64, MQY_DTYPE_F32);
}

TEST(known_values_convert_to_their_known_bits)
{
    const uint32_t singles[] = {0x3f818000, 0x3f808000, 0x7f800001, 0x7f7fffff, 0x80000000, 0xff800000};
    const uint16_t brains[] = {0x3f82, 0x3f80, 0x7fc0, 0x7f80, 0x8000, 0xff80};
    assert_same_bytes(convert(MQY_DTYPE_F32, MQY_DTYPE_BF16, singles, 6, 0), brains, sizeof brains);

    /* Through F32, the first would round twice, down to 0x3c00. */
    const double doubles[] = {1 + 0x1p-11 + 0x1p-40, 65519.99,  65520, 0x1p-25,
                              0x1.0000000000001p-25, -0x1p-1074};
    const uint16_t halves[] = {0x3c01, 0x7bff, 0x7c00, 0x0000, 0x0001, 0x8000};
    assert_same_bytes(convert(MQY_DTYPE_F64, MQY_DTYPE_F16, doubles, 6, 0), halves, sizeof halves);

    const float from_e4m3[] = {448, 256, 0x1p-9F};
    const float from_e5m2[] = {57344, INFINITY, 0x1p-16F};
    assert_same_bytes(convert(MQY_DTYPE_F8_E4M3, MQY_DTYPE_F32, "\x7e\x78\x01", 3, 0), from_e4m3,
                      sizeof from_e4m3);
    assert_same_bytes(convert(MQY_DTYPE_F8_E5M2, MQY_DTYPE_F32, "\x7b\x7c\x01", 3, 0), from_e5m2,
                      sizeof from_e5m2);
}

TEST(every_pair_works_at_any_alignment_and_length)
{
    const uint64_t counts[] = {1, 7, 511, 2049, 4097, 9001};
    for (mqy_dtype from = MQY_DTYPE_F16; from <= MQY_DTYPE_F8_E5M2; from++) {
        for (size_t t = 0; t < COUNT_OF(targets); t++) {
            for (size_t i = 0; i < COUNT_OF(counts); i++)
                assert_converts(from, targets[t], random_bytes(8 * counts[i]), counts[i], i + 1);
        }
    }
}

TEST(long_tensors_need_no_device_memory_but_their_own)
{
    uint64_t count = 2 * MIB + 12345;
    assert_converts(MQY_DTYPE_BF16, MQY_DTYPE_F32, random_bytes(2 * count), count, 0);
    assert_int_equal(stats_now().peak_device_bytes, 4 * count + 32);
    assert_converts(MQY_DTYPE_F32, MQY_DTYPE_F16, random_bytes(4 * count), count, 1);
}

TEST(every_pair_is_written_exactly_at_any_alignment)
{
    for (mqy_dtype from = MQY_DTYPE_F16; from <= MQY_DTYPE_F8_E5M2; from++) {
        for (size_t t = 0; t < COUNT_OF(targets); t++)
            assert_write_converts(from, targets[t], 4097, from + t);
    }
}

TEST(a_write_converts_more_than_a_slot_at_either_end)
{
    assert_write_converts(MQY_DTYPE_F8_E4M3, MQY_DTYPE_F64, slot_size() / 8 + 77, 3);
    assert_write_converts(MQY_DTYPE_F64, MQY_DTYPE_BF16, slot_size() / 8 + 77, 1);
}

int run_conversion(void)
{
    const struct CMUnitTest tests[] = {
        CASE(every_value_of_the_narrow_types_converts_exactly),
        CASE(narrowing_rounds_once_to_nearest_even),
        CASE(known_values_convert_to_their_known_bits),
        CASE(every_pair_works_at_any_alignment_and_length),
        CASE(long_tensors_need_no_device_memory_but_their_own),
        CASE(every_pair_is_written_exactly_at_any_alignment),
        CASE(a_write_converts_more_than_a_slot_at_either_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
