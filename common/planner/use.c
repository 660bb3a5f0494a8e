#include "planner/use.h"

enum {
    FEW_USES = 12
};

/* Serial numbers also put buffers that were made together into one slab. */
static int by_root_and_offset(const void *a, const void *b)
{
    const buffer_use *first = a;
    const buffer_use *second = b;
    int order = compare_u64(first->root->serial, second->root->serial);
    return order != 0 ? order : compare_u64(first->bytes.begin, second->bytes.begin);
}

/* A launch has a few uses, in any order, and qsort would take longer than the rest of its plan. */
static void sort_few(buffer_use *uses, size_t count)
{
    for (size_t i = 0; i + 1 < count; i++) {
        size_t first = i;
        for (size_t other = i + 1; other < count; other++)
            first = by_root_and_offset(&uses[other], &uses[first]) < 0 ? other : first;
        if (first != i) {
            buffer_use later = uses[i];
            uses[i] = uses[first];
            uses[first] = later;
        }
    }
}

void uses_sort(buffer_use *uses, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (by_root_and_offset(&uses[i - 1], &uses[i]) <= 0)
            continue;
        if (count <= FEW_USES)
            sort_few(uses, count);
        else
            qsort(uses, count, sizeof *uses, by_root_and_offset);
        return;
    }
}

range_entry use_needs(const buffer_use *use, uint64_t page_size, uint64_t *below)
{
    uint64_t begin = page_size ? use->bytes.begin - use->bytes.begin % page_size : 0;
    uint64_t end =
        page_size ? min_u64(round_up(use->bytes.end, page_size), use->root->size) : use->root->size;
    range_entry needed = {.begin = max_u64(begin, *below), .end = max_u64(end, *below)};
    *below = needed.end;
    return needed;
}

void uses_lock(const buffer_use *uses, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (use_starts_root(uses, i))
            latch_lock(&uses[i].root->lock);
    }
}

void uses_unlock(const buffer_use *uses, size_t count)
{
    for (size_t i = count; i-- > 0;) {
        if (use_starts_root(uses, i))
            latch_unlock(&uses[i].root->lock);
    }
}

mqy_result uses_refuse_overlap(const char *what, const buffer_use *first, const buffer_use *second)
{
    if (first->root != second->root || !footprints_overlap(&first->bytes, &second->bytes))
        return MQY_OK;
    return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                "%s: %s [%" PRIu64 ", %" PRIu64 ") and [%" PRIu64 ", %" PRIu64 ") of %s overlap", what,
                first->bytes.width || second->bytes.width ? "rects in bytes" : "bytes", first->bytes.begin,
                first->bytes.end, second->bytes.begin, second->bytes.end, first->root->label);
}
