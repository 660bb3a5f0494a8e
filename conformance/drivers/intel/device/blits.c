/* The copy engines' commands, on linear memory. A field has the width that it has in hardware, so what the
 * driver cannot express is lost here too. Pitches, and the sizes of MEM_ commands, are stored less one. */
#include "intel/device/commands.h"
#include "intel/device/settings.h"

enum {
    COPY_PAGE = 256 /* the unit of a MEM_COPY's width in its page mode */
};

/* The words of XY_BLOCK_COPY_BLT and XY_FAST_COLOR_BLT, which start alike. */
enum {
    XY_TO_LAYOUT = 1,
    XY_TO_START = 2,
    XY_TO_END = 3,
    XY_TO_ADDRESS = 4,
    XY_COLOR = 7,
    XY_FROM_START = 7,
    XY_FROM_LAYOUT = 8,
    XY_FROM_ADDRESS = 9
};

/* The words of MEM_COPY and MEM_SET. */
enum {
    MEM_WIDTH = 1,
    MEM_HEIGHT = 2,
    COPY_FROM_PITCH = 3,
    COPY_TO_PITCH = 4,
    COPY_FROM_ADDRESS = 5,
    COPY_TO_ADDRESS = 7,
    SET_PITCH = 3,
    SET_ADDRESS = 4,
    SET_VALUE = 6
};

static uint64_t pitch_in(uint32_t word)
{
    return bits(word, 0, 17) + 1;
}

static void copy(const batch *within, extent to, extent from)
{
    trace("copy %" PRIu64 " x %" PRIu64 " to %#" PRIxPTR ", pitch %" PRIu64 ", from %#" PRIxPTR
          ", pitch %" PRIu64,
          to.width, to.height, to.address, to.row_pitch, from.address, from.row_pitch);
    operand destination = batch_reach(within, to, "the destination of a blit");
    operand source = batch_reach(within, from, "the source of a blit");
    operand_copy(&destination, &source);
}

static void fill(const batch *within, extent to, const void *pattern, size_t pattern_size)
{
    trace("fill %" PRIu64 " x %" PRIu64 " at %#" PRIxPTR ", pitch %" PRIu64 ", with %zu bytes", to.width,
          to.height, to.address, to.row_pitch, pattern_size);
    operand destination = batch_reach(within, to, "the destination of a blit");
    operand_fill(&destination, pattern, pattern_size);
}

static size_t pixel_size(const uint32_t *command)
{
    static const size_t sizes[] = {1, 2, 4, 8, 12, 16};
    uint32_t color_depth = bits(command[0], 19, 21);
    if (color_depth >= COUNT_OF(sizes))
        violation("unknown-blit", "a blit has color depth %" PRIu32, color_depth);
    return sizes[color_depth];
}

/* A corner has x in its low half and y in its high half. Both sides have the size of the destination. */
static extent xy_area(const uint32_t *command, size_t address_word, size_t layout_word, size_t start_word)
{
    int64_t columns = (int64_t)bits(command[XY_TO_END], 0, 15) - bits(command[XY_TO_START], 0, 15);
    int64_t rows = (int64_t)bits(command[XY_TO_END], 16, 31) - bits(command[XY_TO_START], 16, 31);
    uint32_t tiling = bits(command[layout_word], 30, 31);
    if (columns <= 0 || rows <= 0 || tiling != 0)
        violation("unknown-blit", "a blit has %" PRId64 " x %" PRId64 " pixels, and tiling %" PRIu32, columns,
                  rows, tiling);
    uint64_t pitch = pitch_in(command[layout_word]);
    uint32_t start = command[start_word];
    uint64_t offset = bits(start, 16, 31) * pitch + bits(start, 0, 15) * pixel_size(command);
    return (extent){.address = two_words(command + address_word) + offset,
                    .width = (uint64_t)columns * pixel_size(command),
                    .height = (uint64_t)rows,
                    .depth = 1,
                    .row_pitch = pitch};
}

static extent mem_area(const uint32_t *command, size_t address_word, size_t pitch_word)
{
    bool has_rows = bits(command[0], 17, 17);
    uint32_t mode = bits(command[0], 19, 20);
    bool is_in_pages = mode == 1 && opcode_of(command[0]) == MEM_COPY;
    if (bits(command[0], 18, 18) || (mode != 0 && !is_in_pages))
        violation("unknown-blit", "a blit has an unknown mode: %#010" PRIx32, command[0]);
    return (extent){.address = two_words(command + address_word),
                    .width = (bits(command[MEM_WIDTH], 0, 23) + UINT64_C(1)) * (is_in_pages ? COPY_PAGE : 1),
                    .height = has_rows ? bits(command[MEM_HEIGHT], 0, 17) + 1 : 1,
                    .depth = 1,
                    .row_pitch = pitch_in(command[pitch_word])};
}

void run_blit(const batch *within, const uint32_t *command)
{
    switch (opcode_of(command[0])) {
    case XY_BLOCK_COPY_BLT:
        copy(within, xy_area(command, XY_TO_ADDRESS, XY_TO_LAYOUT, XY_TO_START),
             xy_area(command, XY_FROM_ADDRESS, XY_FROM_LAYOUT, XY_FROM_START));
        break;
    case XY_FAST_COLOR_BLT:
        fill(within, xy_area(command, XY_TO_ADDRESS, XY_TO_LAYOUT, XY_TO_START), command + XY_COLOR,
             pixel_size(command));
        break;
    case MEM_COPY:
        copy(within, mem_area(command, COPY_TO_ADDRESS, COPY_TO_PITCH),
             mem_area(command, COPY_FROM_ADDRESS, COPY_FROM_PITCH));
        break;
    case MEM_SET:
        fill(within, mem_area(command, SET_ADDRESS, SET_PITCH),
             &(uint8_t){(uint8_t)bits(command[SET_VALUE], 24, 31)}, 1);
        break;
    default:
        violation("unknown-blit", "a blit starts with %#010" PRIx32, command[0]);
    }
}
