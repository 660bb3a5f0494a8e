/* Buffers and images whose contents come from a function, a range at a time. */
#include "limit_checks.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct producer {
    mqy_source source;
    specimen made;
    const uint8_t *original;
    _Atomic mqy_result result;
    atomic_uint_least64_t asked_bytes;
    atomic_bool saw_old_bytes;
} producer;

static mqy_result produce_range(void *user, uint64_t offset, void *to, uint64_t size)
{
    static const uint8_t zeros[OBJECT];
    producer *self = user;
    if (offset > OBJECT || size > OBJECT - offset)
        return FAIL(MQY_ERROR_OUT_OF_RANGE, "the range leaves the object");
    self->asked_bytes += size;
    if (memcmp(to, zeros, size) != 0)
        self->saw_old_bytes = true;
    memcpy(to, self->original + offset, size);
    return self->result == MQY_OK ? MQY_OK : FAIL(self->result, "the recipe is missing");
}

static producer *new_producer(void)
{
    producer *self = (producer *)zero_bytes(sizeof *self);
    self->source =
        (mqy_source){.struct_size = sizeof self->source, .produce_range = produce_range, .user = self};
    self->original = random_bytes(OBJECT);
    self->made = (specimen){NULL, copy_of(self->original, OBJECT), OBJECT};
    return self;
}

static producer *new_produced_buffer(void)
{
    producer *self = new_producer();
    self->made.buffer = new_described((mqy_buffer_desc){.size = OBJECT, .source = &self->source});
    return self;
}

TEST(only_the_ranges_that_are_needed_are_asked_for)
{
    producer *self = new_produced_buffer();
    assert_stretch(self->made.buffer, 0, OBJECT, 0, MQY_RANGE_IN_SOURCE);
    assert_int_equal(self->asked_bytes, 0);
    assert_contents(the.queue, self->made.buffer, 1001, 77, self->original + 1001);
    assert_int_equal(self->asked_bytes, 77);
    assert_contents(the.queue, self->made.buffer, 1010, 20, self->original + 1010);
    assert_int_equal(self->asked_bytes, 77);

    uint8_t *address = map_now(the.queue, self->made.buffer, 5000, 100, MQY_ACCESS_READ);
    assert_same_bytes(address, self->original + 5000, 100);
    OK(mqy_buffer_unmap(the.queue, self->made.buffer, address));
    assert_int_equal(self->asked_bytes, 177);
    assert_intact(the.queue, &self->made);
    assert_in_range(self->asked_bytes, OBJECT, OBJECT + 100); /* the host's copy need not have stayed */
}

TEST(unchanged_bytes_leave_for_free_and_are_asked_for_again)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        producer *self = new_produced_buffer();
        for (uint64_t pass = 1; pass <= 2; pass++) {
            assert_intact(the.queue, &self->made);
            assert_int_equal(self->asked_bytes, pass * OBJECT);
            evict_all(the.queue);
            assert_stretch(self->made.buffer, 0, OBJECT, 0, MQY_RANGE_IN_SOURCE);
        }
        assert_int_equal(stats_now().written_back_bytes + stats_now().spilled_bytes, 0);
        assert_false(self->saw_old_bytes);
    }
}

TEST(bytes_that_are_written_or_discarded_are_never_asked_for)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        producer *self = new_produced_buffer();
        change(the.queue, &self->made, 101, 55);
        OK(mqy_buffer_discard(the.queue, self->made.buffer, 4000, 10));
        memset(self->made.bytes + 4000, 0, 10);
        assert_int_equal(self->asked_bytes, 0);
        evict_all(the.queue);
        assert_int_equal(stats_now().written_back_bytes, 55);
        assert_intact(the.partner_queue, &self->made);
        assert_int_equal(self->asked_bytes, OBJECT - 65);
    }
}

TEST(a_failure_is_reported_and_the_next_use_asks_again)
{
    producer *self = new_produced_buffer();
    change(the.queue, &self->made, 0, 100);
    self->result = MQY_ERROR_NOT_FOUND;
    OK(mqy_buffer_read(the.queue, self->made.buffer, 0, OBJECT, zero_bytes(OBJECT)));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_NOT_FOUND, "the recipe is missing");
    assert_contents(the.queue, self->made.buffer, 0, 100, self->made.bytes);
    self->result = MQY_OK;
    assert_intact(the.queue, &self->made);
    assert_intact(the.partner_queue, &self->made);
}

TEST(an_image_can_be_produced_again)
{
    spill_to(TIER_DISK);
    producer *self = new_producer();
    sample picture = planned_sample(object_image());
    memcpy(picture.pixels, self->original, OBJECT);
    picture.desc.source = &self->source;
    picture.image = new_image(&picture.desc);
    assert_sample(the.queue, &picture);
    evict_all(the.queue);
    assert_int_equal(stats_now().written_back_bytes, 0);
    write_random(the.queue, &picture, inner_region(&picture));
    evict_all(the.queue);
    assert_sample(the.queue, &picture);
}

/* ---- Larger than system memory may be ---- */

#define LARGE (24 * MIB + 77)
#define HOST_LIMIT (4 * MIB)

typedef struct large_producer {
    specimen made;
    mqy_result result;
    atomic_uint_least64_t asked_bytes;
    pthread_mutex_t lock;
    bool must_repair; /* the first byte, before any range is done */
} large_producer;

static mqy_result produce_large(void *user, uint64_t offset, void *to, uint64_t size)
{
    large_producer *self = user;
    mqy_result result = self->result;
    pthread_mutex_lock(&self->lock);
    if (self->must_repair)
        result = mqy_buffer_write(the.second_queue, self->made.buffer, 0, 1, self->made.bytes);
    self->must_repair = false;
    pthread_mutex_unlock(&self->lock);
    self->asked_bytes += size;
    memcpy(to, self->made.bytes + offset, size);
    return result == MQY_OK ? MQY_OK : FAIL(result, "the recipe is missing");
}

static large_producer *new_large_buffer(const char *name, mqy_policy policy)
{
    use_limits(0, HOST_LIMIT, HOST_LIMIT);
    large_producer *self = (large_producer *)zero_bytes(sizeof *self);
    *self = (large_producer){{NULL, random_bytes(LARGE), LARGE}, .lock = PTHREAD_MUTEX_INITIALIZER};
    mqy_source source = {sizeof source, .produce_range = produce_large, .user = self};
    self->made.buffer =
        new_described((mqy_buffer_desc){.size = LARGE, .name = name, .policy = policy, .source = &source});
    return self;
}

TEST(a_large_range_is_produced_once_and_within_the_limit)
{
    for (int is_saved = 0; is_saved < 2; is_saved++) {
        large_producer *self =
            new_large_buffer("large", is_saved ? MQY_POLICY_PERSISTENT : MQY_POLICY_NORMAL);
        if (is_saved)
            OK(mqy_context_sync(the.context));
        else
            assert_intact(the.queue, &self->made);
        assert_int_equal(self->asked_bytes, LARGE);
        assert_limit_held(the.context, NULL, MQY_POINTER_PAGEABLE, 0);
    }
    use_limits(0, 0, 0);
    assert_int_equal(try_find("large"), MQY_OK);
}

TEST(a_large_range_may_be_read_or_mapped_on_a_held_queue)
{
    large_producer *read = new_large_buffer(NULL, MQY_POLICY_NORMAL);
    uint8_t *got = zero_bytes(LARGE);
    void *address;
    mqy_event *go = hold(the.queue);
    OK(mqy_buffer_map(the.queue, read->made.buffer, 0, LARGE, MQY_ACCESS_READ, &address));
    OK(mqy_buffer_read(the.queue, read->made.buffer, 0, LARGE, got));
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, read->made.bytes, LARGE);
    assert_same_bytes(address, read->made.bytes, LARGE);
}

TEST(a_command_asks_only_once_for_a_large_range_that_fails)
{
    large_producer *self = new_large_buffer(NULL, MQY_POLICY_NORMAL);
    self->result = MQY_ERROR_NOT_FOUND;
    assert_lost(the.queue, self->made.buffer, 0, LARGE, MQY_ERROR_NOT_FOUND);
    assert_int_equal(self->asked_bytes, LARGE);
    self->result = MQY_OK;
    assert_intact(the.queue, &self->made);
}

static mqy_result launch_nothing(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)user, (void)stream, (void)views;
    return status;
}

TEST(lost_bytes_that_are_rewritten_while_a_command_waits_for_memory_do_not_fail_it)
{
    large_producer *self = new_large_buffer(NULL, MQY_POLICY_NORMAL);
    mqy_buffer *buffer = self->made.buffer;
    fail_late(the.queue, buffer, 0, 1);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "empty");
    self->must_repair = true;
    mqy_view_desc views[] = {view_of(buffer, 0, 1, MQY_ACCESS_READ),
                             view_of(buffer, 1, LARGE - 1, MQY_ACCESS_READ)};
    OK(mqy_queue_launch(the.queue, views, COUNT_OF(views), launch_nothing, NULL));
    OK(mqy_queue_finish(the.queue));
    assert_intact(the.queue, &self->made);
}

int run_range_producers(void)
{
    const struct CMUnitTest tests[] = {
        CASE(only_the_ranges_that_are_needed_are_asked_for),
        CASE(unchanged_bytes_leave_for_free_and_are_asked_for_again),
        CASE(bytes_that_are_written_or_discarded_are_never_asked_for),
        CASE(a_failure_is_reported_and_the_next_use_asks_again),
        CASE(an_image_can_be_produced_again),
        CASE(a_large_range_is_produced_once_and_within_the_limit),
        CASE(a_large_range_may_be_read_or_mapped_on_a_held_queue),
        CASE(a_command_asks_only_once_for_a_large_range_that_fails),
        CASE(lost_bytes_that_are_rewritten_while_a_command_waits_for_memory_do_not_fail_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
