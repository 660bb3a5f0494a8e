#include "coherence/hazards.h"

#include "coherence/summaries.h"

enum {
    LEAST_USES_PER_SWEEP = 256,
    TRACKS_SEARCHED = 64 /* a second track for one queue is harmless, and waiting jobs may have thousands */
};

typedef struct command_visit {
    writer_visitor *visit;
    void *argument;
} command_visit;

static mqy_result visit_if_any(void *argument, const footprint *part, uint64_t value)
{
    const command_visit *self = argument;
    return value ? self->visit(self->argument, part, command_at(value)) : MQY_OK;
}

static mqy_result visit_commands(const stride_map *map, const footprint *bytes, writer_visitor *visit,
                                 void *argument)
{
    if (stride_map_is_empty(map))
        return MQY_OK;
    return stride_map_visit_values(map, bytes, visit_if_any, &(command_visit){visit, argument});
}

mqy_result hazards_visit_writers(const coherence *self, place where, const footprint *bytes,
                                 writer_visitor *visit, void *argument)
{
    assert_held(self->lock);
    assert(!bytes->list);
    return visit_commands(&self->places[where].writers, bytes, visit, argument);
}

/* While a root has had just one queue, that queue's order is all that it needs. */
static mqy_result visit_others_uses(const coherence *self, const footprint *bytes, const mqy_queue *queue,
                                    writer_visitor *visit, void *argument)
{
    assert_held(self->lock);
    if (!self->has_several_queues && self->first_queue == queue)
        return MQY_OK;
    for (place where = 0; where < self->place_count; where++)
        TRY(visit_commands(&self->places[where].writers, bytes, visit, argument));
    for (size_t i = 0; i < self->track_count; i++) {
        if (self->tracks[i].queue != queue)
            TRY(visit_commands(&self->tracks[i].readers, bytes, visit, argument));
    }
    return MQY_OK;
}

/* ---- Ordering ---- */

static mqy_result read_from(void *reader, const footprint *part, command *writer)
{
    return command_depend(reader, writer, part->end);
}

static mqy_result come_after(void *later, const footprint *part, command *earlier)
{
    (void)part;
    return command_depend(later, earlier, 0);
}

mqy_result hazards_order_read(coherence *self, place where, const footprint *bytes, command *reader,
                              writer_join *join)
{
    assert_held(self->lock);
    stride_map *writers = &self->places[where].writers;
    if (stride_map_is_empty(writers))
        return MQY_OK;
    if (join && summaries_suit(writers, bytes))
        return summaries_order_read(self, where, bytes, reader, join);
    /* A write replaces the entries that it passes. The next read would pass them again. */
    if (!bytes->list && stride_map_erase_if(writers, bytes, writer_is_settled) == 0)
        return MQY_OK;
    return visit_commands(writers, bytes, read_from, reader);
}

mqy_result hazards_order_fetch(const coherence *self, place where, const footprint *bytes, command *fetch)
{
    return hazards_visit_writers(self, where, bytes, come_after, fetch);
}

mqy_result hazards_order_write(const coherence *self, const footprint *bytes, command *writer)
{
    return visit_others_uses(self, bytes, writer->queue, come_after, writer);
}

static mqy_result stop_if_busy_elsewhere(void *queue, const footprint *part, command *user)
{
    (void)part;
    return user->queue != queue && !command_is_complete(user) ? MQY_NOT_READY : MQY_OK;
}

bool hazards_allow_write(const coherence *self, const footprint *bytes, const mqy_queue *queue)
{
    return visit_others_uses(self, bytes, queue, stop_if_busy_elsewhere, (void *)queue) == MQY_OK;
}

/* ---- Forgetting ---- */

static bool reader_is_settled(uint64_t value, uint64_t end)
{
    (void)end;
    return command_is_complete(command_at(value));
}

/* Sweeps are as far apart as they are long, so their cost per use is constant. */
bool hazards_forget_settled(coherence *self)
{
    assert_held(self->lock);
    footprint all = footprint_linear(0, self->size);
    size_t writers = 0;
    size_t readers = 0;
    summaries_clear(self);
    for (place where = 0; where < self->place_count; where++)
        writers += stride_map_erase_if(&self->places[where].writers, &all, writer_is_settled);
    for (size_t i = self->track_count; i-- > 0;) {
        stride_map *track = &self->tracks[i].readers;
        readers += stride_map_erase_if(track, &all, reader_is_settled);
        if (stride_map_is_empty(track)) {
            stride_map_clear(track);
            self->tracks[i] = self->tracks[--self->track_count];
        }
    }
    self->uses_until_sweep = LEAST_USES_PER_SWEEP + writers + readers;
    return writers > 0;
}

mqy_result hazards_forget_writers(coherence *self, place where, const footprint *bytes)
{
    assert_held(self->lock);
    stride_map *writers = &self->places[where].writers;
    summaries_forget(self, where, bytes);
    return stride_map_is_empty(writers) ? MQY_OK : set_bytes(self, writers, bytes, 0);
}

void hazards_forget_all_writers(coherence *self, place where)
{
    assert_held(self->lock);
    summaries_clear(self);
    stride_map_clear(&self->places[where].writers);
}

static void count_uses(coherence *self, size_t uses)
{
    if (self->uses_until_sweep < uses)
        hazards_forget_settled(self);
    else
        self->uses_until_sweep -= uses;
}

void hazards_expect_list(coherence *self, const run_list *list)
{
    assert_held(self->lock);
    count_uses(self, list->count);
}

/* Entries that an earlier rect has left would make one of another pitch take an entry for each row. */
static void sweep_if_due(coherence *self, change_count reads, change_count writes)
{
    const footprint *rect = writes.rect ? writes.rect : reads.rect;
    size_t uses = reads.runs + writes.runs + (rect != NULL);
    bool has_pitch = rect && !rect->list;
    bool has_new_pitch = has_pitch && rect->pitches.row != self->latest_pitch;
    if (has_pitch)
        self->latest_pitch = rect->pitches.row;
    bool are_few = self->uses_until_sweep < 2 * (size_t)LEAST_USES_PER_SWEEP;
    if (has_new_pitch && are_few)
        hazards_forget_settled(self);
    else
        count_uses(self, uses);
}

/* ---- Recording ---- */

static size_t first_searched_track(const coherence *self)
{
    return self->track_count - min_u64(self->track_count, TRACKS_SEARCHED);
}

static reader_track *find_track(const coherence *self, const mqy_queue *queue)
{
    for (size_t i = first_searched_track(self); i < self->track_count; i++) {
        if (self->tracks[i].queue == queue)
            return &self->tracks[i];
    }
    return NULL;
}

static mqy_result add_track(coherence *self, const mqy_queue *queue)
{
    size_t count = self->track_count;
    for (size_t i = first_searched_track(self); i < count; i++) {
        if (stride_map_is_empty(&self->tracks[i].readers)) {
            self->tracks[i].queue = queue;
            return MQY_OK;
        }
    }
    if (count == self->track_capacity) {
        reader_track *tracks = realloc(self->tracks, (2 * count + 1) * sizeof *tracks);
        if (!tracks)
            return FAIL_NO_MEMORY("a buffer's readers");
        self->tracks = tracks;
        self->track_capacity = 2 * count + 1;
    }
    self->tracks[self->track_count++] = (reader_track){queue, {.runs.ops = &command_values}};
    return MQY_OK;
}

mqy_result hazards_reserve(coherence *self, const mqy_queue *queue, change_count reads, place where,
                           change_count writes)
{
    assert_held(self->lock);
    if (!self->first_queue) {
        self->first_queue = queue;
        self->uses_until_sweep = LEAST_USES_PER_SWEEP;
    }
    self->has_several_queues |= self->first_queue != queue;
    sweep_if_due(self, reads, writes);

    bool has_reads = reads.rect || reads.runs > 0;
    if (has_reads && !find_track(self, queue))
        TRY(add_track(self, queue));
    if (are_of_whole_root(self, reads) && are_of_whole_root(self, writes))
        return MQY_OK;
    reader_track *own = has_reads ? find_track(self, queue) : NULL;
    if (own)
        TRY(reserve_changes(&own->readers, (change_count){reads.rect, .runs = reads.runs + writes.runs}));
    if (!writes.rect && writes.runs == 0)
        return MQY_OK;
    for (size_t i = 0; i < self->track_count; i++) {
        if (&self->tracks[i] != own)
            TRY(reserve_erasures(&self->tracks[i].readers, (change_count){.runs = writes.runs}));
    }
    for (place other = 0; other < self->place_count; other++) {
        if (other == where || !stride_map_is_empty(&self->places[other].writers))
            TRY(reserve_changes(&self->places[other].writers, writes));
    }
    return MQY_OK;
}

void hazards_note_read(coherence *self, const footprint *bytes, command *reader)
{
    assert_held(self->lock);
    stride_map_assign(&find_track(self, reader->queue)->readers, bytes, (uintptr_t)reader);
}

void hazards_set_writer(coherence *self, place where, const footprint *bytes, command *writer)
{
    assert_held(self->lock);
    if (self->summaries)
        summaries_forget(self, where, bytes);
    stride_map_assign(&self->places[where].writers, bytes, (uintptr_t)writer);
}

/* The readers of a rect or list stay until a sweep, since the command may also read one, and a map takes only
 * one. */
void hazards_note_write(coherence *self, place where, const footprint *bytes, command *writer)
{
    for (place other = 0; other < self->place_count; other++) {
        if (other != where)
            erase_from(&self->places[other].writers, bytes);
    }
    for (size_t i = 0; i < self->track_count && !bytes->width; i++)
        erase_from(&self->tracks[i].readers, bytes);
    hazards_set_writer(self, where, bytes, writer);
}
