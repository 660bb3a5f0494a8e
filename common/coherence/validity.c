#include "coherence/validity.h"

#include "coherence/hazards.h"
#include "coherence/maps.h"
#include "coherence/survey.h"

bool validity_covers(const coherence *self, place where, const footprint *bytes)
{
    assert_held(self->lock);
    return stride_map_all_are(&self->places[where].valid, bytes, 1);
}

bool validity_is_only_in(const coherence *self, place where, const footprint *bytes)
{
    assert_held(self->lock);
    for (place other = PLACE_SOURCE; other < self->place_count; other++) {
        if (other != where && !stride_map_is_empty(&self->places[other].valid))
            return false;
    }
    range_entry origin = range_map_stretch(&self->origins.runs, bytes->begin, bytes->end);
    return origin.end == bytes->end && origin.value == where;
}

bool validity_has_one_origin(const coherence *self, place *origin)
{
    assert_held(self->lock);
    range_entry only;
    if (self->origins.runs.count != 1 || !stride_map_is_linear(&self->origins) ||
        !range_map_find(&self->origins.runs, 0, self->size, &only))
        return false;
    *origin = (place)only.value;
    return true;
}

bool validity_has_any(const coherence *self, place where)
{
    assert_held(self->lock);
    return !stride_map_is_empty(&self->places[where].valid);
}

bool validity_has_contents_in(const coherence *self, uint64_t begin, uint64_t end)
{
    assert_held(self->lock);
    return range_map_find(&self->origins.runs, begin, end, &(range_entry){0});
}

static mqy_result stop_at_unwritten(void *unused, const footprint *part, uint64_t origin)
{
    (void)unused;
    (void)part;
    return origin == PLACE_ZERO ? MQY_NOT_READY : MQY_OK;
}

bool validity_shows_discard(const coherence *self, const footprint *bytes)
{
    assert_held(self->lock);
    return self->was_discarded &&
           stride_map_visit_values(&self->origins, bytes, stop_at_unwritten, NULL) != MQY_OK;
}

/* ---- Changes ---- */

mqy_result validity_reserve_writes(coherence *self, place where, change_count writes)
{
    assert_held(self->lock);
    if (are_of_whole_root(self, writes))
        return MQY_OK;
    TRY(reserve_changes(&self->origins, writes));
    for (place other = PLACE_SOURCE; other < self->place_count; other++)
        TRY((other == where ? reserve_changes : reserve_erasures)(&self->places[other].valid, writes));
    return MQY_OK;
}

void validity_note_write(coherence *self, place where, const footprint *bytes)
{
    assert_held(self->lock);
    stride_map_assign(&self->origins, bytes, where);
    for (place other = PLACE_SOURCE; other < self->place_count; other++) {
        if (other == where)
            validity_note_copy(self, where, bytes);
        else
            erase_from(&self->places[other].valid, bytes);
    }
}

mqy_result validity_write(coherence *self, place where, const footprint *bytes)
{
    TRY(validity_reserve_writes(self, where, one_change(bytes)));
    validity_note_write(self, where, bytes);
    return MQY_OK;
}

mqy_result validity_reserve_copies(coherence *self, place where, change_count copies)
{
    assert_held(self->lock);
    return are_of_whole_root(self, copies) ? MQY_OK : reserve_changes(&self->places[where].valid, copies);
}

void validity_note_copy(coherence *self, place where, const footprint *bytes)
{
    assert_held(self->lock);
    stride_map_assign(&self->places[where].valid, bytes, 1);
}

mqy_result validity_set_origin(coherence *self, place where, const footprint *bytes)
{
    assert_held(self->lock);
    return set_bytes(self, &self->origins, bytes, where);
}

mqy_result validity_forget(coherence *self, place where, const footprint *bytes)
{
    assert_held(self->lock);
    return set_bytes(self, &self->places[where].valid, bytes, 0);
}

mqy_result validity_move_loss(coherence *self, const footprint *bytes, command *writer)
{
    TRY(validity_reserve_writes(self, PLACE_ZERO, one_change(bytes)));
    TRY(set_bytes(self, &self->places[PLACE_ZERO].writers, bytes, (uintptr_t)writer));
    validity_note_write(self, PLACE_ZERO, bytes);
    return MQY_OK;
}

void validity_defer_loss(coherence *self, deferred_loss *loss)
{
    assert_held(self->lock);
    loss->next = self->deferred_losses;
    self->deferred_losses = loss;
}

bool validity_has_deferred_losses(const coherence *self)
{
    return self->deferred_losses != NULL;
}

mqy_result validity_record_deferred_losses(coherence *self)
{
    while (self->deferred_losses) {
        TRY(validity_move_loss(self, &self->deferred_losses->bytes, self->deferred_losses->writer));
        coherence_drop_deferred_loss(self);
    }
    return MQY_OK;
}

void validity_discard(coherence *self)
{
    assert_held(self->lock);
    stride_map_clear(&self->origins);
    for (place where = 0; where < self->place_count; where++) {
        stride_map_clear(&self->places[where].valid);
        hazards_forget_all_writers(self, where);
    }
    self->was_discarded = true;
}

/* ---- Failed fetches ---- */

typedef struct failure_search {
    const coherence *of;
    place where;
    fragment_list found;
} failure_search;

static mqy_result survey_if_failed_fetch(void *argument, const footprint *part, command *writer)
{
    failure_search *search = argument;
    bool has_failed = writer->role == ROLE_FETCH && command_lost(writer, part->end);
    return has_failed ? survey_present(search->of, search->where, part, &search->found) : MQY_OK;
}

static mqy_result undo_in(coherence *self, place where, footprint bytes)
{
    failure_search search = {self, .where = where};
    mqy_result result = hazards_visit_writers(self, where, &bytes, survey_if_failed_fetch, &search);
    for (size_t i = 0; i < search.found.count && result == MQY_OK; i++) {
        const fragment *part = &search.found.items[i];
        if (part->is_lost && part->origin != where)
            result = validity_forget(self, where, &part->bytes);
    }
    fragment_list_free(&search.found);
    return result;
}

/* Looking at each use would take time in proportion to its pending writers, and looking everywhere in
 * proportion to the root's. So after a failure anywhere, it looks once at each byte that is used. */
mqy_result validity_undo_failed_fetches(coherence *self, place where, uint64_t begin, uint64_t end)
{
    assert_held(self->lock);
    place_maps *there = &self->places[where];
    uint64_t failures = command_fetch_failures();
    if (failures == there->seen_fetch_failures && there->unchecked.count == 0)
        return MQY_OK;
    if (stride_map_is_empty(&there->writers)) {
        range_map_clear(&there->unchecked);
    } else if (failures != there->seen_fetch_failures) {
        TRY(range_map_reserve(&there->unchecked, 1));
        range_map_assign(&there->unchecked, 0, self->size, 1);
    }
    there->seen_fetch_failures = failures;
    for (range_entry entry; begin < end && range_map_find(&there->unchecked, begin, end, &entry);) {
        footprint bytes = footprint_linear(max_u64(begin, entry.begin), min_u64(end, entry.end));
        TRY(range_map_reserve(&there->unchecked, 1));
        TRY(undo_in(self, where, bytes));
        range_map_assign(&there->unchecked, bytes.begin, bytes.end, 0);
    }
    return MQY_OK;
}

/* ---- Describing ---- */

/* Whether the stretch starts with lost bytes. It shortens it to those of which the same is true. */
static bool starts_lost(const stride_map *writers, uint64_t begin, uint64_t *end)
{
    bool first_is_lost = false;
    for (uint64_t at = begin; at < *end;) {
        range_entry stretch = stride_map_stretch(writers, at, *end);
        const command *writer = command_at(stretch.value);
        bool has_loss = writer && command_lost(writer, stretch.end);
        bool is_lost = has_loss && writer->intact_below <= at;
        if (at == begin)
            first_is_lost = is_lost;
        if (is_lost != first_is_lost)
            *end = at;
        at = has_loss && !is_lost ? writer->intact_below : stretch.end;
    }
    return first_is_lost;
}

byte_status validity_status(const coherence *self, uint64_t begin, uint64_t end)
{
    assert_held(self->lock);
    range_entry origin = stride_map_stretch(&self->origins, begin, end);
    byte_status status = {origin.end, .origin = (place)origin.value};
    for (place where = PLACE_SOURCE; where < self->place_count; where++) {
        range_entry valid = stride_map_stretch(&self->places[where].valid, begin, status.end);
        status.end = valid.end;
        status.places |= valid.value << where;
    }
    status.is_lost = starts_lost(&self->places[status.origin].writers, begin, &status.end);
    return status;
}
