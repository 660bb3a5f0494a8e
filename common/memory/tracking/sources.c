#include "memory/tracking/sources.h"

#include "memory/tracking/hazards.h"
#include "memory/tracking/validity.h"

typedef enum cost {
    COST_FILL,
    COST_SAME_SIDE, /* host to host, or from a peer */
    COST_ON_STREAM, /* across the link, on the queue's own device */
    COST_PAGEABLE,  /* the same, but perhaps through slots */
    COST_STAGED,
    COST_FILE,
    COST_LOST
} cost;

static cost cost_of(const mqy_queue *queue, place from, place to)
{
    if (place_is_lost(space_of(queue), from))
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

/* The unsettled writer of the range's start in that place, or NULL. It shortens *end to where that changes,
 * so that a writer's failure takes only its own bytes along. */
static command *first_writer(const root_buffer *root, place where, uint64_t begin, uint64_t *end)
{
    const range_map *writers = &root->replicas[where].writers;
    for (range_entry entry = {.end = begin}; range_map_find(writers, entry.end, *end, &entry);) {
        if (command_is_settled(hazard_command(entry), entry.end))
            continue;
        *end = entry.begin > begin ? entry.begin : min_u64(entry.end, *end);
        return entry.begin > begin ? NULL : hazard_command(entry);
    }
    return NULL;
}

/* Any copy but the origin must have arrived, or this one would wait for a stranger's queue, and share its
 * failures. */
static fragment choose_source(const mqy_queue *queue, const buffer_use *use, range_entry stretch)
{
    const root_buffer *root = use->root;
    fragment part = {stretch.begin, stretch.end, stretch.value, origin_of(stretch.value), NULL};
    command *origins_writer = first_writer(root, part.source, part.begin, &part.end);
    if (origins_writer) {
        part.writer = command_retain(origins_writer);
        return part;
    }
    for (place copy = PLACE_SOURCE; copy < place_count(root); copy++) {
        if ((stretch.value & place_bit(copy)) && copy != part.source &&
            cost_of(queue, copy, use->place) < cost_of(queue, part.source, use->place) &&
            !first_writer(root, copy, part.begin, &part.end))
            part.source = copy;
    }
    return part;
}

static mqy_result reserve_one(fragment_list *list)
{
    if (list->count < list->capacity)
        return MQY_OK;
    size_t capacity = 2 * list->capacity + 2;
    fragment *items = realloc(list->items, capacity * sizeof *items);
    if (!items)
        return FAIL_NO_MEMORY("the ranges to fetch");
    list->items = items;
    list->capacity = capacity;
    return MQY_OK;
}

mqy_result fragment_list_add(fragment_list *list, fragment added)
{
    TRY(reserve_one(list));
    list->items[list->count++] = added;
    return MQY_OK;
}

mqy_result sources_find(const mqy_queue *queue, const buffer_use *use, fragment_list *missing)
{
    uint64_t at = 0;
    for (range_entry run; footprint_next(&use->bytes, at, &run);) {
        range_entry stretch = range_map_stretch(&use->root->validity, run.begin, use->bytes.end);
        at = stretch.end;
        if (stretch.value & place_bit(use->place))
            continue;
        TRY(reserve_one(missing));
        stretch.end = min_u64(stretch.end, run.end);
        fragment part = choose_source(queue, use, stretch);
        missing->items[missing->count++] = part;
        at = part.end;
    }
    return MQY_OK;
}

void fragment_list_free(fragment_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        command_release(list->items[i].writer);
    free(list->items);
}
