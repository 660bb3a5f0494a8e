/* Validity and surveys, against plain arrays. */
#include "coherence/hazards.h"
#include "coherence/survey.h"
#include "coherence/validity.h"
#include "random_history.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    HISTORIES = 60,
    STEPS = 80
};

static void check_after_each_step(void (*check)(history *))
{
    for (unsigned seed = 0; seed < HISTORIES; seed++) {
        history *past = history_begin(seed, SPAN, false);
        for (int step = 0; step < STEPS; step++) {
            history_step(past);
            check(past);
        }
        history_end(past);
    }
}

static bool has_status(const history *past, uint64_t at, byte_status status)
{
    const plain_byte *byte = &past->bytes[at];
    return byte->origin == status.origin && byte->places == status.places &&
           has_lost(byte->writers[byte->origin], at) == status.is_lost;
}

static void check_statuses(history *past)
{
    uint64_t end = SPAN - below(&past->seed, SPAN / 4);
    for (uint64_t at = below(&past->seed, SPAN / 4); at < end;) {
        byte_status status = validity_status(past->maps, at, end);
        assert_in_range(status.end, at + 1, end);
        for (; at < status.end; at++)
            assert_true(has_status(past, at, status));
        assert_true(at == end || !has_status(past, at, status));
    }
}

static void a_status_is_the_longest_stretch_of_like_bytes(void **state)
{
    (void)state;
    check_after_each_step(check_statuses);
}

static void check_questions(history *past)
{
    shape asked = history_shape(past);
    uint64_t covering = UINT64_MAX;
    uint64_t having_any = 0;
    bool has_contents = false;
    bool asks_unwritten = false;
    for (uint64_t at = 0; at < SPAN; at++) {
        const plain_byte *byte = &past->bytes[at];
        covering &= asked.has[at] ? byte->places : UINT64_MAX;
        having_any |= byte->places;
        has_contents |= byte->origin != PLACE_ZERO;
        asks_unwritten |= asked.has[at] && byte->origin == PLACE_ZERO;
    }
    for (place where = 0; where < PLACES; where++) {
        assert_int_equal(validity_covers(past->maps, where, &asked.bytes), (covering >> where) & 1);
        assert_int_equal(validity_has_any(past->maps, where), (having_any >> where) & 1);
    }
    assert_int_equal(validity_has_contents_in(past->maps, 0, UINT64_MAX), has_contents);
    assert_int_equal(validity_shows_discard(past->maps, &asked.bytes), past->was_discarded && asks_unwritten);
}

static void coverage_and_contents_follow_the_bytes(void **state)
{
    (void)state;
    check_after_each_step(check_questions);
}

/* subject is the place whose writer the fragment names. */
static void check_byte(const fragment *part, const plain_byte *byte, uint64_t at, place subject)
{
    uint64_t good = 0;
    bool is_arriving = false;
    bool names_arriving = false;
    for (place where = 0; where < PLACES; where++) {
        const command *writer = byte->writers[where];
        if (!(byte->places & place_bit(where)))
            continue;
        if (!is_doubtful(writer, at)) {
            good |= place_bit(where);
        } else if (where != subject && !has_lost(writer, at)) {
            is_arriving = true;
            names_arriving |= part->arriving == writer;
        }
    }
    const command *writer = byte->writers[subject];
    assert_int_equal(part->origin, byte->origin);
    assert_int_equal(part->places, byte->places);
    assert_int_equal(part->good, good);
    assert_ptr_equal(part->writer, is_doubtful(writer, at) ? writer : NULL);
    assert_int_equal(part->is_lost, has_lost(writer, at));
    assert_true(is_arriving ? names_arriving : !part->arriving);
}

static void check_survey(history *past, bool of_present)
{
    shape asked = history_shape(past);
    place where = (place)below(&past->seed, PLACES);
    fragment_list found = {0};
    assert_int_equal((of_present ? survey_present : survey_missing)(past->maps, where, &asked.bytes, &found),
                     MQY_OK);
    unsigned times_found[SPAN] = {0};
    for (size_t i = 0; i < found.count; i++) {
        const fragment *part = &found.items[i];
        assert_true(footprint_size(&part->bytes) > 0 && footprint_planes(&part->bytes) == 1);
        for (range_entry run = {0}; footprint_next(&part->bytes, run.end, &run);) {
            for (uint64_t at = run.begin; at < run.end; at++) {
                times_found[at]++;
                check_byte(part, &past->bytes[at], at, of_present ? where : past->bytes[at].origin);
            }
        }
    }
    for (uint64_t at = 0; at < SPAN; at++) {
        bool is_present = past->bytes[at].places & place_bit(where);
        assert_int_equal(times_found[at], asked.has[at] && is_present == of_present);
    }
    fragment_list_free(&found);
}

static void check_surveys(history *past)
{
    check_survey(past, false);
    check_survey(past, true);
}

static void fragments_have_each_byte_once_with_its_writers_fate(void **state)
{
    (void)state;
    check_after_each_step(check_surveys);
}

/* Of one byte, into the host. */
static command *start_fetch(coherence *maps, uint64_t at)
{
    footprint byte = footprint_linear(at, at + 1);
    command *fetch = fake_create(fake_queue(0), ROLE_FETCH);
    fake_submit(fetch);
    assert_int_equal(validity_reserve_copies(maps, PLACE_HOST, one_change(&byte)), MQY_OK);
    assert_int_equal(hazards_reserve(maps, fetch->queue, (change_count){0}, PLACE_HOST, one_change(&byte)),
                     MQY_OK);
    hazards_set_writer(maps, PLACE_HOST, &byte, fetch);
    validity_note_copy(maps, PLACE_HOST, &byte);
    command_release(fetch);
    return fetch;
}

/* Returns how many fragments it has looked at, each of which takes a reference. */
static size_t undo_byte(coherence *maps, uint64_t at)
{
    footprint byte = footprint_linear(at, at + 1);
    size_t before = fake_retain_calls();
    assert_true(validity_covers(maps, PLACE_HOST, &byte));
    assert_int_equal(validity_undo_failed_fetches(maps, PLACE_HOST, at, at + 1), MQY_OK);
    assert_false(validity_covers(maps, PLACE_HOST, &byte));
    return fake_retain_calls() - before;
}

static void undoing_a_failed_fetch_looks_at_no_other_bytes(void **state)
{
    (void)state;
    history *past = history_begin(0, SPAN, false);
    for (uint64_t at = 0; at < SPAN; at++) {
        command *fetch = start_fetch(past->maps, at);
        if (at % 2)
            fake_fail(fetch, 0);
    }
    for (uint64_t at = 1; at < SPAN; at += 2)
        assert_int_equal(undo_byte(past->maps, at), 1);
    history_end(past);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_status_is_the_longest_stretch_of_like_bytes),
        cmocka_unit_test(coverage_and_contents_follow_the_bytes),
        cmocka_unit_test(fragments_have_each_byte_once_with_its_writers_fate),
        cmocka_unit_test(undoing_a_failed_fetch_looks_at_no_other_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
