#include "memory/tracking/hazards.h"

enum {
    LEAST_USES_PER_SWEEP = 256
};

static void retain_command(uint64_t value)
{
    command_retain((command *)(uintptr_t)value);
}

static void release_command(uint64_t value)
{
    command_release((command *)(uintptr_t)value);
}

static const range_value_ops command_values = {retain_command, release_command};

void hazards_init(root_buffer *root)
{
    for (place where = 0; where < place_count(root); where++)
        root->replicas[where].writers.ops = &command_values;
    root->uses_until_sweep = LEAST_USES_PER_SWEEP;
}

void hazards_free(root_buffer *root)
{
    for (place where = 0; where < place_count(root); where++)
        range_map_clear(&root->replicas[where].writers);
    for (size_t i = 0; i < root->track_count; i++)
        range_map_clear(&root->tracks[i].readers);
    free(root->tracks);
}

static mqy_result depend_on_all(range_map *map, const footprint *bytes, command *later, bool reads)
{
    range_entry entry = {0};
    while (map->count > 0 && footprint_find(bytes, map, entry.end, &entry)) {
        /* A write replaces the entries that it passes. The next read would pass them again. */
        if (reads && command_is_settled(hazard_command(entry), entry.end))
            range_map_assign(map, entry.begin, entry.end, 0);
        else
            TRY(command_depend(later, hazard_command(entry),
                               reads ? footprint_end_below(bytes, entry.end) : 0));
    }
    return MQY_OK;
}

mqy_result hazards_order_read(root_buffer *root, place where, const footprint *bytes, command *reader)
{
    return depend_on_all(&root->replicas[where].writers, bytes, reader, true);
}

mqy_result hazards_order_fetch(root_buffer *root, place where, const footprint *bytes, command *fetch)
{
    return depend_on_all(&root->replicas[where].writers, bytes, fetch, false);
}

static bool has_only_used(const root_buffer *root, const mqy_queue *queue)
{
    return !root->has_several_queues && root->first_queue == queue;
}

static bool is_busy_elsewhere(const range_map *map, const footprint *bytes, const mqy_queue *queue)
{
    for (range_entry entry = {0}; footprint_find(bytes, map, entry.end, &entry);) {
        if (hazard_command(entry)->queue != queue && !command_is_complete(hazard_command(entry)))
            return true;
    }
    return false;
}

bool hazards_allow_write(const root_buffer *root, const footprint *bytes, const mqy_queue *queue)
{
    if (has_only_used(root, queue))
        return true;
    bool busy = false;
    for (place where = 0; where < place_count(root) && !busy; where++)
        busy = is_busy_elsewhere(&root->replicas[where].writers, bytes, queue);
    for (size_t i = 0; i < root->track_count && !busy; i++)
        busy = is_busy_elsewhere(&root->tracks[i].readers, bytes, queue);
    return !busy;
}

mqy_result hazards_order_write(root_buffer *root, const footprint *bytes, command *writer)
{
    if (has_only_used(root, writer->queue))
        return MQY_OK;
    for (place where = 0; where < place_count(root); where++)
        TRY(depend_on_all(&root->replicas[where].writers, bytes, writer, false));
    for (size_t i = 0; i < root->track_count; i++)
        TRY(depend_on_all(&root->tracks[i].readers, bytes, writer, false));
    return MQY_OK;
}

/* Returns whether any entry that touches the bytes is left. */
static bool forget_settled(range_map *map, const footprint *bytes, bool writers)
{
    bool any_left = false;
    for (range_entry entry = {0}; footprint_find(bytes, map, entry.end, &entry);) {
        if (command_is_settled(hazard_command(entry), writers ? entry.end : 0))
            range_map_assign(map, entry.begin, entry.end, 0);
        else
            any_left = true;
    }
    return any_left;
}

bool hazards_forget_settled(root_buffer *root, const footprint *bytes)
{
    bool any_writer_left = false;
    for (place where = 0; where < place_count(root); where++)
        any_writer_left |= forget_settled(&root->replicas[where].writers, bytes, true);
    for (size_t i = 0; i < root->track_count; i++)
        forget_settled(&root->tracks[i].readers, bytes, false);
    return any_writer_left;
}

/* Sweeps are as far apart as they are long, so their cost per use is constant. */
static void sweep(root_buffer *root)
{
    footprint all = footprint_linear(0, root->whole.size);
    hazards_forget_settled(root, &all);
    root->uses_until_sweep = LEAST_USES_PER_SWEEP;
    for (place where = 0; where < place_count(root); where++)
        root->uses_until_sweep += root->replicas[where].writers.count;
    for (size_t i = 0; i < root->track_count; i++)
        root->uses_until_sweep += root->tracks[i].readers.count;
}

static reader_track *find_track(const root_buffer *root, const mqy_queue *queue)
{
    for (size_t i = 0; i < root->track_count; i++) {
        if (root->tracks[i].queue == queue)
            return &root->tracks[i];
    }
    return NULL;
}

static mqy_result claim_track(root_buffer *root, const mqy_queue *queue)
{
    for (size_t i = 0; i < root->track_count; i++) {
        if (root->tracks[i].readers.count == 0) {
            root->tracks[i].queue = queue;
            return MQY_OK;
        }
    }
    reader_track *tracks = realloc(root->tracks, (root->track_count + 1) * sizeof *tracks);
    if (!tracks)
        return FAIL_NO_MEMORY("a buffer's readers");
    root->tracks = tracks;
    tracks[root->track_count++] = (reader_track){.queue = queue, .readers = {.ops = &command_values}};
    return MQY_OK;
}

/* Erasing from an empty map takes nothing. */
static mqy_result reserve_in(range_map *map, size_t assignments, size_t erasures)
{
    return assignments > 0 || map->count > 0 ? range_map_reserve(map, assignments + erasures) : MQY_OK;
}

mqy_result hazards_reserve(root_buffer *root, const mqy_queue *queue, size_t reads, place where,
                           size_t writes)
{
    if (!root->first_queue)
        root->first_queue = queue;
    root->has_several_queues |= root->first_queue != queue;
    if (root->uses_until_sweep < reads + writes)
        sweep(root);
    else
        root->uses_until_sweep -= reads + writes;

    if (reads > 0 && !find_track(root, queue))
        TRY(claim_track(root, queue));
    for (size_t i = 0; i < root->track_count; i++)
        TRY(reserve_in(&root->tracks[i].readers, root->tracks[i].queue == queue ? reads : 0, writes));
    for (place other = 0; other < place_count(root); other++)
        TRY(reserve_in(&root->replicas[other].writers, other == where ? writes : 0,
                       other == where ? 0 : writes));
    return MQY_OK;
}

void hazards_set_writer(root_buffer *root, place where, uint64_t begin, uint64_t end, command *writer)
{
    range_map_assign(&root->replicas[where].writers, begin, end, (uintptr_t)writer);
}

static void erase_from(range_map *map, uint64_t begin, uint64_t end)
{
    if (map->count > 0)
        range_map_assign(map, begin, end, 0);
}

void hazards_record(const buffer_use *use, uint64_t begin, uint64_t end, command *user)
{
    root_buffer *root = use->root;
    if (!use->writes) {
        range_map_assign(&find_track(root, user->queue)->readers, begin, end, (uintptr_t)user);
        return;
    }
    if (use->may_write) { /* it has not waited for those that read beside it */
        hazards_set_writer(root, use->place, begin, end, user);
        return;
    }
    for (place other = 0; other < place_count(root); other++) {
        if (other != use->place)
            erase_from(&root->replicas[other].writers, begin, end);
    }
    for (size_t i = 0; i < root->track_count; i++)
        erase_from(&root->tracks[i].readers, begin, end);
    hazards_set_writer(root, use->place, begin, end, user);
}

command *hazards_doubtful_writer(const root_buffer *root, place where, uint64_t begin, uint64_t *end)
{
    const range_map *writers = &root->replicas[where].writers;
    for (range_entry entry = {.end = begin}; range_map_find(writers, entry.end, *end, &entry);) {
        command *writer = hazard_command(entry);
        if (command_poll(writer)) {
            if (!command_lost(writer, entry.end))
                continue;
            entry.begin = max_u64(entry.begin, writer->intact_below);
        }
        *end = min_u64(*end, entry.begin > begin ? entry.begin : entry.end);
        return entry.begin > begin ? NULL : writer;
    }
    return NULL;
}
