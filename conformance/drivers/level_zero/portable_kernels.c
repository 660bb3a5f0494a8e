#include "level_zero/portable_kernels.h"

#include "engine/engine.h"

/* As much of OpenCL C as the kernels use. */
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef struct ulong2 {
    _Alignas(16) ulong x;
    ulong y;
} ulong2;

static _Thread_local ulong current_item;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define __kernel static inline __attribute__((always_inline))
#define __global
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define get_global_id(dimension) current_item

#include "kernels/kernels.cl"

/* Work-items have no order, so they run last to first. */
#define DEFINE_RUN(kernel, ...)                                                                     \
    static void run_##kernel(uchar *to, const uchar *from, const portable_job *job, uint64_t items) \
    {                                                                                               \
        const portable_job own = *job;                                                              \
        while (items > 0) {                                                                         \
            current_item = --items;                                                                 \
            kernel(to, from, __VA_ARGS__);                                                          \
        }                                                                                           \
    }
DEFINE_RUN(convert, own.conversion)
DEFINE_RUN(scatter, own.scatter)
DEFINE_RUN(fill, own.fill)
DEFINE_RUN(copy_rect, own.rect)
DEFINE_RUN(copy_list, own.list.job, own.list.words)

static job_footprint footprint_of_convert(const portable_job *any)
{
#define SIZES(from, to) {(uint64_t)format_size(FORMAT_##from), (uint64_t)format_size(FORMAT_##to)},
    const struct {
        uint64_t from, to;
    } sizes[] = { EACH_CONVERSION(SIZES) };
    const portable_conversion *job = &any->conversion;
    if (job->conversion >= COUNT_OF(sizes) || job->from_offset % ITEM_SIZE != 0 ||
        job->from_size % sizes[job->conversion].from != 0)
        violation("kernel-job", "convert cannot do conversion %lu of %lu bytes at offset %lu",
                  job->conversion, job->from_size, job->from_offset);
    uint64_t elements = job->from_size / sizes[job->conversion].from;
    return (job_footprint){.to = extent_of_range(job->to_offset, elements * sizes[job->conversion].to),
                           .from = extent_of_range(job->from_offset, job->from_size),
                           .from_padding = round_up(job->from_size, ITEM_SIZE) - job->from_size};
}

/* Other launches may write between the pieces, so only the lowest counts as the destination. */
static job_footprint footprint_of_scatter(const portable_job *any)
{
    const portable_scatter *job = &any->scatter;
    const portable_piece *lowest = job->pieces;
    uint64_t to_end = 0;
    uint64_t from_end = 0;
    for (const portable_piece *piece = job->pieces; piece < job->pieces + MOST_JOB_PIECES; piece++) {
        if (piece->size == 0 && piece != job->pieces)
            continue;
        if (piece->size == 0 || piece->start < from_end || (job->from_offset | piece->start) % ITEM_SIZE != 0)
            violation("kernel-job", "scatter cannot take %u bytes from %u past offset %lu", piece->size,
                      piece->start, job->from_offset);
        lowest = piece->to_offset < lowest->to_offset ? piece : lowest;
        to_end = max_u64(to_end, piece->to_offset + piece->size);
        from_end = (uint64_t)piece->start + piece->size;
    }
    return (job_footprint){.to = extent_of_range(lowest->to_offset, lowest->size),
                           .from = extent_of_range(job->from_offset, from_end),
                           .to_padding = to_end - lowest->to_offset - lowest->size,
                           .from_padding = round_up(from_end, ITEM_SIZE) - from_end};
}

static job_footprint footprint_of_fill(const portable_job *any)
{
    const portable_fill *job = &any->fill;
    if (job->pattern_size == 0 || job->pattern_size > LONGEST_JOB_PATTERN || job->items == 0 ||
        job->items * ITEM_SIZE % job->pattern_size != 0)
        violation("kernel-job", "fill cannot repeat a pattern of %lu bytes with %lu items", job->pattern_size,
                  job->items);
    return (job_footprint){.to = extent_of_range(job->to_offset, job->size)};
}

static job_footprint footprint_of_copy_rect(const portable_job *any)
{
    const portable_rect *job = &any->rect;
    uint64_t multiples = ITEM_SIZE | job->width | job->to_offset | job->from_offset;
    if (job->height > 1)
        multiples |= job->to_row_pitch | job->from_row_pitch;
    if (job->depth > 1)
        multiples |= job->to_slice_pitch | job->from_slice_pitch;
    uint64_t largest_unit = multiples & (0 - multiples);
    if (job->width == 0 || job->height == 0 || job->unit == 0 || largest_unit % job->unit != 0)
        violation("kernel-job", "copy_rect cannot copy %lu rows of %lu bytes in units of %lu", job->height,
                  job->width, job->unit);
    return (job_footprint){
        .to = {job->to_offset, job->width, job->height, job->depth, job->to_row_pitch, job->to_slice_pitch},
        .from = {job->from_offset, job->width, job->height, job->depth, job->from_row_pitch,
                 job->from_slice_pitch}};
}

/* As with a scatter, only the lowest block of a side counts. Gives how far the others reach past it. */
static uint64_t find_lowest_block(const portable_job *any, size_t side, uint64_t offset, extent *lowest)
{
    const portable_list *job = &any->list.job;
    const unsigned long *entry = any->list.words + job->list_offset;
    uint64_t end = 0;
    for (uint64_t i = 0, start = job->packed_start; i < job->count; i++, start = entry[2], entry += 3) {
        if (entry[2] <= start)
            violation("kernel-job", "entry %" PRIu64 " of a list has no bytes", i);
        if (i == 0 || offset + entry[side] < lowest->address)
            *lowest = extent_of_range(offset + entry[side], entry[2] - start);
        end = max_u64(end, offset + entry[side] + entry[2] - start);
    }
    return end - lowest->address - lowest->width;
}

static job_footprint footprint_of_copy_list(const portable_job *any)
{
    job_footprint touched = {0};
    touched.to_padding = find_lowest_block(any, 0, any->list.job.to_offset, &touched.to);
    touched.from_padding = find_lowest_block(any, 1, any->list.job.from_offset, &touched.from);
    return touched;
}

const portable_kernel *portable_kernel_named(const char *name)
{
    static const portable_kernel kernels[] = {
        {"convert", "kernel:convert", sizeof(portable_conversion), footprint_of_convert, run_convert, false},
        {"scatter", "kernel:scatter", sizeof(portable_scatter), footprint_of_scatter, run_scatter, false},
        {"fill", "kernel:fill", sizeof(portable_fill), footprint_of_fill, run_fill, false},
        {"copy_rect", "kernel:copy_rect", sizeof(portable_rect), footprint_of_copy_rect, run_copy_rect,
         false},
        {"copy_list", "kernel:copy_list", sizeof(portable_list), footprint_of_copy_list, run_copy_list, true},
    };
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        if (strcmp(kernels[i].name, name) == 0)
            return &kernels[i];
    return NULL;
}
