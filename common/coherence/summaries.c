#include "coherence/summaries.h"

#include "base/array.h"

enum {
    JOINED_AT_ONCE = 16,
    LEVELS = 5
};

/* One queue's joins of the writers in one place. An entry of a level stands for all writers in its range. */
typedef struct summary {
    const mqy_queue *queue; /* only compared */
    place where;
    range_map levels[LEVELS];
    struct summary *next;
} summary;

/* Neighbours that have been met, and not yet joined. Each link holds a reference. */
typedef struct group {
    command_link links[JOINED_AT_ONCE];
    uint64_t begins[JOINED_AT_ONCE];
    size_t count;
} group;

typedef struct ordering {
    stride_map *writers;
    summary *joins;
    command *reader;
    writer_join *join;
    group groups[LEVELS];
    /* Then its members go straight to the reader: a join of some would replace a larger one. */
    bool is_in_cut_join;
} ordering;

static void erase_whole_entries(range_map *map, uint64_t begin, uint64_t end)
{
    for (range_entry entry; range_map_find(map, begin, end, &entry);)
        range_map_assign(map, entry.begin, entry.end, 0);
}

void summaries_forget(coherence *self, place where, const footprint *bytes)
{
    for (summary *each = self->summaries; each; each = each->next) {
        for (size_t level = 0; level < LEVELS && each->where == where; level++)
            erase_whole_entries(&each->levels[level], bytes->begin, bytes->end);
    }
}

void summaries_clear(coherence *self)
{
    for (summary *first; (first = self->summaries); free(first)) {
        self->summaries = first->next;
        for (size_t level = 0; level < LEVELS; level++)
            range_map_clear(&first->levels[level]);
    }
}

static void empty_group(group *members)
{
    while (members->count > 0)
        command_release(members->links[--members->count].command);
}

/* The runs of a list all have one writer, which can stand for itself. */
static mqy_result join_group(const ordering *self, const group *members, command **joined)
{
    for (size_t i = 1; i < members->count; i++) {
        if (members->links[i].command != members->links->command)
            return self->join(self->reader->queue, members->links, members->count, joined);
    }
    *joined = command_retain(members->links->command);
    return MQY_OK;
}

static mqy_result add_to_group(ordering *self, size_t level, uint64_t begin, command_link link)
{
    if (level == LEVELS || self->is_in_cut_join)
        return command_depend(self->reader, link.command, link.read_end);
    group *members = &self->groups[level];
    members->begins[members->count] = begin;
    members->links[members->count++] = (command_link){command_retain(link.command), link.read_end};
    if (members->count < JOINED_AT_ONCE)
        return MQY_OK;

    range_map *joins = &self->joins->levels[level];
    command *joined;
    TRY(range_map_reserve(joins, 1));
    TRY(join_group(self, members, &joined));
    empty_group(members);
    erase_whole_entries(joins, members->begins[0], link.read_end);
    range_map_assign(joins, members->begins[0], link.read_end, (uintptr_t)joined);
    command_release(joined);
    return add_to_group(self, level + 1, members->begins[0], (command_link){joined, link.read_end});
}

static mqy_result pass_rest_up(ordering *self, size_t level)
{
    group *members = &self->groups[level];
    for (size_t i = 0; i < members->count; i++)
        TRY(add_to_group(self, level + 1, members->begins[i], members->links[i]));
    empty_group(members);
    return MQY_OK;
}

/* The links hold no references. */
typedef struct column_writers {
    command_link *items;
    size_t count, capacity;
} column_writers;

static mqy_result list_column_writer(void *argument, const footprint *part, uint64_t value)
{
    column_writers *list = argument;
    if (!value)
        return MQY_OK;
    if (list->count == 0 || list->items[list->count - 1].command != command_at(value)) {
        TRY(ARRAY_MAKE_ROOM(list, "a buffer's writers"));
        list->items[list->count++] = (command_link){command_at(value), 0};
    }
    command_link *last = &list->items[list->count - 1];
    last->read_end = max_u64(last->read_end, part->end);
    return MQY_OK;
}

/* The writers of rects side by side have no range each, so they are one member. */
static mqy_result add_columns(ordering *self, range_entry piece)
{
    column_writers list = {0};
    command *joined = NULL;
    footprint bytes = footprint_linear(piece.begin, piece.end);
    mqy_result result = stride_map_visit(self->writers, &bytes, list_column_writer, &list);
    if (result == MQY_OK && list.count > 1)
        result = self->join(self->reader->queue, list.items, list.count, &joined);
    if (result == MQY_OK && list.count > 0) {
        result =
            add_to_group(self, 0, piece.begin, joined ? (command_link){joined, piece.end} : list.items[0]);
        command_release(joined);
    }
    free(list.items);
    return result;
}

static mqy_result add_writers(ordering *self, uint64_t begin, uint64_t end)
{
    footprint bytes = footprint_linear(begin, end);
    stride_map_erase_if(self->writers, &bytes, writer_is_settled);
    range_cursor cursor = {.map = &self->writers->runs};
    for (range_entry piece = {.end = begin}; piece.end < end;) {
        piece = range_cursor_stretch(&cursor, piece.end, end);
        if (range_value_is_tagged(piece.value))
            TRY(add_columns(self, piece));
        else if (piece.value)
            TRY(add_to_group(self, 0, piece.begin, (command_link){command_at(piece.value), piece.end}));
    }
    return MQY_OK;
}

/* Adds what stands for the range to that level's group. Where a join is over, the writers tell more. */
static mqy_result gather(ordering *self, size_t level, uint64_t begin, uint64_t end)
{
    if (level == 0)
        return add_writers(self, begin, end);
    range_map *joins = &self->joins->levels[level - 1];
    for (uint64_t at = begin; at < end;) {
        range_entry entry;
        bool is_found = range_map_find(joins, at, end, &entry);
        command *joined = is_found ? command_at(entry.value) : NULL;
        if (joined && (command_is_complete(joined) || joined->failure)) {
            range_map_assign(joins, entry.begin, entry.end, 0);
        } else if (joined && entry.begin == at && entry.end <= end) {
            TRY(add_to_group(self, level, at, (command_link){joined, entry.end}));
            at = entry.end;
        } else {
            uint64_t stop = !joined ? end : entry.begin > at ? entry.begin : min_u64(entry.end, end);
            bool was_in_cut_join = self->is_in_cut_join;
            self->is_in_cut_join |= joined && entry.begin <= at;
            TRY(gather(self, level - 1, at, stop));
            self->is_in_cut_join = was_in_cut_join;
            TRY(pass_rest_up(self, level - 1));
            at = stop;
        }
    }
    return MQY_OK;
}

static mqy_result find_summary(coherence *self, const mqy_queue *queue, place where, summary **found)
{
    for (*found = self->summaries; *found; *found = (*found)->next) {
        if ((*found)->queue == queue && (*found)->where == where)
            return MQY_OK;
    }
    *found = malloc(sizeof **found);
    if (!*found)
        return FAIL_NO_MEMORY("a buffer's writers");
    **found = (summary){queue, where, .next = self->summaries};
    for (size_t level = 0; level < LEVELS; level++)
        (*found)->levels[level].ops = &command_values;
    self->summaries = *found;
    return MQY_OK;
}

mqy_result summaries_order_read(coherence *self, place where, const footprint *bytes, command *reader,
                                writer_join *join)
{
    ordering work = {&self->places[where].writers, .reader = reader, .join = join};
    TRY(find_summary(self, reader->queue, where, &work.joins));
    mqy_result result = gather(&work, LEVELS, bytes->begin, bytes->end);
    for (size_t level = 0; level < LEVELS; level++)
        empty_group(&work.groups[level]);
    return result;
}
