#include "kernel_models.h"

#include "cuda/kernels.h"
#include "kernels/block_list.h"
#include "kernels/convert_host.h"
#include "kernels/convert_kernel.h"

typedef struct conversion {
    mqy_dtype from_type, to_type;
    int from_size, to_size;
} conversion;

typedef struct convert_command {
    command base;
    conversion types;
    uint64_t from_size;
} convert_command;

typedef struct fill_command {
    command base;
    fill_job job;
} fill_command;

/* A kernel that takes a tile a block has no check for blocks beyond the last. */
static void check_block_a_tile(const launch *call, uint64_t size, uint64_t tile_size)
{
    if (call->blocks != divide_up(size, tile_size))
        violation("kernel-grid", "%s has %" PRIu64 " blocks, but %" PRIu64 " bytes take exactly %" PRIu64,
                  call->kernel, call->blocks, size, divide_up(size, tile_size));
}

static conversion conversion_with_key(int key)
{
#define CONVERSION_ROW(from, to) \
    {MQY_DTYPE_##from, MQY_DTYPE_##to, format_size(FORMAT_##from), format_size(FORMAT_##to)},
    const conversion known[] = { EACH_CONVERSION(CONVERSION_ROW) };
    if (key == NO_CONVERSION)
        return (conversion){MQY_DTYPE_BYTES, MQY_DTYPE_BYTES, 1, 1};
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (CONVERSION_KEY(known[i].from_type, known[i].to_type) == key)
            return known[i];
    }
    violation("kernel-job", "convert has no conversion %d", key);
}

static void run_convert(operation *work)
{
    const convert_command *convert = (convert_command *)work;
    if (convert->types.from_type == convert->types.to_type)
        memcpy(work->to.bytes, work->from.bytes, convert->from_size);
    else
        convert_on_host(work->to.bytes, convert->types.to_type, work->from.bytes, convert->types.from_type,
                        convert->from_size);
}

static command *new_conversion(const launch *call, const convert_job *job)
{
    conversion types = conversion_with_key(job->conversion);
    if (job->from % VECTOR_SIZE != 0)
        violation("alignment", "%s loads vectors from %#" PRIx64, call->kernel, job->from);
    if (job->size == 0 || job->size % (uint64_t)types.from_size != 0)
        violation("kernel-job", "%s gets %" PRIu32 " bytes of %d-byte elements", call->kernel, job->size,
                  types.from_size);

    uint64_t to_size = job->size / (uint64_t)types.from_size * (uint64_t)types.to_size;
    convert_command *convert = engine_new(sizeof *convert);
    *convert = (convert_command){{.work.run = run_convert}, types, job->size};
    convert->base.work.to = reach_device_memory(call->user, extent_of_range(job->to, to_size));
    /* It loads the last vector whole. */
    convert->base.work.from =
        reach_device_memory(call->user, extent_of_range(job->from, round_up(job->size, VECTOR_SIZE)));
    return &convert->base;
}

static command *prepare_convert(const launch *call)
{
    const convert_job *job = call->arguments[0];
    check_block_a_tile(call, job->size, CONVERT_TILE_SIZE);
    return new_conversion(call, job);
}

/* The real kernel's pieces run all at once. Returns the last link of the list. */
static command **check_apart(command **link, const command *added)
{
    for (; *link; link = &(*link)->next_piece) {
        if (extents_overlap(&(*link)->work.to.area, &added->work.to.area))
            violation("race", "two pieces of a scatter write near %#" PRIxPTR, added->work.to.area.address);
    }
    return link;
}

static command *prepare_scatter(const launch *call)
{
    const scatter_job *job = call->arguments[0];
    if (job->count == 0 || job->count > MOST_SCATTERED_PIECES)
        violation("kernel-job", "scatter gets %" PRIu32 " pieces", job->count);
    command *first = NULL;
    uint64_t blocks = 0;
    for (uint32_t i = 0; i < job->count; i++) {
        if (job->first_blocks[i] != blocks)
            violation("kernel-job",
                      "piece %" PRIu32 " of a scatter starts at block %" PRIu32 ", not %" PRIu64, i,
                      job->first_blocks[i], blocks);
        blocks += divide_up(job->pieces[i].size, CONVERT_TILE_SIZE);
        command *piece = new_conversion(call, &job->pieces[i]);
        *check_apart(&first, piece) = piece;
    }
    check_block_a_tile(call, blocks * CONVERT_TILE_SIZE, CONVERT_TILE_SIZE);
    return first;
}

static void run_fill(operation *work)
{
    const fill_job *job = &((fill_command *)work)->job;
    operand_fill(&work->to, job->pattern, job->pattern_size);
}

/* Its threads stride over the whole range, so any number of blocks covers it. */
static command *prepare_fill(const launch *call)
{
    const fill_job *job = call->arguments[0];
    if (job->pattern_size == 0 || job->pattern_size > LONGEST_KERNEL_PATTERN)
        violation("kernel-job", "fill gets a pattern of %" PRIu32 " bytes", job->pattern_size);
    if (call->blocks * BLOCK_THREADS * VECTOR_SIZE % job->pattern_size != 0)
        violation("kernel-grid",
                  "the stride of %" PRIu64 " blocks is no multiple of a pattern of %" PRIu32 " bytes",
                  call->blocks, job->pattern_size);
    fill_command *fill = engine_new(sizeof *fill);
    *fill = (fill_command){{.work.run = run_fill}, *job};
    fill->base.work.to = reach_device_memory(call->user, extent_of_range(job->to, job->size));
    return &fill->base;
}

static void run_copy(operation *work)
{
    operand_copy(&work->to, &work->from);
}

static extent shape_of(const launch *call, uint64_t width, uint64_t height, uint64_t rows)
{
    if (width == 0 || height == 0 || rows == 0 || rows % height != 0)
        violation("kernel-job", "%s gets %" PRIu64 " rows of %" PRIu64 " bytes in slices of %" PRIu64,
                  call->kernel, rows, width, height);
    return (extent){.width = width, .height = height, .depth = rows / height};
}

static extent place_shape(extent shape, rect_side side)
{
    return (extent){side.start, shape.width, shape.height, shape.depth, side.row_pitch, side.slice_pitch};
}

static command *new_copy(const launch *call, extent shape, rect_side to, rect_side from)
{
    command *copy = engine_new(sizeof *copy);
    copy->work.run = run_copy;
    copy->work.to = reach_device_memory(call->user, place_shape(shape, to));
    copy->work.from = reach_device_memory(call->user, place_shape(shape, from));
    return copy;
}

static uint64_t alignment_bits(rect_side side)
{
    return side.start | side.row_pitch | side.slice_pitch;
}

static command *prepare_rect(const launch *call)
{
    const rect_job *job = call->arguments[0];
    if (job->width == 0 || job->width > WIDEST_TILED_ROW || job->size % job->width != 0)
        violation("kernel-job", "copy_rect gets %" PRIu64 " bytes in rows of %" PRIu32, job->size,
                  job->width);
    if (job->unit == 0 || VECTOR_SIZE % job->unit != 0)
        violation("kernel-job", "copy_rect has no unit of %" PRIu32 " bytes", job->unit);
    if ((job->width | alignment_bits(job->to) | alignment_bits(job->from)) % job->unit != 0)
        violation("alignment",
                  "a unit of %" PRIu32 " bytes does not divide the width, the starts and the pitches",
                  job->unit);
    extent shape = shape_of(call, job->width, job->height, job->size / job->width);
    check_block_a_tile(call, job->size, RECT_TILE_SIZE);
    return new_copy(call, shape, job->to, job->from);
}

/* How far into a vector a row starts at most. Rows and slices repeat that after VECTOR_SIZE steps. */
static uint64_t longest_lead(extent shape, rect_side side)
{
    uint64_t longest = 0;
    for (uint64_t z = 0; z < min_u64(shape.depth, VECTOR_SIZE); z++) {
        for (uint64_t y = 0; y < min_u64(shape.height, VECTOR_SIZE); y++)
            longest =
                max_u64(longest, (side.start + z * side.slice_pitch + y * side.row_pitch) % VECTOR_SIZE);
    }
    return longest;
}

/* Spare pieces and warps do nothing. */
static command *prepare_rows(const launch *call)
{
    const rows_job *job = call->arguments[0];
    extent shape = shape_of(call, job->width, job->height, job->rows);
    uint64_t pieces = divide_up(longest_lead(shape, job->to) + job->width, ROW_PIECE_SIZE);
    if (job->pieces_per_row < pieces)
        violation("kernel-job", "copy_rows has %" PRIu64 " pieces a row, but one row takes %" PRIu64,
                  job->pieces_per_row, pieces);
    uint64_t warps = (job->rows - 1) * job->pieces_per_row + pieces;
    if (call->blocks * BLOCK_WARPS < warps)
        violation("kernel-grid", "copy_rows has %" PRIu64 " blocks for %" PRIu64 " warps", call->blocks,
                  warps);
    return new_copy(call, shape, job->to, job->from);
}

typedef struct list_reading {
    command base;
    mqy_listed_block at_launch[];
} list_reading;

/* The real kernel reads its list while it runs. */
static void check_list_is_unchanged(operation *work)
{
    if (memcmp(((list_reading *)work)->at_launch, work->from.bytes, work->from.area.width) != 0)
        violation("race", "the list at %#" PRIxPTR " has changed since its launch", work->from.area.address);
}

static command *prepare_list(const launch *call)
{
    const list_job *job = call->arguments[0];
    if (job->count == 0 || job->share == 0 || job->list % sizeof(uint64_t) != 0)
        violation("kernel-job", "copy_list gets %" PRIu64 " entries at %#" PRIx64, job->count, job->list);
    uint64_t size = job->count * sizeof(mqy_listed_block);
    list_reading *reading = engine_new(sizeof *reading + size);
    reading->base.work.run = check_list_is_unchanged;
    reading->base.work.from = reach_device_memory(call->user, extent_of_range(job->list, size));
    const mqy_listed_block *blocks = memcpy(reading->at_launch, reading->base.work.from.bytes, size);
    check_block_a_tile(call, blocks[job->count - 1].packed_end + job->count * ROW_PIECE_SIZE, job->share);
    command *first = &reading->base;
    for (size_t i = 0; i < job->count; i++) {
        command *copy = new_copy(call, shape_of(call, listed_block_size(blocks, i), 1, 1),
                                 (rect_side){.start = job->to + blocks[i].to},
                                 (rect_side){.start = job->from + blocks[i].from});
        copy->next_piece = first;
        first = copy;
    }
    return first;
}

const kernel_model kernel_models[KERNEL_MODEL_COUNT] = {
    {"convert", "kernel:convert", prepare_convert},
    {"scatter", "kernel:scatter", prepare_scatter},
    {"fill", "kernel:fill", prepare_fill},
    {"copy_rect", "kernel:copy_rect", prepare_rect},
    {"copy_rows", "kernel:copy_rows", prepare_rows},
    {"copy_list", "kernel:copy_list", prepare_list},
    {"sample_texture", "kernel:sample_texture", prepare_sample_texture},
    {"write_surface", "kernel:write_surface", prepare_write_surface},
};
