#include "migration/hops.h"

#include "base/array.h"

enum {
    MOST_ROWS_AS_RUNS = 64 /* they can go with other runs in one copy, and straight to a peer */
};

typedef enum cost {
    COST_FILL,
    COST_SAME_SIDE, /* host to host, or from a peer */
    COST_ON_STREAM, /* across the link, on the queue's own device */
    COST_PAGEABLE,  /* the same, but perhaps through slots */
    COST_STAGED,
    COST_FILE,
    COST_LOST
} cost;

static cost cost_of(const mqy_queue *queue, place from, place to, uint64_t lost_places)
{
    if (lost_places & place_bit(from))
        return COST_LOST;
    if (from < PLACE_HOST)
        return from == PLACE_ZERO ? COST_FILL : COST_FILE;
    if (to < PLACE_FIRST_DEVICE)
        return from < PLACE_FIRST_DEVICE ? COST_SAME_SIDE
               : from == place_of(queue) ? COST_ON_STREAM
                                         : COST_STAGED;
    if (from < PLACE_FIRST_DEVICE)
        return from == PLACE_PINNED ? COST_ON_STREAM : COST_PAGEABLE;
    bool is_peer = to == place_of(queue) && (queue->reach & device_bit(from - PLACE_FIRST_DEVICE));
    return is_peer ? COST_SAME_SIDE : COST_STAGED;
}

/* Any copy but the origin must have arrived, or this one would wait for a stranger's queue, and share its
 * failures. */
place hops_choose_source(const mqy_queue *queue, const fragment *missing, place to, uint64_t lost_places)
{
    place best = missing->origin;
    for (uint64_t left = missing->writer ? 0 : missing->good; left != 0; left &= left - 1) {
        place copy = (place)__builtin_ctzll(left);
        if (cost_of(queue, copy, to, lost_places) < cost_of(queue, best, to, lost_places))
            best = copy;
    }
    return best;
}

static hop hop_at(const root_buffer *root, const fragment *part, place from, place to, footprint bytes)
{
    extent_run from_at = residency_find(root->residency, from, bytes.begin, bytes.end);
    extent_run to_at = residency_find(root->residency, to, bytes.begin, from_at.end);
    return (hop){bytes, from, part->origin, from_at, to_at, part->writer, part->is_lost, 0};
}

static mqy_result append(hop_list *list, hop added)
{
    TRY(ARRAY_MAKE_ROOM(list, "the ranges to fetch"));
    list->items[list->count++] = added;
    return MQY_OK;
}

/* An image's rects have its own pitches, and a producer makes runs. */
static bool may_go_as_rect(const root_buffer *root, const footprint *bytes, place from)
{
    return footprint_runs(bytes) > MOST_ROWS_AS_RUNS && !root->image &&
           (from != PLACE_SOURCE || source_kind_of(root_source(root)) == SOURCE_FILES);
}

static mqy_result add_runs(hop_list *list, const root_buffer *root, const fragment *part, place from,
                           place to, const footprint *bytes)
{
    uint64_t window = from == PLACE_SOURCE ? list->window : 0;
    for (range_entry run = {0}; footprint_next(bytes, run.end, &run);) {
        if (window)
            run.end = min_u64(run.end, round_up(run.begin + 1, window));
        hop next = hop_at(root, part, from, to, footprint_linear(run.begin, run.end));
        next.bytes.end = run.end = next.to_at.end;
        next.window = window ? run.begin / window : 0;
        TRY(append(list, next));
    }
    return MQY_OK;
}

mqy_result hops_add(hop_list *list, const root_buffer *root, const fragment *part, place from, place to)
{
    if (!may_go_as_rect(root, &part->bytes, from))
        return add_runs(list, root, part, from, to, &part->bytes);
    /* The rows that lie in one extent at each end stay together. */
    for (range_entry run = {0}; footprint_next(&part->bytes, run.end, &run);) {
        run.end = hop_at(root, part, from, to, footprint_linear(run.begin, part->bytes.end)).to_at.end;
        footprint clipped[3];
        size_t count = footprint_clip(&part->bytes, run.begin, run.end, clipped);
        for (const footprint *each = clipped; each < clipped + count; each++)
            TRY(may_go_as_rect(root, each, from) ? append(list, hop_at(root, part, from, to, *each))
                                                 : add_runs(list, root, part, from, to, each));
    }
    return MQY_OK;
}

static uint64_t start_of(const extent_run *at)
{
    return at->extent ? at->extent->runs->begin : 0;
}

static int by_batch(const hop *a, const hop *b)
{
    int order = compare_u64(a->from, b->from);
    if (order == 0)
        order = compare_u64(start_of(&a->from_at), start_of(&b->from_at));
    if (order == 0)
        order = compare_u64(start_of(&a->to_at), start_of(&b->to_at));
    if (order == 0)
        order = compare_u64(a->window, b->window);
    return order != 0 ? order : compare_u64(a->bytes.width, b->bytes.width);
}

static int by_batch_and_offset(const void *a, const void *b)
{
    int order = by_batch(a, b);
    return order != 0 ? order : compare_u64(((const hop *)a)->bytes.begin, ((const hop *)b)->bytes.begin);
}

void hops_sort(hop_list *list)
{
    for (size_t i = 1; i < list->count; i++) {
        if (by_batch_and_offset(&list->items[i - 1], &list->items[i]) > 0) {
            qsort(list->items, list->count, sizeof(hop), by_batch_and_offset);
            return;
        }
    }
}

size_t hops_batch_size(const hop *first, size_t count)
{
    size_t size = 1;
    while (!first->bytes.width && size < count && by_batch(first, &first[size]) == 0)
        size++;
    return size;
}
