#include "engine/operand.h"

#include <sys/mman.h>

#define FILL_STEP (64 * KIB) /* small enough to be read from the cache */
#define DROP_STEP (2 * MIB)  /* a multiple of any page */

static bool holds(const allocation *memory, uintptr_t address, uint64_t size)
{
    uint64_t offset = address - memory->address;
    return offset <= memory->size && size <= memory->size - offset;
}

operand operand_resolve(const void *pointer, extent area)
{
    uint64_t span = extent_span(&area);
    if (span == 0)
        return (operand){0};
    allocation *memory = memory_near((uintptr_t)pointer, 1);
    if (memory && holds(memory, area.address, span))
        return (operand){area, memory->kind, memory, memory->bytes + (area.address - memory->address)};

    if (!memory)
        memory = memory_near(area.address, span);
    if (memory && memory->kind != MEMORY_IMPORTED)
        violation("out-of-bounds",
                  "%" PRIu64 " bytes at %#" PRIxPTR " leave the %" PRIu64 " of %s memory at %#" PRIxPTR, span,
                  area.address, memory->size, memory_kind_name(memory->kind), memory->address);
    if (!memory_is_mapped(area.address, span))
        violation("unmapped-memory",
                  "%" PRIu64 " bytes at %#" PRIxPTR " are not all mapped. Were they freed?", span,
                  area.address);
    return (operand){area, MEMORY_PAGEABLE, NULL, (unsigned char *)area.address};
}

void operand_copy(const operand *to, const operand *from)
{
    for (uint64_t z = 0; z < to->area.depth; z++) {
        unsigned char *to_slice = to->bytes + z * to->area.slice_pitch;
        const unsigned char *from_slice = from->bytes + z * from->area.slice_pitch;
        for (uint64_t y = 0; y < to->area.height; y++)
            memcpy(to_slice + y * to->area.row_pitch, from_slice + y * from->area.row_pitch, to->area.width);
    }
}

/* Pages that are dropped read as zeros, so a test can fill many GiB at no cost. */
static void clear(unsigned char *bytes, uint64_t size)
{
    uint64_t head = round_up((uintptr_t)bytes, DROP_STEP) - (uintptr_t)bytes;
    uint64_t body = (size - head) / DROP_STEP * DROP_STEP;
    memset(bytes, 0, head);
    /* Shared pages need the first advice, which private ones refuse. */
    if (madvise(bytes + head, body, MADV_REMOVE) != 0 && madvise(bytes + head, body, MADV_DONTNEED) != 0)
        engine_give_up("drop pages");
    memset(bytes + head + body, 0, size - head - body);
}

static bool clears_much(const operand *to, const unsigned char *pattern, size_t pattern_size)
{
    return to->kind == MEMORY_DEVICE && extent_rows(&to->area) == 1 && to->area.width > DROP_STEP &&
           pattern_size == 1 && *pattern == 0;
}

void operand_fill(const operand *to, const void *pattern, size_t pattern_size)
{
    if (clears_much(to, pattern, pattern_size)) {
        clear(to->bytes, to->area.width);
        return;
    }
    uint64_t width = to->area.width;
    for (uint64_t row = 0; row < extent_rows(&to->area); row++) {
        unsigned char *bytes = to->bytes + extent_row_offset(&to->area, row);
        memcpy(bytes, pattern, min_u64(pattern_size, width));
        uint64_t step = pattern_size;
        for (uint64_t done = step; done < width;) {
            memcpy(bytes + done, bytes, min_u64(step, width - done));
            done += step;
            step = step < FILL_STEP ? done : step;
        }
    }
}
