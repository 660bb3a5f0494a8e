/* The kernels' conversion, run on the host an element at a time, to check convert_on_host against. */
#ifndef MEMQUAY_KERNELS_CONVERT_REFERENCE_H
#define MEMQUAY_KERNELS_CONVERT_REFERENCE_H

#include "kernels/convert_kernel.h"

#include <memquay/file.h>

#include <string.h>

typedef struct type_pair {
    mqy_dtype from, to;
    int from_exponent_width, from_fraction_width, to_exponent_width, to_fraction_width;
} type_pair;

/* The members of a type_pair. */
#define TYPE_PAIR(from, to) MQY_DTYPE_##from, MQY_DTYPE_##to, FORMAT_##from, FORMAT_##to

static inline size_t pair_from_size(const type_pair *pair)
{
    return (size_t)format_size(pair->from_exponent_width, pair->from_fraction_width);
}

static inline size_t pair_to_size(const type_pair *pair)
{
    return (size_t)format_size(pair->to_exponent_width, pair->to_fraction_width);
}

static inline element_bits convert_reference(const type_pair *pair, const void *elements, size_t index)
{
    element_bits bits = 0;
    memcpy(&bits, (const char *)elements + index * pair_from_size(pair), pair_from_size(pair));
    return convert_element(bits, pair->from_exponent_width, pair->from_fraction_width,
                           pair->to_exponent_width, pair->to_fraction_width);
}

#endif
