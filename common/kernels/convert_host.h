/* Conversion on the host. It is all in this header, so that adapters can use it and link nothing. */
#ifndef MEMQUAY_KERNELS_CONVERT_HOST_H
#define MEMQUAY_KERNELS_CONVERT_HOST_H

#include "kernels/convert_kernel.h"

#include <memquay/file.h>

#include <string.h>

_Static_assert(sizeof(element_bits) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "Memquay needs a 64-bit, little-endian machine");

KERNEL_FUNCTION void convert_elements(unsigned char *to, const unsigned char *from, uint64_t size,
                                      int from_exponent_width, int from_fraction_width, int to_exponent_width,
                                      int to_fraction_width)
{
    size_t from_size = (size_t)format_size(from_exponent_width, from_fraction_width);
    size_t to_size = (size_t)format_size(to_exponent_width, to_fraction_width);
    for (uint64_t i = 0; i < size / from_size; i++) {
        element_bits bits = 0;
        memcpy(&bits, from + i * from_size, from_size);
        bits = convert_element(bits, from_exponent_width, from_fraction_width, to_exponent_width,
                               to_fraction_width);
        memcpy(to + i * to_size, &bits, to_size);
    }
}

/* Converts size bytes of the source. The types are a pair in EACH_CONVERSION. Neither pointer needs to be
 * aligned. */
static inline void convert_on_host(void *to, mqy_dtype to_type, const void *from, mqy_dtype from_type,
                                   uint64_t size)
{
#define CONVERT_CASE(source, target)                                        \
    case CONVERSION_KEY(MQY_DTYPE_##source, MQY_DTYPE_##target):            \
        convert_elements(to, from, size, FORMAT_##source, FORMAT_##target); \
        break;
    switch (CONVERSION_KEY(from_type, to_type)) {
        EACH_CONVERSION(CONVERT_CASE)
    default:
        break;
    }
#undef CONVERT_CASE
}

#endif
