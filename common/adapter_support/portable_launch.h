/* For adapters: launches of the kernels in kernels.cl. Each location's memory is a kernel argument. */
#ifndef MEMQUAY_ADAPTER_SUPPORT_PORTABLE_LAUNCH_H
#define MEMQUAY_ADAPTER_SUPPORT_PORTABLE_LAUNCH_H

#include "kernels/block_list.h"
#include "kernels/convert_kernel.h"
#include "kernels/general_copy.h"
#include "kernels/kernel_jobs.h"

typedef enum portable_kernel {
    PORTABLE_CONVERT,
    PORTABLE_SCATTER,
    PORTABLE_FILL,
    PORTABLE_RECT,
    PORTABLE_LIST,
    PORTABLE_KERNEL_COUNT
} portable_kernel;

enum {
    PORTABLE_GROUP_SIZE = 128,
    VECTORS_PER_FILL_ITEM = 32,
    MOST_FILL_ITEMS = 1 << 24,
    SMALLEST_LIST_SHARE = 4 * LIST_ROW_SIZE,
    MOST_LIST_TEAMS = 1 << 15
};

/* Some devices count work-items in 32 bits. */
#define PORTABLE_RECT_LIMITS ((box_limits){INT32_MAX, .has_any_slice = true})

typedef struct portable_launch {
    portable_kernel kernel;
    void *to, *from;
    uint64_t items;
    size_t job_size;
    union {
        portable_conversion conversion;
        portable_scatter scatter;
        portable_fill fill;
        portable_rect rect;
        portable_list list;
    } job;
    const void *list; /* a fourth argument, or NULL */
} portable_launch;

static inline const char *portable_kernel_name(portable_kernel kernel)
{
    static const char *const names[PORTABLE_KERNEL_COUNT] = {"convert", "scatter", "fill", "copy_rect",
                                                             "copy_list"};
    return names[kernel];
}

static inline conversion_number conversion_number_of(mqy_dtype from_type, mqy_dtype to_type)
{
#define CONVERSION_ENTRY(from, to) [MQY_DTYPE_##from][MQY_DTYPE_##to] = CONVERT_##from##_TO_##to,
    static const unsigned char numbers[MQY_DTYPE_F8_E5M2 + 1][MQY_DTYPE_F64 + 1] = {
        EACH_CONVERSION(CONVERSION_ENTRY)
    };
#undef CONVERSION_ENTRY
    return (conversion_number)numbers[from_type][to_type];
}

static inline portable_launch launch_of_conversion(mqy_location to, mqy_location from,
                                                   const mqy_convert_segment *segment)
{
    portable_conversion job = {to.offset, from.offset, segment->size,
                               conversion_number_of(segment->from_type, segment->to_type)};
    return (portable_launch){PORTABLE_CONVERT, to.memory,
                             from.memory,      divide_up(segment->size, ITEM_SIZE),
                             sizeof job,       .job.conversion = job};
}

static inline portable_kernel kernel_for_segment(const mqy_convert_segment *segment)
{
    return segment->from_type == segment->to_type ? PORTABLE_SCATTER : PORTABLE_CONVERT;
}

static inline bool continues_scatter(const mqy_convert_segment *segment, const mqy_convert_segment *before)
{
    return kernel_for_segment(segment) == PORTABLE_SCATTER && segment->to.memory == before->to.memory &&
           segment->slot_offset >= before->slot_offset + before->size;
}

/* The launch for the next conversion, or for a run of copies to one memory; it moves *next past them. memory
 * is where kernels find the start of that segment's memory, and slot likewise. */
static inline portable_launch launch_of_segments(mqy_location memory, void *slot,
                                                 const mqy_convert_segment **next,
                                                 const mqy_convert_segment *end)
{
    const mqy_convert_segment *first = (*next)++;
    if (kernel_for_segment(first) == PORTABLE_CONVERT)
        return launch_of_conversion((mqy_location){memory.memory, memory.offset + first->to.offset},
                                    (mqy_location){slot, first->slot_offset}, first);
    while (*next < end && *next - first < MOST_JOB_PIECES && continues_scatter(*next, *next - 1))
        ++*next;
    portable_scatter job = {.from_offset = first->slot_offset};
    uint64_t span = 0;
    for (const mqy_convert_segment *segment = first; segment < *next; segment++) {
        uint64_t start = segment->slot_offset - first->slot_offset;
        job.pieces[segment - first] =
            (portable_piece){memory.offset + segment->to.offset, (unsigned)start, (unsigned)segment->size};
        span = start + segment->size;
    }
    return (portable_launch){PORTABLE_SCATTER,           memory.memory, slot,
                             divide_up(span, ITEM_SIZE), sizeof job,    .job.scatter = job};
}

/* The pattern is at most LONGEST_JOB_PATTERN. */
static inline portable_launch launch_of_fill(mqy_location to, const mqy_fill_segment *segment)
{
    uint64_t items = min_u64(divide_up(segment->size, ITEM_SIZE * VECTORS_PER_FILL_ITEM), MOST_FILL_ITEMS);
    /* Whole groups keep each round's stores aligned. */
    uint64_t odd_part = segment->pattern_size >> __builtin_ctzll(segment->pattern_size);
    items = round_up(items, odd_part * PORTABLE_GROUP_SIZE);
    portable_fill job = {to.offset, segment->size, items, segment->pattern_size, {0}};
    memcpy(job.pattern, segment->pattern, segment->pattern_size);
    return (portable_launch){PORTABLE_FILL, to.memory, to.memory, items, sizeof job, .job.fill = job};
}

static inline portable_launch launch_of_rect(mqy_location to, mqy_location from, const general_copy *copy)
{
    mqy_extent extent = copy->extent;
    portable_rect job = {to.offset,
                         copy->to.pitches.row,
                         copy->to.pitches.slice,
                         from.offset,
                         copy->from.pitches.row,
                         copy->from.pitches.slice,
                         extent.width,
                         extent.height,
                         extent.depth,
                         copy_unit(copy, to.offset, from.offset, ITEM_SIZE)};
    uint64_t items = divide_up(extent.width, ITEM_SIZE) * extent.height * extent.depth;
    return (portable_launch){PORTABLE_RECT, to.memory, from.memory, items, sizeof job, .job.rect = job};
}

/* From the lowest byte of one side to the end of the highest, as offsets in its memory. */
typedef struct list_span {
    uint64_t begin, end;
} list_span;

static inline list_span span_of_blocks(const mqy_block_copy *copy, bool of_destination)
{
    uint64_t base = of_destination ? copy->to.offset : copy->from.offset;
    list_span span = {UINT64_MAX, 0};
    for (size_t i = 0; i < copy->count; i++) {
        uint64_t begin = base + (of_destination ? copy->blocks[i].to : copy->blocks[i].from);
        span.begin = min_u64(span.begin, begin);
        span.end = max_u64(span.end, begin + listed_block_size(copy->blocks, i));
    }
    return span;
}

/* The list's offset is a multiple of 8. packed_start is not 0 for the later parts of a list. */
static inline portable_launch launch_of_list(mqy_location to, mqy_location from, mqy_location list,
                                             const mqy_block_copy *copy, uint64_t packed_start)
{
    uint64_t weight = blocks_size(copy) - packed_start + copy->count * LIST_ROW_SIZE;
    portable_list job = {
        to.offset,   from.offset,  list.offset / sizeof(uint64_t),
        copy->count, packed_start, max_u64(divide_up(weight, MOST_LIST_TEAMS), SMALLEST_LIST_SHARE)};
    return (portable_launch){
        PORTABLE_LIST, to.memory,       from.memory,        divide_up(weight, job.share) * LIST_TEAM,
        sizeof job,    .job.list = job, .list = list.memory};
}

#endif
