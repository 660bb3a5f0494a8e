#include "random_history.h"

#include "coherence/hazards.h"
#include "coherence/survey.h"
#include "coherence/validity.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define assert_ok(call) assert_int_equal(call, MQY_OK)

history *history_begin(unsigned seed, uint64_t size, bool is_scattered)
{
    history *self = calloc(1, sizeof *self);
    void *memory = calloc(1, coherence_size(PLACES));
    if (!self || !memory)
        abort();
    self->seed = seed;
    self->pitch = 2 + below(&self->seed, 20);
    self->queues = 1 + seed % FAKE_QUEUES;
    self->is_scattered = is_scattered;
    self->has_rects = seed % 2;
    self->maps = coherence_init(memory, &self->lock, size, PLACES);
    latch_lock(&self->lock);
    return self;
}

void history_end(history *self)
{
    coherence_clear(self->maps);
    latch_unlock(&self->lock);
    free(self->maps);
    free(self);
    fake_commands_end();
}

static bool one_in(history *self, uint64_t count)
{
    return below(&self->seed, count) == 0;
}

static shape random_run(history *self, uint64_t longest)
{
    uint64_t size = 1 + below(&self->seed, longest);
    return shape_at(below(&self->seed, SPAN - size + 1), (mqy_extent){size, 1, 1}, (mqy_pitches){size, size});
}

shape history_shape(history *self)
{
    return self->is_scattered ? random_run(self, SPAN) : random_shape(&self->seed, self->pitch);
}

static shape small_shape(history *self)
{
    if (!self->has_rects || !one_in(self, 12))
        return random_run(self, 2);
    return shape_at(below(&self->seed, SPAN - 18), (mqy_extent){1, 6, 1}, (mqy_pitches){3, 18});
}

static place random_place(history *self)
{
    if (self->is_scattered && !one_in(self, 20))
        return PLACE_FIRST_DEVICE;
    return PLACE_SOURCE + (place)below(&self->seed, PLACES - PLACE_SOURCE);
}

/* ---- Uses ---- */

static void undo_failed_fetches(history *self, place where, const footprint *span)
{
    assert_ok(validity_undo_failed_fetches(self->maps, where, span->begin, span->end));
    for (uint64_t at = span->begin; at < span->end; at++) {
        plain_byte *byte = &self->bytes[at];
        if (has_lost(byte->writers[where], at) && byte->writers[where]->role == ROLE_FETCH &&
            byte->origin != where)
            byte->places &= ~place_bit(where);
    }
}

static void fetch(history *self, size_t queue, place to, const shape *wanted)
{
    undo_failed_fetches(self, to, &wanted->bytes);
    command *copy = fake_create(fake_queue(queue), ROLE_FETCH);
    fragment_list missing = {0};
    assert_ok(survey_missing(self->maps, to, &wanted->bytes, &missing));
    for (size_t i = 0; i < missing.count; i++) {
        assert_ok(hazards_order_fetch(self->maps, to, &missing.items[i].bytes, copy));
        if (missing.items[i].writer)
            assert_ok(command_depend(copy, missing.items[i].writer, 0));
    }
    fake_submit(copy);
    for (size_t i = 0; i < missing.count; i++) {
        const footprint *bytes = &missing.items[i].bytes;
        assert_ok(validity_reserve_copies(self->maps, to, one_change(bytes)));
        assert_ok(hazards_reserve(self->maps, copy->queue, (change_count){0}, to, one_change(bytes)));
        hazards_set_writer(self->maps, to, bytes, copy);
        validity_note_copy(self->maps, to, bytes);
    }
    fragment_list_free(&missing);
    command_release(copy);

    for (uint64_t at = 0; at < SPAN; at++) {
        plain_byte *byte = &self->bytes[at];
        if (wanted->has[at] && !(byte->places & place_bit(to))) {
            byte->places |= place_bit(to);
            byte->writers[to] = byte->users[queue] = copy;
        }
    }
}

static void choose_bytes(history *self, random_use *use)
{
    bool reads = one_in(self, self->is_scattered ? 5 : 2);
    if (reads)
        use->read = history_shape(self);
    if (!reads || one_in(self, 2))
        use->write = self->is_scattered ? small_shape(self) : history_shape(self);
    for (uint64_t at = 0; at < SPAN; at++) {
        if (use->read.has[at] && use->write.has[at])
            use->write = (shape){0};
    }
}

random_use history_order_use(history *self)
{
    size_t queue = below(&self->seed, self->queues);
    random_use use = {.where = random_place(self)};
    use.user = fake_create(fake_queue(queue), one_in(self, 8) ? ROLE_FETCH : ROLE_WORK);
    choose_bytes(self, &use);
    if (use.read.bytes.end) {
        fetch(self, below(&self->seed, self->queues), use.where, &use.read);
        assert_ok(hazards_order_read(self->maps, use.where, &use.read.bytes, use.user,
                                     one_in(self, 8) ? NULL : fake_join));
    }
    if (use.write.bytes.end) {
        use.was_allowed = hazards_allow_write(self->maps, &use.write.bytes, use.user->queue);
        assert_ok(hazards_order_write(self->maps, &use.write.bytes, use.user));
    }
    fake_submit(use.user);
    return use;
}

static void record_in_maps(history *self, const random_use *use)
{
    const footprint *read = &use->read.bytes;
    const footprint *write = &use->write.bytes;
    change_count none = {0};
    if (write->end)
        assert_ok(validity_reserve_writes(self->maps, use->where, one_change(write)));
    assert_ok(hazards_reserve(self->maps, use->user->queue, read->end ? one_change(read) : none, use->where,
                              write->end ? one_change(write) : none));
    if (read->width) /* rects come first */
        hazards_note_read(self->maps, read, use->user);
    if (write->end) {
        hazards_note_write(self->maps, use->where, write, use->user);
        validity_note_write(self->maps, use->where, write);
    }
    if (read->end && !read->width)
        hazards_note_read(self->maps, read, use->user);
}

void history_record_use(history *self, const random_use *use)
{
    record_in_maps(self, use);
    command_release(use->user);
    size_t queue = 0;
    while (fake_queue(queue) != use->user->queue)
        queue++;
    for (uint64_t at = 0; at < SPAN; at++) {
        plain_byte *byte = &self->bytes[at];
        if (use->read.has[at] || use->write.has[at])
            byte->users[queue] = use->user;
        if (!use->write.has[at])
            continue;
        memset(byte->writers, 0, sizeof byte->writers);
        byte->writers[use->where] = use->user;
        byte->origin = use->where;
        byte->places = place_bit(use->where);
    }
}

/* ---- Evictions ---- */

static void complete_users(history *self, const shape *of)
{
    for (uint64_t at = 0; at < SPAN; at++) {
        for (size_t queue = 0; queue < FAKE_QUEUES && of->has[at]; queue++) {
            if (self->bytes[at].users[queue])
                fake_complete(self->bytes[at].users[queue]);
        }
    }
}

/* A part stays if the place has its only good copy. */
static void evict_part(history *self, place from, const fragment *part)
{
    uint64_t heirs = part->good & ~place_bit(from);
    place origin = part->origin;
    bool moves_loss = origin == from && part->writer;
    if (moves_loss) {
        assert_ok(validity_move_loss(self->maps, &part->bytes, part->writer));
    } else if (origin == from) {
        if (!heirs)
            return;
        origin = (place)__builtin_ctzll(heirs);
        assert_ok(validity_set_origin(self->maps, origin, &part->bytes));
    }
    assert_ok(validity_forget(self->maps, from, &part->bytes));
    assert_ok(hazards_forget_writers(self->maps, from, &part->bytes));

    for (range_entry run = {0}; footprint_next(&part->bytes, run.end, &run);) {
        for (plain_byte *byte = self->bytes + run.begin; byte < self->bytes + run.end; byte++) {
            if (moves_loss)
                byte->writers[PLACE_ZERO] = part->writer;
            byte->origin = moves_loss ? PLACE_ZERO : origin;
            byte->places = moves_loss ? 0 : byte->places & ~place_bit(from);
            byte->writers[from] = NULL;
        }
    }
}

static void evict(history *self)
{
    place from = random_place(self);
    shape leaving = history_shape(self);
    fragment_list present = {0};
    complete_users(self, &leaving);
    assert_ok(survey_present(self->maps, from, &leaving.bytes, &present));
    for (size_t i = 0; i < present.count; i++)
        evict_part(self, from, &present.items[i]);
    fragment_list_free(&present);
}

static void discard(history *self)
{
    for (size_t i = fake_count(); i-- > 0;)
        fake_complete(fake_at(i));
    validity_discard(self->maps);
    memset(self->bytes, 0, sizeof self->bytes);
    self->was_discarded = true;
}

/* ---- Time ---- */

void history_let_time_pass(history *self)
{
    uint64_t rarity = self->is_scattered ? 30 : 1;
    size_t count = fake_count();
    command *recent = fake_at(count - 1 - below(&self->seed, min_u64(count, 10 * rarity)));
    if (one_in(self, 4) && !command_is_complete(recent) && !recent->failure && !fake_is_join(recent))
        fake_fail(recent, one_in(self, 3) ? 0 : below(&self->seed, SPAN + 1));
    if (one_in(self, 6 * rarity))
        fake_complete(recent);
    if (one_in(self, 10 * rarity))
        evict(self);
    if (one_in(self, 20 * rarity))
        hazards_forget_settled(self->maps);
    if (one_in(self, 100 * rarity))
        discard(self);
}

void history_step(history *self)
{
    random_use use = history_order_use(self);
    history_record_use(self, &use);
    history_let_time_pass(self);
}
