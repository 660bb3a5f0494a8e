#include "kernels.h"
#include "kernels/convert_kernel.h"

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

KERNEL_FUNCTION void convert_tile(uint8_t *to, unsigned start, const void *tile, unsigned tile_size,
                                  int from_exponent_width, int from_fraction_width, int to_exponent_width,
                                  int to_fraction_width)
{
    int from_size = format_size(from_exponent_width, from_fraction_width);
    int to_size = format_size(to_exponent_width, to_fraction_width);
    to += (uint64_t)(start / from_size) * to_size;
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < tile_size / from_size; i += BLOCK_THREADS) {
        element_bits bits = load_aligned(tile, i, from_size);
        bits = convert_element(bits, from_exponent_width, from_fraction_width, to_exponent_width,
                               to_fraction_width);
        store(to + i * to_size, bits, to_size);
    }
}

/* The vector that starts shift bytes into the aligned one at the address. */
KERNEL_FUNCTION ulonglong2 load_shifted(uint64_t address, unsigned shift)
{
    ulonglong2 low = *(const ulonglong2 *)address;
    if (shift == 0)
        return low;
    ulonglong2 high = *(const ulonglong2 *)(address + VECTOR_SIZE);
    uint64_t first = shift < 8 ? low.x : low.y;
    uint64_t second = shift < 8 ? low.y : high.x;
    uint64_t third = shift < 8 ? high.x : high.y;
    unsigned bits = shift % 8 * 8;
    return {first >> bits | second << 1 << (63 - bits), second >> bits | third << 1 << (63 - bits)};
}

/* In vectors that are aligned at the destination, and byte by byte before and after them. */
KERNEL_FUNCTION void store_tile(uint8_t *to, const uint4 *tile, unsigned size)
{
    const uint8_t *bytes = (const uint8_t *)tile;
    unsigned head = min((unsigned)(-(uintptr_t)to % VECTOR_SIZE), size);
    unsigned vectors = (size - head) / VECTOR_SIZE;
    unsigned tail = head + vectors * VECTOR_SIZE;
    if (threadIdx.x < head)
        to[threadIdx.x] = bytes[threadIdx.x];
    if (threadIdx.x < vectors)
        ((ulonglong2 *)(to + head))[threadIdx.x] = load_shifted((uint64_t)(tile + threadIdx.x), head);
    if (tail + threadIdx.x < size)
        to[tail + threadIdx.x] = bytes[tail + threadIdx.x];
}

/* The source is scratch memory, or a pinned slot that is read across the link. Only wide loads
 * fill the link; shared memory lets the stores be contiguous too, whatever the two sizes are. */
KERNEL_FUNCTION void deliver_tile(const convert_job job, unsigned index)
{
    __shared__ uint4 tile[BLOCK_THREADS];
    uint8_t *to = (uint8_t *)job.to;
    unsigned start = index * CONVERT_TILE_SIZE;
    unsigned size = min(job.size - start, (unsigned)CONVERT_TILE_SIZE);
    if (threadIdx.x * VECTOR_SIZE < size)
        tile[threadIdx.x] = ((const uint4 *)job.from)[index * BLOCK_THREADS + threadIdx.x];
    __syncthreads();

#define CONVERT_CASE(source, target)                                           \
    case CONVERSION_KEY(MQY_DTYPE_##source, MQY_DTYPE_##target):               \
        convert_tile(to, start, tile, size, FORMAT_##source, FORMAT_##target); \
        break;
    switch (job.conversion) {
        EACH_CONVERSION(CONVERT_CASE)
    case NO_CONVERSION:
        store_tile(to + start, tile, size);
        break;
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) convert(const convert_job job)
{
    deliver_tile(job, blockIdx.x);
}

/* A block's piece is the last one that does not start after it. */
extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) scatter(const scatter_job job)
{
    unsigned piece = 0;
#pragma unroll
    for (unsigned step = MOST_SCATTERED_PIECES / 2; step > 0; step /= 2) {
        if (piece + step < job.count && job.first_blocks[piece + step] <= blockIdx.x)
            piece += step;
    }
    deliver_tile(job.pieces[piece], blockIdx.x - job.first_blocks[piece]);
}

/* Each thread meets the pattern at the same point in every round, so it builds its vector once. */
extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) fill(const fill_job job)
{
    __shared__ uint8_t pattern[LONGEST_KERNEL_PATTERN + VECTOR_SIZE];
    if (threadIdx.x < job.pattern_size + VECTOR_SIZE)
        pattern[threadIdx.x] = job.pattern[threadIdx.x % job.pattern_size];
    __syncthreads();

    uint8_t *to = (uint8_t *)job.to;
    uint64_t head = min((uint64_t)(-job.to % VECTOR_SIZE), job.size);
    uint64_t vectors = (job.size - head) / VECTOR_SIZE;
    uint64_t tail = head + vectors * VECTOR_SIZE;
    if (blockIdx.x == 0 && threadIdx.x < head)
        to[threadIdx.x] = pattern[threadIdx.x];
    if (blockIdx.x == 0 && tail + threadIdx.x < job.size)
        to[tail + threadIdx.x] = pattern[tail % job.pattern_size + threadIdx.x];

    unsigned block_start = blockIdx.x % job.pattern_size * BLOCK_THREADS * VECTOR_SIZE;
    unsigned phase = (block_start + (unsigned)head + threadIdx.x * VECTOR_SIZE) % job.pattern_size;
    uint4 vector;
    memcpy(&vector, pattern + phase, VECTOR_SIZE);
    uint64_t stride = (uint64_t)gridDim.x * BLOCK_THREADS;
    for (uint64_t i = (uint64_t)blockIdx.x * BLOCK_THREADS + threadIdx.x; i < vectors; i += stride)
        ((uint4 *)(to + head))[i] = vector;
}

/* Where a block's tile starts in the rect. */
struct rect_corner {
    uint64_t y, z;
    uint32_t x;
};

template <bool stores, typename word> KERNEL_FUNCTION void move_word(word *in_tile, uint64_t address)
{
    if (stores)
        *(word *)address = *in_tile;
    else
        *in_tile = *(const word *)address;
}

/* A side that is packed may lie across the link, which only wide accesses fill. */
template <bool stores, typename unit>
KERNEL_FUNCTION void move_tile(uint4 *tile, unsigned size, const rect_job &job, const rect_side &side,
                               const rect_corner &corner)
{
    bool is_packed = side.row_pitch == job.width && side.slice_pitch == job.height * job.width;
    if (is_packed && side.start % VECTOR_SIZE == 0 && size == RECT_TILE_SIZE) {
        move_word<stores>(tile + threadIdx.x,
                          side.start + (uint64_t)blockIdx.x * RECT_TILE_SIZE + threadIdx.x * VECTOR_SIZE);
        return;
    }
#pragma unroll
    for (unsigned round = 0; round < VECTOR_SIZE / sizeof(unit); round++) {
        unsigned index = round * BLOCK_THREADS + threadIdx.x;
        unsigned x = corner.x + index * (unsigned)sizeof(unit);
        uint64_t y = corner.y + x / job.width;
        uint64_t slices =
            y < job.height ? 0 : (unsigned)(y - job.height) / (unsigned)min(job.height, 1ul << 31) + 1;
        uint64_t offset = x % job.width + (y - slices * job.height) * side.row_pitch +
                          (corner.z + slices) * side.slice_pitch;
        if (index * sizeof(unit) < size)
            move_word<stores>((unit *)tile + index, side.start + offset);
    }
}

template <typename unit>
KERNEL_FUNCTION void copy_tile(uint4 *tile, const rect_job &job, const rect_corner &corner)
{
    unsigned size = (unsigned)min(job.size - (uint64_t)blockIdx.x * RECT_TILE_SIZE, (uint64_t)RECT_TILE_SIZE);
    move_tile<false, unit>(tile, size, job, job.from, corner);
    __syncthreads();
    move_tile<true, unit>(tile, size, job, job.to, corner);
}

/* A block moves one tile of the packed bytes through shared memory, so each side is accessed as it suits. */
extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) copy_rect(const rect_job job)
{
    __shared__ uint4 tile[BLOCK_THREADS];
    __shared__ rect_corner corner;
    if (threadIdx.x == 0) {
        uint64_t first = (uint64_t)blockIdx.x * RECT_TILE_SIZE;
        uint64_t row = first / job.width;
        corner = {row % job.height, row / job.height, (uint32_t)(first % job.width)};
    }
    __syncthreads();
    if (job.unit == 16)
        copy_tile<uint4>(tile, job, corner);
    else if (job.unit == 8)
        copy_tile<uint64_t>(tile, job, corner);
    else if (job.unit == 4)
        copy_tile<uint32_t>(tile, job, corner);
    else if (job.unit == 2)
        copy_tile<uint16_t>(tile, job, corner);
    else
        copy_tile<uint8_t>(tile, job, corner);
}

/* All loads come first, so that they wait together. */
KERNEL_FUNCTION void copy_edge(uint8_t *to, const uint8_t *from, int64_t x, int64_t width)
{
    uint8_t bytes[VECTOR_SIZE];
#pragma unroll
    for (int i = 0; i < VECTOR_SIZE; i++)
        bytes[i] = x + i >= 0 && x + i < width ? from[x + i] : 0;
#pragma unroll
    for (int i = 0; i < VECTOR_SIZE; i++) {
        if (x + i >= 0 && x + i < width)
            to[x + i] = bytes[i];
    }
}

/* A warp moves one piece of a row, in vectors that are aligned at the destination. Those that would reach
 * past either side's row go byte by byte. */
KERNEL_FUNCTION void copy_row_piece(uint64_t to, uint64_t from, int64_t width, uint64_t piece)
{
    unsigned shift = (unsigned)(from - to) % VECTOR_SIZE;
    int64_t last_whole = width + shift - (shift ? 2 : 1) * VECTOR_SIZE;
    int64_t start =
        (int64_t)(piece * ROW_PIECE_SIZE + threadIdx.x % WARP_THREADS * VECTOR_SIZE - to % VECTOR_SIZE);

    ulonglong2 vectors[ROW_PIECE_ROUNDS];
#pragma unroll
    for (int round = 0; round < ROW_PIECE_ROUNDS; round++) {
        int64_t x = start + round * WARP_THREADS * VECTOR_SIZE;
        if (x >= shift && x <= last_whole)
            vectors[round] = load_shifted(from + x - shift, shift);
    }
#pragma unroll
    for (int round = 0; round < ROW_PIECE_ROUNDS; round++) {
        int64_t x = start + round * WARP_THREADS * VECTOR_SIZE;
        if (x >= shift && x <= last_whole)
            *(ulonglong2 *)(to + x) = vectors[round];
        else if (x < width)
            copy_edge((uint8_t *)to, (const uint8_t *)from, x, width);
    }
}

/* For wide rows, and linear copies. */
extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) copy_rows(const rows_job job)
{
    uint64_t piece = (uint64_t)blockIdx.x * BLOCK_WARPS + threadIdx.x / WARP_THREADS;
    uint64_t row = job.rows == 1 ? 0 : piece / job.pieces_per_row;
    if (row >= job.rows)
        return;
    uint64_t z = row < job.height ? 0 : row / job.height;
    uint64_t y = row - z * job.height;
    uint64_t to = job.to.start + z * job.to.slice_pitch + y * job.to.row_pitch;
    uint64_t from = job.from.start + z * job.from.slice_pitch + y * job.from.row_pitch;
    copy_row_piece(to, from, (int64_t)job.width, piece - row * job.pieces_per_row);
}

struct list_entry {
    uint64_t to, from, packed_end;
};

/* The first entry whose weight ends after the point. The list lies across the link, where each look takes a
 * microsecond, so it first tries the one that it would be if all had one size. */
KERNEL_FUNCTION uint64_t find_entry(const list_job &job, uint64_t point)
{
    const list_entry *list = (const list_entry *)job.list;
    uint64_t low = 0;
    uint64_t high = job.count - 1;
    uint64_t guess = point / (list[high].packed_end / job.count + ROW_PIECE_SIZE);
    for (uint64_t round = 0; low < high; round++) {
        uint64_t middle = round < 2 ? min(max(guess - round, low), high - 1) : (low + high) / 2;
        if (list[middle].packed_end + (middle + 1) * ROW_PIECE_SIZE > point)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* A block moves the pieces that start in its share. Its warps take them in turn. */
extern "C" __global__ void __launch_bounds__(BLOCK_THREADS) copy_list(const list_job job)
{
    __shared__ list_entry batch[1 + LIST_BATCH]; /* with the entry before it */
    __shared__ uint64_t first_entry;
    uint64_t begin = blockIdx.x * job.share;
    uint64_t end = begin + job.share;
    if (threadIdx.x == 0)
        first_entry = begin > 0 ? find_entry(job, begin) : 0;
    __syncthreads();

    unsigned turn = threadIdx.x / WARP_THREADS;
    for (uint64_t first = first_entry; first < job.count; first += LIST_BATCH) {
        unsigned count = (unsigned)min(job.count - first, (uint64_t)LIST_BATCH);
        if (threadIdx.x < 3 * (count + 1))
            ((uint64_t *)batch)[threadIdx.x] =
                3 * first + threadIdx.x < 3 ? 0 : ((const uint64_t *)job.list)[3 * first + threadIdx.x - 3];
        __syncthreads();
        for (unsigned i = 0; i < count; i++) {
            uint64_t weight = batch[i].packed_end + (first + i) * ROW_PIECE_SIZE;
            if (weight >= end)
                return;
            uint64_t to = job.to + batch[i + 1].to;
            uint64_t size = batch[i + 1].packed_end - batch[i].packed_end;
            uint64_t span = min(to % VECTOR_SIZE + size, end - weight);
            uint64_t piece = (begin - min(begin, weight) + ROW_PIECE_SIZE - 1) / ROW_PIECE_SIZE;
            uint64_t beyond = max((span + ROW_PIECE_SIZE - 1) / ROW_PIECE_SIZE, piece);
            for (piece += turn; piece < beyond; piece += BLOCK_WARPS)
                copy_row_piece(to, job.from + batch[i + 1].from, (int64_t)size, piece);
            turn = (unsigned)(piece - beyond);
        }
        __syncthreads();
    }
}
