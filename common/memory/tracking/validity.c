#include "memory/tracking/validity.h"

#include "base/sized_struct.h"
#include "memory/tracking/backlog.h"
#include "memory/tracking/hazards.h"

static uint64_t written_in(place where)
{
    return where == PLACE_ZERO ? 0 : with_origin(place_bit(where), where);
}

mqy_result validity_start(root_buffer *root, place where)
{
    TRY(range_map_reserve(&root->validity, 1));
    range_map_assign(&root->validity, 0, root->whole.size, written_in(where));
    return MQY_OK;
}

bool validity_covers(const root_buffer *root, place where, const footprint *bytes)
{
    for (range_entry run = {0}; footprint_next(bytes, run.end, &run);) {
        run = range_map_stretch(&root->validity, run.begin, bytes->end);
        if (!(run.value & place_bit(where)))
            return false;
    }
    return true;
}

bool validity_has_any(const root_buffer *root, place where)
{
    for (range_entry entry = {0}; range_map_find(&root->validity, entry.end, UINT64_MAX, &entry);) {
        if (entry.value & place_bit(where))
            return true;
    }
    return false;
}

bool validity_has_unwritten(const root_buffer *root, const footprint *bytes)
{
    for (range_entry run = {.end = bytes->begin}; run.end < bytes->end;) {
        run = range_map_stretch(&root->validity, run.end, bytes->end);
        if (origin_of(run.value) == PLACE_ZERO)
            return true;
    }
    return false;
}

bool validity_is_known_to_suit(const buffer_use *use)
{
    const recent_rect *recent = &use->root->recent_rects[use->writes];
    return use->bytes.width && recent->changes == use->root->validity.changes &&
           recent->place == use->place && footprints_equal(&recent->bytes, &use->bytes);
}

void validity_remember(const buffer_use *use)
{
    if (use->bytes.width && (use->reads || use->writes))
        use->root->recent_rects[use->writes] =
            (recent_rect){use->bytes, use->place, use->root->validity.changes};
}

/* The next run from at onwards whose validity the write changes. */
static bool next_change(const buffer_use *write, uint64_t at, range_entry *run)
{
    if (validity_is_known_to_suit(write))
        return false;
    while (footprint_next(&write->bytes, at, run)) {
        range_entry now = range_map_stretch(&write->root->validity, run->begin, write->bytes.end);
        if (now.value != written_in(write->place) || now.end < run->end)
            return true;
        at = now.end;
    }
    return false;
}

size_t validity_changes(const buffer_use *write)
{
    if (!write->bytes.width)
        return 1;
    size_t count = 0;
    for (range_entry run = {0}; next_change(write, run.end, &run);)
        count++;
    return count;
}

/* A mapping may be open there beside a view that may write. */
static bool leaves_stale(const buffer_use *write, place where)
{
    const root_buffer *root = write->root;
    return root->replicas[where].block && write->place != where && root->home != where &&
           !(write->may_write && root->overlapping_claims) &&
           footprint_is_all(&write->bytes, root->whole.size);
}

bool validity_write_frees_host(const buffer_use *write)
{
    return leaves_stale(write, PLACE_HOST) || leaves_stale(write, PLACE_PINNED);
}

void validity_note_write(const buffer_use *write)
{
    root_buffer *root = write->root;
    for (range_entry run = {0}; next_change(write, run.end, &run);)
        range_map_assign(&root->validity, run.begin, run.end, written_in(write->place));
    root->produce = NULL; /* it has been started, unless this write replaces all */
    for (place where = PLACE_HOST; where < PLACE_FIRST_DEVICE; where++) {
        if (leaves_stale(write, where))
            root_drop_block(root, where);
    }
}

mqy_result validity_undo_failed_fetches(root_buffer *root, place where, const footprint *bytes)
{
    for (range_entry entry = {0}; footprint_find(bytes, &root->replicas[where].writers, entry.end, &entry);) {
        const command *writer = hazard_command(entry);
        if (writer->role != ROLE_FETCH || !command_lost(writer, entry.end))
            continue;
        /* A view may be writing to the intact bytes, and a rect in the backlog to any. */
        for (uint64_t at = max_u64(entry.begin, writer->intact_below); at < entry.end;) {
            range_entry stretch = range_map_stretch(&root->validity, at, entry.end);
            TRY(range_map_reserve(&root->validity, 1));
            if (origin_of(stretch.value) != where)
                range_map_assign(&root->validity, at, stretch.end, stretch.value & ~place_bit(where));
            at = stretch.end;
        }
    }
    return MQY_OK;
}

/* Whether the stretch starts with lost bytes. It shortens the stretch to those of which the same is true. */
static bool starts_lost(const root_buffer *root, range_entry *stretch)
{
    const range_map *writers = &root->replicas[origin_of(stretch->value)].writers;
    uint64_t lost_end = stretch->begin;
    for (range_entry entry = {.end = stretch->begin};
         range_map_find(writers, entry.end, stretch->end, &entry);) {
        const command *writer = hazard_command(entry);
        if (!command_lost(writer, entry.end))
            continue;
        uint64_t lost_begin = max_u64(entry.begin, writer->intact_below);
        if (lost_begin > lost_end) {
            stretch->end = min_u64(stretch->end, lost_end > stretch->begin ? lost_end : lost_begin);
            return lost_end > stretch->begin;
        }
        lost_end = entry.end;
    }
    if (lost_end > stretch->begin)
        stretch->end = min_u64(stretch->end, lost_end);
    return lost_end > stretch->begin;
}

static uint32_t flags_of(const root_buffer *root, uint64_t value)
{
    uint64_t on_host = place_bit(PLACE_HOST) | (root->home_address ? place_bit(root->home) : 0);
    return (value & on_host ? MQY_RANGE_ON_HOST : 0) |
           (value & place_bit(PLACE_PINNED) ? MQY_RANGE_ON_HOST | MQY_RANGE_IN_PINNED : 0) |
           (value & place_bit(PLACE_DISK) ? MQY_RANGE_IN_CACHE : 0) |
           (value & place_bit(PLACE_SOURCE) ? MQY_RANGE_IN_SOURCE : 0) |
           (origin_of(value) == PLACE_ZERO ? MQY_RANGE_UNWRITTEN : 0);
}

static mqy_result locate(root_buffer *root, uint64_t begin, uint64_t end, mqy_range_info *info)
{
    TRY(backlog_flush(root));
    range_entry stretch = range_map_stretch(&root->validity, begin, end);
    footprint bytes = footprint_linear(begin, stretch.end);
    for (place where = PLACE_DISK; where < place_count(root); where++)
        TRY(validity_undo_failed_fetches(root, where, &bytes));
    stretch = range_map_stretch(&root->validity, begin, end);

    place origin = origin_of(stretch.value);
    if (origin >= PLACE_FIRST_DEVICE)
        info->last_writer = root->space->devices[origin - PLACE_FIRST_DEVICE];
    if (starts_lost(root, &stretch)) {
        info->flags = MQY_RANGE_LOST;
    } else {
        info->devices = (uint32_t)(stretch.value >> PLACE_FIRST_DEVICE);
        info->flags = flags_of(root, stretch.value);
    }
    info->size = stretch.end - begin;
    return MQY_OK;
}

mqy_result mqy_buffer_locate(mqy_buffer *buffer, uint64_t offset, uint64_t size, mqy_range_info *info)
{
    TRY(process_check());
    REQUIRE(info);
    TRY(buffer_check_bounds(__func__, buffer, offset, size));
    mqy_range_info ours = {.struct_size = sizeof ours};
    uint64_t begin = buffer->offset + offset;
    latch_lock(&buffer->root->lock);
    mqy_result result = size > 0 ? locate(buffer->root, begin, begin + size, &ours) : MQY_OK;
    latch_unlock(&buffer->root->lock);
    TRY(result);
    return STRUCT_WRITE(mqy_range_info, info, &ours);
}
