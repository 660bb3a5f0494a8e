/* What reads and writes are put behind, against plain arrays. */
#include "coherence/hazards.h"
#include "random_history.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    MOST_COMMANDS = 4096,
    MANY_WRITERS = 4000,
    MOST_LINKS = 2 * 3 * 16 /* of a read, on either side of a tree of three levels of joins of 16 */
};

/* How far a command reads from each of the others, by their sequence numbers. */
typedef struct read_ends {
    uint64_t of[MOST_COMMANDS];
} read_ends;

/* Returns how deep its joins go. */
static size_t add_links(const command *reader, read_ends *ends)
{
    size_t depth = 0;
    for (size_t i = 0; i < reader->dependencies.count; i++) {
        command_link link = reader->dependencies.links[i];
        if (fake_is_join(link.command)) {
            assert_true(link.read_end > 0);
            depth = max_u64(depth, 1 + add_links(link.command, ends));
        } else if (link.read_end > 0 && is_doubtful(link.command, link.read_end - 1)) {
            ends->of[link.command->sequence] = max_u64(ends->of[link.command->sequence], link.read_end);
        }
    }
    return depth;
}

static size_t check_read(const history *past, const random_use *use)
{
    static read_ends expected;
    static read_ends linked;
    size_t size = fake_count() * sizeof(uint64_t);
    assert_true(size <= sizeof expected);
    memset(&expected, 0, size);
    memset(&linked, 0, size);
    for (uint64_t at = 0; at < SPAN; at++) {
        const command *writer = past->bytes[at].writers[use->where];
        if (use->read.has[at] && is_doubtful(writer, at))
            expected.of[writer->sequence] = at + 1;
    }
    size_t depth = add_links(use->user, &linked);
    assert_memory_equal(&linked, &expected, size);
    return depth;
}

static void check_write(const history *past, const random_use *use)
{
    for (uint64_t at = 0; at < SPAN; at++) {
        for (size_t queue = 0; queue < FAKE_QUEUES && use->write.has[at]; queue++) {
            const command *user = past->bytes[at].users[queue];
            assert_true(!user || command_is_complete(user) || fake_follows(use->user, user));
        }
    }
}

/* touched has the use that each earlier command was made for: a fetch has some of that use's bytes. */
static void check_write_waits_for_no_stranger(const random_use *use, const random_use *const *touched)
{
    bool waits = false;
    for (size_t i = 0; i < use->user->dependencies.count; i++) {
        command_link link = use->user->dependencies.links[i];
        if (link.read_end > 0)
            continue;
        const random_use *earlier = touched[link.command->sequence];
        bool shares_a_byte = false;
        for (uint64_t at = 0; at < SPAN; at++)
            shares_a_byte |= use->write.has[at] && (earlier->read.has[at] || earlier->write.has[at]);
        assert_true(shares_a_byte);
        waits = true;
    }
    assert_int_equal(use->was_allowed, !waits);
}

/* Returns how deep the joins went. */
static size_t check_history(unsigned seed, size_t steps, bool is_scattered)
{
    static random_use uses[MOST_COMMANDS / 2];
    static const random_use *touched[MOST_COMMANDS];
    history *past = history_begin(seed, SPAN, is_scattered);
    size_t depth = 0;
    for (random_use *use = uses; use < uses + steps; use++) {
        size_t first = fake_count();
        *use = history_order_use(past);
        depth = max_u64(depth, check_read(past, use));
        while (first < fake_count())
            touched[first++] = use;
        if (use->write.bytes.end) {
            check_write(past, use);
            check_write_waits_for_no_stranger(use, touched);
        }
        history_record_use(past, use);
        history_let_time_pass(past);
    }
    history_end(past);
    return depth;
}

static void uses_of_runs_and_rects_follow_exactly_their_hazards(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 60; seed++)
        check_history(seed, 100, false);
}

static void reads_through_joins_follow_exactly_their_writers(void **state)
{
    (void)state;
    size_t depth = 0;
    for (unsigned seed = 0; seed < 10; seed++)
        depth = max_u64(depth, check_history(seed, 1500, true));
    assert_true(depth >= 2);
}

static void submit_use(history *past, footprint bytes, bool writes)
{
    command *user = fake_create(fake_queue(writes), ROLE_WORK);
    change_count one = one_change(&bytes);
    change_count none = {0};
    assert_int_equal(writes ? hazards_order_write(past->maps, &bytes, user)
                            : hazards_order_read(past->maps, PLACE_HOST, &bytes, user, fake_join),
                     MQY_OK);
    assert_int_equal(
        hazards_reserve(past->maps, user->queue, writes ? none : one, PLACE_HOST, writes ? one : none),
        MQY_OK);
    fake_submit(user);
    if (writes)
        hazards_note_write(past->maps, PLACE_HOST, &bytes, user);
    else
        hazards_note_read(past->maps, &bytes, user);
    command_release(user);
}

typedef enum read_pattern {
    WHOLE_READS,
    WHOLE_READS_OF_RECTS_TOO,
    RANDOM_READS,
    WHOLE_READS_BETWEEN_WRITES
} read_pattern;

/* As many reads as there are pending writers, of a byte each. */
static size_t links_per_read(uint64_t writers, read_pattern pattern)
{
    history *past = history_begin(1, writers, true);
    for (uint64_t at = 0; at < writers; at++)
        submit_use(past, footprint_linear(at, at + 1), true);
    for (uint64_t at = 0; at < writers && pattern == WHOLE_READS_OF_RECTS_TOO; at += 40) {
        submit_use(past, footprint_linear(at, at + 32), true);
        submit_use(past, footprint_of_rows(at, 1, 8, 4), true);
    }
    for (uint64_t i = 0; i < writers; i++) {
        uint64_t at = below(&past->seed, writers);
        if (pattern == WHOLE_READS_BETWEEN_WRITES)
            submit_use(past, footprint_linear(at, at + 1), true);
        submit_use(past,
                   pattern == RANDOM_READS ? footprint_linear(at, at + 1 + below(&past->seed, writers - at))
                                           : footprint_linear(0, writers),
                   false);
    }
    size_t links = fake_depend_calls();
    history_end(past);
    return links / writers;
}

static void many_whole_reads_of_many_pending_writers_make_few_links(void **state)
{
    (void)state;
    assert_in_range(links_per_read(MANY_WRITERS, WHOLE_READS), 1, MOST_LINKS);
    assert_in_range(links_per_read(MANY_WRITERS, WHOLE_READS_BETWEEN_WRITES), 1, MOST_LINKS);
}

static void pending_rects_among_the_writers_make_few_links_too(void **state)
{
    (void)state;
    assert_in_range(links_per_read(MANY_WRITERS, WHOLE_READS_OF_RECTS_TOO), 1, MOST_LINKS);
}

static void many_reads_of_any_ranges_make_few_links(void **state)
{
    (void)state;
    assert_in_range(links_per_read(MANY_WRITERS, RANDOM_READS), 1, MOST_LINKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uses_of_runs_and_rects_follow_exactly_their_hazards),
        cmocka_unit_test(reads_through_joins_follow_exactly_their_writers),
        cmocka_unit_test(many_whole_reads_of_many_pending_writers_make_few_links),
        cmocka_unit_test(pending_rects_among_the_writers_make_few_links_too),
        cmocka_unit_test(many_reads_of_any_ranges_make_few_links),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
