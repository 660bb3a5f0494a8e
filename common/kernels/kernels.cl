/* The portable kernels: built at run time on OpenCL, and as SPIR-V for Level Zero. They use no barriers, no
 * floating point and no built-in function but get_global_id, so a software driver can compile them as C. */

/* A run-time compiler is given these two headers as text, ahead of this file, and builds one kernel at a
 * time. */
#ifndef MEMQUAY_KERNELS_CONVERT_KERNEL_H
#include "kernels/convert_kernel.h"
#include "kernels/kernel_jobs.h"
#endif

#if !defined(ONLY_ONE_KERNEL) || defined(WITH_convert)

KERNEL_FUNCTION void store_element(__global uchar *to, ulong bits, int size, int is_aligned)
{
    if (!is_aligned) {
        for (int i = 0; i < size; i++)
            to[i] = (uchar)(bits >> (8 * i));
    } else if (size == 2) {
        *(__global ushort *)to = (ushort)bits;
    } else if (size == 4) {
        *(__global uint *)to = (uint)bits;
    } else {
        *(__global ulong *)to = bits;
    }
}

KERNEL_FUNCTION void convert_item(__global uchar *to, ulong to_offset, ulong item, ulong2 source, int size,
                                  int from_exponent_width, int from_fraction_width, int to_exponent_width,
                                  int to_fraction_width)
{
    int from_size = format_size(from_exponent_width, from_fraction_width);
    int to_size = format_size(to_exponent_width, to_fraction_width);
    to += to_offset + item * (ulong)(ITEM_SIZE / from_size * to_size);
    for (int at = 0; at < size; at += from_size, to += to_size) {
        ulong bits = (at < 8 ? source.x : source.y) >> (at % 8 * 8) & ~(ulong)0 >> (64 - 8 * from_size);
        bits = convert_element(bits, from_exponent_width, from_fraction_width, to_exponent_width,
                               to_fraction_width);
        store_element(to, bits, to_size, to_offset % (ulong)to_size == 0);
    }
}

/* The source may lie across the link, which only wide loads fill. */
__kernel void convert(__global uchar *to, __global const uchar *from, portable_conversion job)
{
    ulong item = get_global_id(0);
    if (item * ITEM_SIZE >= job.from_size)
        return;
    ulong left = job.from_size - item * ITEM_SIZE;
    int size = left < ITEM_SIZE ? (int)left : ITEM_SIZE;
    ulong2 source = ((__global const ulong2 *)(from + job.from_offset))[item];

#define CONVERT_CASE(from_type, to_type)                                                           \
    case CONVERT_##from_type##_TO_##to_type:                                                       \
        convert_item(to, job.to_offset, item, source, size, FORMAT_##from_type, FORMAT_##to_type); \
        break;
    switch (job.conversion) {
        EACH_CONVERSION(CONVERT_CASE)
    default:
        break;
    }
#undef CONVERT_CASE
}

#endif
#if !defined(ONLY_ONE_KERNEL) || defined(WITH_scatter)

KERNEL_FUNCTION ulong bits_at(ulong2 vector, uint at)
{
    return (at < 8 ? vector.x : vector.y) >> (at % 8 * 8);
}

/* An item takes ITEM_SIZE bytes of the source, to whichever piece has them. */
__kernel void scatter(__global uchar *to, __global const uchar *from, portable_scatter job)
{
    uint start = (uint)get_global_id(0) * ITEM_SIZE;
    ulong to_offset = 0;
    uint left = 0;
    /* With an index that is not constant, a compiler may copy the whole job for each item. */
#ifdef __OPENCL_C_VERSION__
#pragma unroll
#endif
    for (int i = 0; i < MOST_JOB_PIECES; i++) {
        uint into = start - job.pieces[i].start;
        if (into < job.pieces[i].size) {
            to_offset = job.pieces[i].to_offset + into;
            left = job.pieces[i].size - into;
        }
    }
    if (left == 0)
        return;
    ulong2 source = *(__global const ulong2 *)(from + job.from_offset + start);
    to += to_offset;
    if (left >= ITEM_SIZE && to_offset % ITEM_SIZE == 0) {
        *(__global ulong2 *)to = source;
    } else if (left >= ITEM_SIZE && to_offset % 4 == 0) {
        for (uint at = 0; at < ITEM_SIZE; at += 4)
            *(__global uint *)(to + at) = (uint)bits_at(source, at);
    } else {
        for (uint at = 0; at < left && at < ITEM_SIZE; at++)
            to[at] = (uchar)bits_at(source, at);
    }
}

#endif
#if !defined(ONLY_ONE_KERNEL) || defined(WITH_fill)

KERNEL_FUNCTION ulong pattern_word(const portable_fill *job, ulong start)
{
    uint size = (uint)job->pattern_size;
    uint at = (uint)(start % size);
    ulong word = 0;
    for (int shift = 0; shift < 64; shift += 8) {
        word |= (ulong)job->pattern[at] << shift;
        at = at + 1 == size ? 0 : at + 1;
    }
    return word;
}

/* Each item meets the pattern at the same point in every round, so it builds its vector once. */
__kernel void fill(__global uchar *to, __global const uchar *from, portable_fill job)
{
    (void)from;
    ulong item = get_global_id(0);
    if (item >= job.items)
        return;
    to += job.to_offset;
    ulong head = (0 - job.to_offset) % ITEM_SIZE;
    head = head < job.size ? head : job.size;
    ulong vectors = (job.size - head) / ITEM_SIZE;
    for (ulong at = item; at < head; at += job.items)
        to[at] = job.pattern[at % job.pattern_size];
    for (ulong at = head + vectors * ITEM_SIZE + item; at < job.size; at += job.items)
        to[at] = job.pattern[at % job.pattern_size];

    ulong2 vector;
    vector.x = pattern_word(&job, head + item * ITEM_SIZE);
    vector.y = pattern_word(&job, head + item * ITEM_SIZE + 8);
    for (ulong at = item; at < vectors; at += job.items)
        ((__global ulong2 *)(to + head))[at] = vector;
}

#endif
#if !defined(ONLY_ONE_KERNEL) || defined(WITH_copy_rect)

/* An item copies up to ITEM_SIZE bytes of one row. */
__kernel void copy_rect(__global uchar *to, __global const uchar *from, portable_rect job)
{
    ulong item = get_global_id(0);
    ulong items_per_row = (job.width + ITEM_SIZE - 1) / ITEM_SIZE;
    ulong row = item / items_per_row;
    ulong z = row / job.height;
    if (z >= job.depth)
        return;
    ulong x = (item - row * items_per_row) * ITEM_SIZE;
    ulong y = row - z * job.height;
    to += job.to_offset + z * job.to_slice_pitch + y * job.to_row_pitch + x;
    from += job.from_offset + z * job.from_slice_pitch + y * job.from_row_pitch + x;
    uint size = job.width - x < ITEM_SIZE ? (uint)(job.width - x) : ITEM_SIZE;

    if (job.unit == ITEM_SIZE) {
        *(__global ulong2 *)to = *(__global const ulong2 *)from;
    } else if (job.unit >= 4) {
        for (uint at = 0; at < size; at += 4)
            *(__global uint *)(to + at) = *(__global const uint *)(from + at);
    } else {
        for (uint at = 0; at < size; at++)
            to[at] = from[at];
    }
}

#endif
#if !defined(ONLY_ONE_KERNEL) || defined(WITH_copy_list)

/* The first entry whose weight ends after the point. It first tries the one that it would be if all had one
 * size. */
KERNEL_FUNCTION ulong find_entry(__global const ulong *list, ulong count, ulong packed_start, ulong point)
{
    ulong low = 0;
    ulong high = count - 1;
    ulong guess = (point - packed_start) / ((list[3 * high + 2] - packed_start) / count + LIST_ROW_SIZE);
    for (ulong round = 0; low < high; round++) {
        ulong middle =
            round < 2 && guess - round >= low && guess - round < high ? guess - round : (low + high) / 2;
        if (list[3 * middle + 2] + (middle + 1) * LIST_ROW_SIZE > point)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

KERNEL_FUNCTION void copy_item(__global uchar *to, __global const uchar *from, ulong size, ulong offset_bits)
{
    if (size >= ITEM_SIZE && offset_bits % ITEM_SIZE == 0) {
        *(__global ulong2 *)to = *(__global const ulong2 *)from;
    } else if (size >= ITEM_SIZE && offset_bits % 4 == 0) {
        for (uint at = 0; at < ITEM_SIZE; at += 4)
            *(__global uint *)(to + at) = *(__global const uint *)(from + at);
    } else {
        for (uint at = 0; at < size && at < ITEM_SIZE; at++)
            to[at] = from[at];
    }
}

/* A team moves the rows of LIST_ROW_SIZE bytes that start in its share. */
__kernel void copy_list(__global uchar *to, __global const uchar *from, portable_list job,
                        __global const ulong *list)
{
    ulong begin = job.packed_start + get_global_id(0) / LIST_TEAM * job.share;
    ulong end = begin + job.share;
    ulong column = get_global_id(0) % LIST_TEAM * ITEM_SIZE;
    list += job.list_offset;
    ulong i = find_entry(list, job.count, job.packed_start, begin);
    for (ulong start = i > 0 ? list[3 * i - 1] : job.packed_start;
         i < job.count && start + i * LIST_ROW_SIZE < end; i++) {
        ulong weight = start + i * LIST_ROW_SIZE;
        ulong to_offset = job.to_offset + list[3 * i];
        ulong from_offset = job.from_offset + list[3 * i + 1];
        ulong size = list[3 * i + 2] - start;
        ulong row = begin > weight ? (begin - weight + LIST_ROW_SIZE - 1) / LIST_ROW_SIZE * LIST_ROW_SIZE : 0;
        for (; row + column < size && weight + row < end; row += LIST_ROW_SIZE)
            copy_item(to + (to_offset + row + column), from + (from_offset + row + column),
                      size - row - column, to_offset | from_offset);
        start += size;
    }
}

#endif
