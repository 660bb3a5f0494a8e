#include "kernels.h"
#include "transfer/convert_kernel.h"

#include <memquay/file.h>

KERNEL_FUNCTION element_bits load_aligned(const void *elements, unsigned index, int size)
{
    if (size == 1)
        return ((const uint8_t *)elements)[index];
    if (size == 2)
        return ((const uint16_t *)elements)[index];
    if (size == 4)
        return ((const uint32_t *)elements)[index];
    return ((const uint64_t *)elements)[index];
}

KERNEL_FUNCTION void store(uint8_t *to, element_bits bits, int size)
{
    if ((uintptr_t)to % size != 0) {
        for (int i = 0; i < size; i++)
            to[i] = (uint8_t)(bits >> (8 * i));
    } else if (size == 2) {
        *(uint16_t *)to = (uint16_t)bits;
    } else if (size == 4) {
        *(uint32_t *)to = (uint32_t)bits;
    } else {
        *(uint64_t *)to = bits;
    }
}

KERNEL_FUNCTION void convert_tile(uint8_t *to, const void *tile, unsigned tile_size, int from_exponent_width,
                                  int from_fraction_width, int to_exponent_width, int to_fraction_width)
{
    int from_size = format_size(from_exponent_width, from_fraction_width);
    int to_size = format_size(to_exponent_width, to_fraction_width);
    to += (uint64_t)blockIdx.x * (CONVERT_TILE_SIZE / from_size) * to_size;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < tile_size / from_size; i += CONVERT_THREADS) {
        element_bits bits = load_aligned(tile, i, from_size);
        bits = convert_element(bits, from_exponent_width, from_fraction_width, to_exponent_width,
                               to_fraction_width);
        store(to + i * to_size, bits, to_size);
    }
}

/* The source is a pinned slot, read across the link, so nothing is staged on the device. Only wide loads
 * fill the link; shared memory lets the stores be contiguous too, whatever the two sizes are. */
extern "C" __global__ void __launch_bounds__(CONVERT_THREADS)
    convert(uint8_t *to, const uint4 *from, uint64_t from_size, int conversion)
{
    __shared__ uint4 tile[CONVERT_THREADS];
    uint64_t left = from_size - (uint64_t)blockIdx.x * CONVERT_TILE_SIZE;
    unsigned tile_size = left < CONVERT_TILE_SIZE ? (unsigned)left : CONVERT_TILE_SIZE;
    if (threadIdx.x * sizeof(uint4) < tile_size)
        tile[threadIdx.x] = from[(uint64_t)blockIdx.x * CONVERT_THREADS + threadIdx.x];
    __syncthreads();

#define CONVERT_CASE(source, target)                                         \
    case CONVERSION_KEY(MQY_DTYPE_##source, MQY_DTYPE_##target):             \
        convert_tile(to, tile, tile_size, FORMAT_##source, FORMAT_##target); \
        break;
    switch (conversion) {
        EACH_CONVERSION(CONVERT_CASE)
    }
}
