#include "planner/use.h"

#include "residency/pages.h"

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

/* The first stretch from at onwards in which the use needs every page. */
static bool next_span(const footprint *bytes, uint64_t page_size, uint64_t at, range_entry *span)
{
    if (!bytes->list || page_size == 0) {
        *span = (range_entry){max_u64(at, bytes->begin), bytes->end, 0};
        return at < bytes->end;
    }
    const run_list *list = bytes->list;
    size_t last = run_list_seek(list, 0, at);
    if (last == list->count)
        return false;
    span->begin = max_u64(at, list->runs[last].begin);
    for (;;) {
        uint64_t page_end = round_up(list->runs[last].end, page_size);
        size_t next = run_list_seek(list, last, page_end);
        if (next == list->count || list->runs[next].begin >= page_end + page_size) {
            span->end = list->runs[next - 1].end;
            return true;
        }
        last = next;
    }
}

mqy_result use_visit_list_spans(const buffer_use *use, span_visitor *visit, void *argument)
{
    uint64_t page_size = pages_prepared_size(use->root->residency, use->place);
    buffer_use part = *use;
    for (range_entry span = {0}; next_span(&use->bytes, page_size, span.end, &span);) {
        part.bytes = footprint_linear(span.begin, span.end);
        TRY(visit(argument, &part));
        part.location = NULL;
    }
    return MQY_OK;
}

bool uses_next_need(need_walk *walk)
{
    const root_buffer *root = walk->uses->root;
    uint64_t below = walk->needed.end;
    uint64_t page_size = walk->page_size ? walk->page_size : root->size;
    while (walk->uses < walk->beyond && walk->uses->root == root && walk->uses->bytes.end <= below)
        walk->uses++;
    range_entry first = {.begin = UINT64_MAX};
    for (const buffer_use *use = walk->uses;
         use < walk->beyond && use->root == root && max_u64(use->bytes.begin, below) < first.begin; use++) {
        range_entry span;
        if (next_span(&use->bytes, walk->page_size, below, &span) && span.begin < first.begin) {
            first = span;
            walk->use = use;
        }
    }
    walk->needed = (range_entry){first.begin - first.begin % page_size,
                                 min_u64(round_up(first.end, page_size), root->size), 0};
    return first.end > 0;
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
