/* Buffers and images whose contents come from a function, a range at a time. */
#include "support.h"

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

int run_range_producers(void)
{
    const struct CMUnitTest tests[] = {
        CASE(only_the_ranges_that_are_needed_are_asked_for),
        CASE(unchanged_bytes_leave_for_free_and_are_asked_for_again),
        CASE(bytes_that_are_written_or_discarded_are_never_asked_for),
        CASE(a_failure_is_reported_and_the_next_use_asks_again),
        CASE(an_image_can_be_produced_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
