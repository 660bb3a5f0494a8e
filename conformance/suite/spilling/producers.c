/* Buffers and images whose first contents come from a function. */
#include "support.h"

#include <stdatomic.h>

typedef struct producer {
    mqy_source source;
    specimen made;
    mqy_result result;
    mqy_buffer *ingredient; /* if there is one, the bytes are read from it */
    atomic_uint calls;
} producer;

static mqy_result produce(void *user, void *to, uint64_t size)
{
    producer *self = user;
    self->calls++;
    if (self->ingredient) {
        TRY(mqy_buffer_read(the.second_queue, self->ingredient, 0, size, to));
        return mqy_queue_finish(the.second_queue);
    }
    memcpy(to, self->made.bytes, size);
    return self->result == MQY_OK ? MQY_OK : FAIL(self->result, "the recipe is missing");
}

static producer *new_producer(void)
{
    producer *self = (producer *)zero_bytes(sizeof *self);
    self->source = (mqy_source){.struct_size = sizeof self->source, .produce = produce, .user = self};
    self->made = (specimen){NULL, random_bytes(OBJECT), OBJECT};
    return self;
}

static producer *new_produced_buffer(void)
{
    producer *self = new_producer();
    self->made.buffer = new_described((mqy_buffer_desc){.size = OBJECT, .source = &self->source});
    return self;
}

TEST(a_producer_is_called_once_whatever_becomes_of_its_bytes)
{
    for (tier where = 0; where < TIERS; where++) {
        spill_to(where);
        producer *self = new_produced_buffer();
        evict_all(the.queue);
        assert_stretch(self->made.buffer, 0, OBJECT, 0, MQY_RANGE_IN_SOURCE);
        assert_int_equal(stats_now().pinned_bytes + stats_now().system_bytes, 0);
        assert_int_equal(self->calls, 0);
        for (uint64_t at = 0; at < OBJECT; at += OBJECT / 2) {
            assert_contents(the.queue, self->made.buffer, at, 100, self->made.bytes + at);
            new_flagged_buffer(0, OBJECT, self->made.bytes); /* it needs room in host memory */
            evict_all(the.queue);
        }
        assert_intact(the.partner_queue, &self->made);
        assert_int_equal(self->calls, 1);
    }
}

TEST(first_uses_on_several_queues_share_one_call)
{
    producer *self = new_produced_buffer();
    mqy_queue *queues[] = {the.queue, the.second_queue, the.partner_queue};
    uint8_t *got = zero_bytes(COUNT_OF(queues) * OBJECT);
    for (size_t i = 0; i < COUNT_OF(queues); i++)
        OK(mqy_buffer_read(queues[i], self->made.buffer, 0, OBJECT, got + i * OBJECT));
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        OK(mqy_queue_finish(queues[i]));
        assert_same_bytes(got + i * OBJECT, self->made.bytes, OBJECT);
    }
    assert_int_equal(self->calls, 1);
}

TEST(a_producer_is_not_called_for_what_is_unused_or_wholly_overwritten)
{
    producer *unused = new_produced_buffer();
    producer *overwritten = new_produced_buffer();
    change(the.queue, &overwritten->made, 0, OBJECT);
    assert_intact(the.partner_queue, &overwritten->made);
    reopen_context((mqy_context_desc){0});
    assert_int_equal(unused->calls + overwritten->calls, 0);
}

TEST(a_partial_overwrite_calls_it_before_its_queue_has_finished)
{
    producer *self = new_produced_buffer();
    OK(mqy_buffer_write(the.queue, self->made.buffer, 10, 4, "mine"));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(self->calls, 1);
    memcpy(self->made.bytes + 10, "mine", sizeof "mine" - 1);
    assert_intact(the.queue, &self->made);
}

TEST(a_mapping_or_a_view_can_be_the_first_use)
{
    producer *mapped = new_produced_buffer();
    uint8_t *address = map_now(the.queue, mapped->made.buffer, 5, 100, MQY_ACCESS_READ);
    assert_same_bytes(address, mapped->made.bytes + 5, 100);
    OK(mqy_buffer_unmap(the.queue, mapped->made.buffer, address));

    producer *acquired = new_produced_buffer();
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, acquired->made.buffer, 0, OBJECT, MQY_ACCESS_READ, &view));
    assert_view_holds(view, acquired->made.bytes, OBJECT);
    OK(mqy_view_end(view));
}

TEST(a_failed_producer_loses_the_contents_and_is_not_asked_again)
{
    spill_to(TIER_DISK);
    producer *self = new_produced_buffer();
    self->result = MQY_ERROR_NOT_FOUND;
    uint8_t *got = zero_bytes(OBJECT);
    OK(mqy_buffer_read(the.queue, self->made.buffer, 0, OBJECT, got));
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_NOT_FOUND, "the recipe is missing");
    assert_same_bytes(got, zero_bytes(OBJECT), OBJECT);
    evict_all(the.queue);
    assert_stretch(self->made.buffer, 0, OBJECT, 0, MQY_RANGE_LOST);
    assert_lost(the.partner_queue, self->made.buffer, OBJECT - 1, 1, MQY_ERROR_NOT_FOUND);
    change(the.queue, &self->made, 0, OBJECT);
    assert_intact(the.queue, &self->made);
    assert_int_equal(self->calls, 1);
}

TEST(a_producer_may_use_objects_that_must_be_produced_or_make_room)
{
    spill_to(TIER_DISK);
    producer *inner = new_produced_buffer();
    producer *outer = new_produced_buffer();
    outer->ingredient = inner->made.buffer;
    specimen bystander = new_specimen(OBJECT);
    assert_contents(the.queue, outer->made.buffer, 0, OBJECT, inner->made.bytes);
    assert_intact(the.queue, &bystander);
    assert_int_equal(inner->calls, 1);
    assert_int_equal(outer->calls, 1);
}

TEST(an_image_can_be_produced)
{
    spill_to(TIER_DISK);
    producer *self = new_producer();
    sample picture = planned_sample(object_image());
    memcpy(picture.pixels, self->made.bytes, OBJECT);
    picture.desc.source = &self->source;
    picture.image = new_image(&picture.desc);
    assert_int_equal(self->calls, 0);
    write_random(the.queue, &picture, inner_region(&picture));
    assert_sample(the.queue, &picture);
    evict_all(the.queue);
    assert_sample(the.queue, &picture);
    assert_int_equal(self->calls, 1);
}

TEST(the_produced_buffers_own_flag_keeps_it_out_of_system_memory)
{
    producer *self = new_producer();
    mqy_buffer *older = new_buffer(OBJECT);
    mqy_buffer *produced = new_described(
        (mqy_buffer_desc){.size = OBJECT, .flags = MQY_BUFFER_SKIP_SYSTEM_MEMORY, .source = &self->source});
    OK(mqy_buffer_copy(the.queue, older, 0, produced, 0, OBJECT));
    assert_contents(the.queue, older, 0, OBJECT, self->made.bytes);
    assert_true(locate(produced, 0).flags & MQY_RANGE_IN_PINNED);
}

int run_producers(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_producer_is_called_once_whatever_becomes_of_its_bytes),
        CASE(first_uses_on_several_queues_share_one_call),
        CASE(a_producer_is_not_called_for_what_is_unused_or_wholly_overwritten),
        CASE(a_partial_overwrite_calls_it_before_its_queue_has_finished),
        CASE(a_mapping_or_a_view_can_be_the_first_use),
        CASE(a_failed_producer_loses_the_contents_and_is_not_asked_again),
        CASE(a_producer_may_use_objects_that_must_be_produced_or_make_room),
        CASE(an_image_can_be_produced),
        CASE(the_produced_buffers_own_flag_keeps_it_out_of_system_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
