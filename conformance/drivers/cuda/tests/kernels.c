/* Launches with which the real kernels would go wrong. The suite shows that correct ones work. */
#include "rig.h"

#include "cuda/kernels.h"
#include "kernels/convert_kernel.h"

#include <memquay/file.h>

static void convert(size_t offset, uint32_t size, unsigned blocks)
{
    convert_job job = {rig.on_device, (uintptr_t)rig.pinned + offset, size,
                       CONVERSION_KEY(MQY_DTYPE_F32, MQY_DTYPE_F16)};
    launch("convert", blocks, (void *[]){&job});
}

static void convert_with_a_block_missing(void)
{
    convert(0, CONVERT_TILE_SIZE + 4, 1);
}

static void convert_from_an_unaligned_source(void)
{
    convert(4, 4, 1);
}

/* The first takes two blocks. */
static void scatter_two_pieces(uint32_t second_block, uint64_t second_offset, unsigned blocks)
{
    scatter_job job = {2,
                       {0, second_block},
                       {{rig.on_device, (uintptr_t)rig.pinned, CONVERT_TILE_SIZE + 1, NO_CONVERSION},
                        {rig.on_device + second_offset, (uintptr_t)rig.pinned, 1, NO_CONVERSION}}};
    launch("scatter", blocks, (void *[]){&job});
}

static void scatter_with_a_block_missing(void)
{
    scatter_two_pieces(2, CONVERT_TILE_SIZE + 1, 2);
}

static void scatter_with_a_piece_that_starts_early(void)
{
    scatter_two_pieces(1, CONVERT_TILE_SIZE + 1, 3);
}

static void scatter_pieces_that_overlap(void)
{
    scatter_two_pieces(2, CONVERT_TILE_SIZE, 3);
}

static void fill_with_a_stride_that_breaks_the_pattern(void)
{
    launch_fill(rig.on_device, BUFFER_SIZE, "abc", 2);
}

static rect_side side_at(CUdeviceptr start, uint64_t pitch)
{
    return (rect_side){start, pitch, 2 * pitch};
}

static void copy_two_narrow_rows(uint32_t width, uint32_t unit, unsigned blocks)
{
    rect_job job = {side_at(rig.on_device, 1028),
                    side_at((uintptr_t)rig.pinned, 1024),
                    2 * (uint64_t)width,
                    2,
                    width,
                    unit};
    launch("copy_rect", blocks, (void *[]){&job});
}

static void copy_a_rect_with_a_spare_block(void)
{
    copy_two_narrow_rows(8, 4, 2);
}

static void copy_a_rect_in_units_that_split_a_pitch(void)
{
    copy_two_narrow_rows(8, 8, 1);
}

static void copy_a_rect_that_is_too_wide(void)
{
    copy_two_narrow_rows(WIDEST_TILED_ROW + 1, 1, 1);
}

/* The second starts a byte into a vector, so it takes two pieces. */
static void copy_two_wide_rows(uint64_t pieces_per_row)
{
    rows_job job = {.to = side_at(rig.on_device, ROW_PIECE_SIZE + 1),
                    .from = side_at((uintptr_t)rig.pinned, ROW_PIECE_SIZE),
                    .width = ROW_PIECE_SIZE,
                    .height = 2,
                    .rows = 2,
                    .pieces_per_row = pieces_per_row};
    launch("copy_rows", 1, (void *[]){&job});
}

static void copy_rows_with_a_piece_missing(void)
{
    copy_two_wide_rows(1);
}

static void copy_rows_with_a_block_missing(void)
{
    copy_two_wide_rows(BLOCK_WARPS - 1);
}

const scenario kernels[] = {
    BREAKS("kernel-grid", convert_with_a_block_missing, "peers"),
    BREAKS("alignment", convert_from_an_unaligned_source, "peers"),
    BREAKS("kernel-grid", scatter_with_a_block_missing, "peers"),
    BREAKS("kernel-job", scatter_with_a_piece_that_starts_early, "peers"),
    BREAKS("race", scatter_pieces_that_overlap, "peers"),
    BREAKS("kernel-grid", fill_with_a_stride_that_breaks_the_pattern, "peers"),
    BREAKS("kernel-grid", copy_a_rect_with_a_spare_block, "peers"),
    BREAKS("alignment", copy_a_rect_in_units_that_split_a_pitch, "peers"),
    BREAKS("kernel-job", copy_a_rect_that_is_too_wide, "peers"),
    BREAKS("kernel-job", copy_rows_with_a_piece_missing, "peers"),
    BREAKS("kernel-grid", copy_rows_with_a_block_missing, "peers"),
    {0},
};
