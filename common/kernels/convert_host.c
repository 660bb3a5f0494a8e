/* convert_element again, in a form that the compiler turns into vector instructions: 32-bit lanes, and no
 * branch that depends on a value. The processor's own conversions would obey the thread's flush-to-zero and
 * rounding modes, which are the caller's. */
#include "kernels/convert_host.h"

#include "base/support.h"
#include "kernels/convert_kernel.h"

_Static_assert(sizeof(element_bits) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "Memquay needs a 64-bit, little-endian machine");

/* Each loop has its formats as constants, so that every test of a format disappears. */
#define INLINED static inline __attribute__((always_inline))

typedef struct format {
    int exponent_width, fraction_width;
} format;

enum {
    FLOAT_FRACTION_WIDTH = 23,
    FLOAT_BIAS = 127,
    /* Of a fraction while it is rounded. With the leading 1 and a carry, it fits a signed lane. */
    LANE_FRACTION_WIDTH = 28
};

INLINED int32_t ones(int count)
{
    return (int32_t)low_bits(count);
}

INLINED int32_t lesser(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

INLINED int32_t greater(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

INLINED int magnitude_width(format type)
{
    return type.exponent_width + type.fraction_width;
}

INLINED int32_t bias(format type)
{
    return ones(type.exponent_width - 1);
}

INLINED int32_t quiet_bit(format type)
{
    return 1 << (type.fraction_width - 1);
}

/* value / 2^shift, rounded to nearest even. The shift is from 1 to 31. */
INLINED uint32_t round_off(uint32_t value, int32_t shift)
{
    return (value + (UINT32_MAX >> 1 >> (32 - shift)) + (value >> shift & 1)) >> shift;
}

/* Where only the fraction changes, subnormals and infinities need no care. */
INLINED uint32_t keep_exponent(uint32_t bits, format from, format to)
{
    int shift = from.fraction_width - to.fraction_width;
    int32_t infinity = ones(from.exponent_width) << from.fraction_width;
    bool is_nan = ((int32_t)bits & ones(magnitude_width(from))) > infinity;
    if (shift < 0)
        return bits << -shift | (is_nan ? (uint32_t)quiet_bit(to) : 0);
    return is_nan ? bits >> shift | (uint32_t)quiet_bit(to) : round_off(bits, shift);
}

/* The fraction of any format, at a lane's width. The last bit tells if any that were cut off are set. */
INLINED int32_t lane_fraction(element_bits bits, format type)
{
    int cut = type.fraction_width - LANE_FRACTION_WIDTH;
    if (cut <= 0)
        return ((int32_t)bits & ones(type.fraction_width)) << -cut;
    return ((int32_t)(bits >> cut) & ones(LANE_FRACTION_WIDTH)) | (((int32_t)bits & ones(cut)) != 0);
}

/* The magnitude may overflow, or become subnormal. */
INLINED uint32_t narrow_exponent(element_bits bits, format from, format to)
{
    int shift = LANE_FRACTION_WIDTH - to.fraction_width;
    int32_t fraction = lane_fraction(bits, from);
    int32_t field = (int32_t)(bits >> from.fraction_width) & ones(from.exponent_width);
    int32_t exponent = field - bias(from) + bias(to);
    /* A subnormal of the source is so small that it rounds to zero, even with this leading 1. */
    uint32_t significand = (uint32_t)fraction | 1U << LANE_FRACTION_WIDTH;
    uint32_t rounded = round_off(significand, lesser(shift + greater(1 - exponent, 0), 31));
    int32_t below = lesser(greater(exponent, 1), ones(to.exponent_width) - 1) - 1;
    uint32_t finite = ((uint32_t)below << to.fraction_width) + rounded;

    int32_t infinity = ones(to.exponent_width) << to.fraction_width;
    bool is_nan = (field == ones(from.exponent_width)) & (fraction != 0);
    int32_t beyond = infinity | (is_nan ? quiet_bit(to) | fraction >> shift : 0);
    return exponent < ones(to.exponent_width) ? finite : (uint32_t)beyond;
}

/* A float has the fraction's leading 1 in place, and counts its position. Making one of a small integer is
 * exact, so no mode matters and no flag is raised. */
INLINED int32_t normalize(int32_t significand)
{
    float value = (float)significand;
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Every magnitude but zero becomes normal. */
INLINED element_bits widen_exponent(uint32_t bits, format from, format to)
{
    int32_t magnitude = (int32_t)bits & ones(magnitude_width(from));
    int32_t field = greater(magnitude >> from.fraction_width, 1);
    int32_t normal = normalize(magnitude - ((field - 1) << from.fraction_width));
    int32_t exponent =
        (normal >> FLOAT_FRACTION_WIDTH) - FLOAT_BIAS - from.fraction_width + field - bias(from) + bias(to);
    int32_t fraction = normal & ones(FLOAT_FRACTION_WIDTH);

    /* E4M3 has no infinity, and one NaN. */
    int32_t top = ones(from.exponent_width) << from.fraction_width;
    int32_t largest = from.exponent_width == 4 ? ones(magnitude_width(from)) - 1 : top - 1;
    bool is_finite = magnitude <= largest;
    bool is_nan = magnitude > greater(largest, top);
    exponent = is_finite ? exponent & -(int32_t)(magnitude != 0) : ones(to.exponent_width);

    int shift = FLOAT_FRACTION_WIDTH - to.fraction_width;
    int32_t quiet = is_nan ? 1 << (FLOAT_FRACTION_WIDTH - 1) : 0;
    if (shift < 0)
        return (element_bits)(uint32_t)exponent << to.fraction_width |
               (element_bits)(uint32_t)(fraction | quiet) << -shift;
    bool rounds = from.fraction_width > to.fraction_width;
    uint32_t kept =
        rounds && is_finite ? round_off((uint32_t)fraction, shift) : (uint32_t)(fraction | quiet) >> shift;
    return ((uint32_t)exponent << to.fraction_width) + kept;
}

INLINED element_bits convert_lane(element_bits bits, format from, format to)
{
    if (from.exponent_width == to.exponent_width)
        return keep_exponent((uint32_t)bits, from, to);
    element_bits sign = bits >> magnitude_width(from) << magnitude_width(to);
    if (from.exponent_width > to.exponent_width)
        return sign | narrow_exponent(bits, from, to);
    return sign | widen_exponent((uint32_t)bits, from, to);
}

/* Copying into a part of a wider integer would keep the loop scalar. */
INLINED element_bits load(const unsigned char *from, size_t size)
{
    uint16_t half;
    uint32_t word;
    uint64_t double_word;
    switch (size) {
    case sizeof half:
        memcpy(&half, from, sizeof half);
        return half;
    case sizeof word:
        memcpy(&word, from, sizeof word);
        return word;
    case sizeof double_word:
        memcpy(&double_word, from, sizeof double_word);
        return double_word;
    default:
        return *from;
    }
}

INLINED void store(unsigned char *to, element_bits bits, size_t size)
{
    if (size == sizeof(uint16_t))
        memcpy(to, &(uint16_t){(uint16_t)bits}, sizeof(uint16_t));
    else if (size == sizeof(uint32_t))
        memcpy(to, &(uint32_t){(uint32_t)bits}, sizeof(uint32_t));
    else
        memcpy(to, &bits, sizeof bits);
}

INLINED void convert_lanes(unsigned char *restrict to, format to_format, const unsigned char *restrict from,
                           format from_format, uint64_t size)
{
    enum {
        BATCH = 128, /* elements between prefetches */
        LINE = 64,
        AHEAD = 4096 /* the CPU does not prefetch across pages by itself */
    };
    size_t from_size = (size_t)format_size(from_format.exponent_width, from_format.fraction_width);
    size_t to_size = (size_t)format_size(to_format.exponent_width, to_format.fraction_width);
    uint64_t count = size / from_size;
    for (uint64_t first = 0; first < count; first += BATCH) {
        uint64_t end = min_u64(first + BATCH, count);
        for (uint64_t at = first * from_size; at < end * from_size; at += LINE)
            __builtin_prefetch(from + min_u64(at + AHEAD, size), 0, 2);
        for (uint64_t i = first; i < end; i++) {
            element_bits bits = load(from + i * from_size, from_size);
            store(to + i * to_size, convert_lane(bits, from_format, to_format), to_size);
        }
    }
}

INLINED void convert_pair(void *to, mqy_dtype to_type, const void *from, mqy_dtype from_type, uint64_t size)
{
#define CONVERT_CASE(source, target)                                                         \
    case CONVERSION_KEY(MQY_DTYPE_##source, MQY_DTYPE_##target):                             \
        convert_lanes(to, (format){FORMAT_##target}, from, (format){FORMAT_##source}, size); \
        break;
    switch (CONVERSION_KEY(from_type, to_type)) {
        EACH_CONVERSION(CONVERT_CASE)
    default:
        break;
    }
#undef CONVERT_CASE
}

void convert_on_any_host(void *to, mqy_dtype to_type, const void *from, mqy_dtype from_type, uint64_t size)
{
    convert_pair(to, to_type, from, from_type, size);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void convert_with_avx2(void *to, mqy_dtype to_type, const void *from,
                                                              mqy_dtype from_type, uint64_t size)
{
    convert_pair(to, to_type, from, from_type, size);
}
#endif

void convert_on_host(void *to, mqy_dtype to_type, const void *from, mqy_dtype from_type, uint64_t size)
{
    host_conversion *best = convert_on_any_host;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        best = convert_with_avx2;
#endif
    best(to, to_type, from, from_type, size);
}
