#include "float_reference.h"

#include <math.h>

static const struct {
    int fraction_bits, bias;
} formats[] = {
    [MQY_DTYPE_F16] = {10, 15},   [MQY_DTYPE_BF16] = {7, 127},  [MQY_DTYPE_F32] = {23, 127},
    [MQY_DTYPE_F64] = {52, 1023}, [MQY_DTYPE_F8_E4M3] = {3, 7}, [MQY_DTYPE_F8_E5M2] = {2, 15},
};

static uint64_t sign_bit(mqy_dtype type)
{
    return UINT64_C(1) << (8 * mqy_dtype_size(type) - 1);
}

double float_decode(mqy_dtype type, uint64_t bits)
{
    int width = formats[type].fraction_bits;
    int bias = formats[type].bias;
    uint64_t one = UINT64_C(1) << width;
    uint64_t magnitude = bits % sign_bit(type);
    int exponent = (int)(magnitude / one);
    double value =
        ldexp((double)(magnitude % one + (exponent ? one : 0)), (exponent ? exponent : 1) - bias - width);
    if (type == MQY_DTYPE_F8_E4M3)
        value = magnitude == 0x7f ? NAN : value;
    else if (exponent == 2 * bias + 1)
        value = magnitude % one ? NAN : INFINITY;
    return copysign(value, bits & sign_bit(type) ? -1.0 : 1.0);
}

uint64_t float_encode(mqy_dtype type, double value)
{
    int width = formats[type].fraction_bits;
    int bias = formats[type].bias;
    uint64_t one = UINT64_C(1) << width;
    uint64_t sign = signbit(value) ? sign_bit(type) : 0;
    uint64_t infinity = (uint64_t)(2 * bias + 1) * one;
    if (isnan(value))
        return sign | infinity | one / 2;
    if (value == 0 || isinf(value))
        return sign | (value == 0 ? 0 : infinity);

    int spacing = (int)fmax(ilogb(value), 1 - bias) - width;
    double rounded = ldexp(nearbyint(ldexp(fabs(value), -spacing)), spacing);
    if (rounded < ldexp(1, 1 - bias))
        return sign | (uint64_t)ldexp(rounded, bias - 1 + width);
    int exponent = ilogb(rounded);
    if (exponent > bias)
        return sign | infinity;
    return sign | (uint64_t)(exponent + bias) * one | ((uint64_t)ldexp(rounded, width - exponent) - one);
}
