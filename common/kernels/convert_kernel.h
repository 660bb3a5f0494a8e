/* Conversion of one element, in the integer subset of C that compiles as host C, CUDA and OpenCL C, so
 * that every adapter gives the same bits. */
#ifndef MEMQUAY_KERNELS_CONVERT_KERNEL_H
#define MEMQUAY_KERNELS_CONVERT_KERNEL_H

#ifdef __CUDACC__
#define KERNEL_FUNCTION static __device__ __forceinline__
#else
#define KERNEL_FUNCTION static inline __attribute__((always_inline))
#endif

typedef unsigned long element_bits; /* 64 bits in all three languages */

/* A format is the widths of its exponent and of its fraction. */
#define FORMAT_F16 5, 10
#define FORMAT_BF16 8, 7
#define FORMAT_F32 8, 23
#define FORMAT_F64 11, 52
#define FORMAT_F8_E4M3 4, 3
#define FORMAT_F8_E5M2 5, 2

/* Calls X(from, to) for each conversion. */
/* clang-format off */
#define EACH_CONVERSION(X) \
    X(F16, BF16) X(F16, F32) X(F16, F64) \
    X(BF16, F16) X(BF16, F32) X(BF16, F64) \
    X(F32, F16) X(F32, BF16) X(F32, F64) \
    X(F64, F16) X(F64, BF16) X(F64, F32) \
    X(F8_E4M3, F16) X(F8_E4M3, BF16) X(F8_E4M3, F32) X(F8_E4M3, F64) \
    X(F8_E5M2, F16) X(F8_E5M2, BF16) X(F8_E5M2, F32) X(F8_E5M2, F64)
/* clang-format on */

/* For kernels that cannot include the names of the types. */
#define CONVERSION_NUMBER(from, to) CONVERT_##from##_TO_##to,
typedef enum conversion_number {
    EACH_CONVERSION(CONVERSION_NUMBER)
} conversion_number;

/* One number for a pair of types, for a switch. */
#define CONVERSION_KEY(from_type, to_type) ((int)(from_type)*16 + (int)(to_type))

KERNEL_FUNCTION int format_size(int exponent_width, int fraction_width)
{
    return (1 + exponent_width + fraction_width) / 8;
}

KERNEL_FUNCTION element_bits low_bits(int count)
{
    return ((element_bits)1 << count) - 1;
}

/* value / 2^shift, rounded to nearest even. The value is below 2^53. */
KERNEL_FUNCTION element_bits shift_rounding(element_bits value, int shift)
{
    if (shift <= 0)
        return value << -shift;
    if (shift > 54)
        return 0;
    return (value + low_bits(shift - 1) + ((value >> shift) & 1)) >> shift;
}

KERNEL_FUNCTION element_bits convert_element(element_bits bits, int from_exponent_width,
                                             int from_fraction_width, int to_exponent_width,
                                             int to_fraction_width)
{
    element_bits sign = (bits >> (from_exponent_width + from_fraction_width))
                        << (to_exponent_width + to_fraction_width);
    element_bits infinity = low_bits(to_exponent_width) << to_fraction_width;
    element_bits fraction = bits & low_bits(from_fraction_width);
    int exponent = (int)((bits >> from_fraction_width) & low_bits(from_exponent_width));
    int shift = from_fraction_width - to_fraction_width;

    /* E4M3 uses its top exponent for numbers, all but one. */
    if (exponent == (int)low_bits(from_exponent_width) && (from_exponent_width != 4 || fraction == 7)) {
        element_bits payload = shift > 0 ? fraction >> shift : fraction << -shift;
        element_bits quiet = (element_bits)1 << (to_fraction_width - 1);
        return sign | infinity | (fraction != 0 ? quiet | payload : 0);
    }

    if (exponent != 0) {
        fraction |= (element_bits)1 << from_fraction_width;
    } else if (fraction == 0) {
        return sign;
    } else {
        /* A subnormal becomes a normal number where the exponent is wider. */
        for (exponent = 1; to_exponent_width > from_exponent_width && fraction >> from_fraction_width == 0;
             exponent--)
            fraction <<= 1;
    }

    exponent += (int)low_bits(to_exponent_width - 1) - (int)low_bits(from_exponent_width - 1);
    if (exponent < 1) {
        shift += 1 - exponent;
        exponent = 1;
    }
    /* The leading 1, and any carry from rounding, add into the exponent. */
    element_bits magnitude =
        ((element_bits)(exponent - 1) << to_fraction_width) + shift_rounding(fraction, shift);
    return sign | (magnitude < infinity ? magnitude : infinity);
}

#endif
