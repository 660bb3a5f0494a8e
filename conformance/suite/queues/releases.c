/* Releases and waits that would wait for their own caller. A function asserts nothing itself, since it may be
 * on another thread. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

#include <unistd.h>

static mqy_buffer *wrap(void *memory, uint64_t size)
{
    mqy_buffer *buffer;
    OK(mqy_buffer_wrap(the.context, &(mqy_wrap_desc){sizeof(mqy_wrap_desc), .memory = memory, .size = size},
                       &buffer));
    return buffer;
}

static void release_buffer(void *buffer, mqy_result status)
{
    (void)status;
    mqy_buffer_release(buffer);
}

static mqy_result release_in_launch(void *buffer, mqy_result status, void *stream,
                                    const mqy_view *const *views)
{
    (void)stream, (void)views;
    mqy_buffer_release(buffer);
    return status;
}

TEST(a_function_may_release_wrapped_memory_whose_use_is_behind_it)
{
    for (int i = 0; i < 6; i++) {
        uint8_t *memory = copy_of("oooo", 4);
        mqy_buffer *buffer = wrap(memory, 4);
        mqy_event *go = hold(the.queue);
        OK(i % 2 ? mqy_queue_launch(the.queue, NULL, 0, release_in_launch, buffer)
                 : mqy_queue_callback(the.queue, release_buffer, buffer));
        if (i / 2 == 1)
            OK(mqy_queue_wait(the.partner_queue, record(the.queue)));
        OK(i / 2 == 2 ? mqy_buffer_discard(the.queue, buffer, 1, 2)
                      : mqy_buffer_fill(i / 2 ? the.partner_queue : the.queue, buffer, 1, 2, "", 1));
        OK(mqy_event_signal(go));
        OK(mqy_queue_finish(the.queue));
        assert_same_bytes(memory, "o\0\0o", 4);
    }
}

typedef struct witness {
    mqy_buffer *buffer;
    char memory[4], seen[4];
} witness;

static void release_and_look(void *user, mqy_result status)
{
    witness *self = user;
    release_buffer(self->buffer, status);
    memcpy(self->seen, self->memory, 4);
}

static void linger(void *user, mqy_result status)
{
    (void)user, (void)status;
    usleep(30000);
}

TEST(a_functions_release_still_waits_for_what_is_not_behind_it)
{
    witness *self = (witness *)zero_bytes(sizeof *self);
    self->buffer = wrap(self->memory, 4);
    OK(mqy_queue_callback(the.second_queue, linger, NULL));
    OK(mqy_buffer_fill(the.second_queue, self->buffer, 0, 4, "n", 1));
    OK(mqy_queue_callback(the.queue, release_and_look, self));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(self->seen, "nnnn", 4);
}

typedef struct link_of_cycle {
    mqy_queue *awaited;
    mqy_result result;
} link_of_cycle;

static void finish_other(void *user, mqy_result status)
{
    (void)status;
    link_of_cycle *self = user;
    self->result = mqy_queue_finish(self->awaited);
}

TEST(one_wait_of_a_cycle_between_callbacks_is_refused)
{
    mqy_queue *queues[] = {the.queue, the.second_queue, the.partner_queue};
    for (size_t round = 0; round < 20; round++) {
        size_t count = 2 + round % 2;
        link_of_cycle *links = (link_of_cycle *)zero_bytes(count * sizeof *links);
        mqy_event *go = hold(queues[0]);
        mqy_event *ends[3];
        for (size_t i = 0; i < count; i++) {
            links[i].awaited = queues[(i + 1) % count];
            OK(mqy_queue_wait(queues[i], go));
            OK(mqy_queue_callback(queues[i], finish_other, &links[i]));
            ends[i] = record(queues[i]);
        }
        OK(mqy_event_signal(go));
        size_t refused = 0;
        for (size_t i = 0; i < count; i++) {
            assert_completes(ends[i]);
            refused += links[i].result == MQY_ERROR_BUSY;
            assert_true(links[i].result == MQY_OK || links[i].result == MQY_ERROR_BUSY);
        }
        assert_int_equal(refused, 1);
    }
}

TEST(callbacks_may_release_wrapped_memory_that_is_behind_each_other)
{
    mqy_queue *queues[] = {the.queue, the.second_queue};
    uint8_t *memory = zero_bytes(2);
    mqy_buffer *buffers[] = {wrap(memory, 1), wrap(memory + 1, 1)};
    mqy_event *go = hold(queues[0]);
    for (size_t i = 0; i < 2; i++) {
        OK(mqy_queue_wait(queues[i], go));
        OK(mqy_queue_callback(queues[i], release_buffer, buffers[1 - i]));
        OK(mqy_buffer_fill(queues[i], buffers[i], 0, 1, "n", 1));
    }
    OK(mqy_event_signal(go));
    OK(mqy_queue_finish(queues[0]));
    OK(mqy_queue_finish(queues[1]));
    assert_same_bytes(memory, "nn", 2);
}

/* ---- Queues on borrowed streams ---- */

typedef struct borrowing {
    mqy_queue *lender, *queue;
    void *stream;
} borrowing;

static borrowing borrow_stream(void)
{
    borrowing self;
    OK(mqy_queue_create(the.context, the.device, NULL, &self.lender));
    OK(mqy_queue_native(self.lender, &self.stream));
    mqy_queue_desc desc = {sizeof desc, self.stream, .flags = MQY_QUEUE_ADOPT_STREAM};
    OK(mqy_queue_create(the.context, the.device, &desc, &self.queue));
    return self;
}

/* An idle queue's release destroys its stream at once, so that any later use of it shows. */
static void destroy_stream(const borrowing *self)
{
    OK(mqy_queue_finish(self->lender));
    mqy_queue_release(self->lender);
}

static mqy_result note_stream(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)views;
    *(void **)user = stream;
    return status;
}

TEST(commands_behind_an_event_outlive_a_borrowed_stream)
{
    borrowing self = borrow_stream();
    mqy_buffer *buffer = new_buffer(8 * MIB);
    uint8_t *got = zero_bytes(4);
    void **launched_on = (void **)zero_bytes(sizeof(void *));
    OK(mqy_buffer_fill(self.queue, buffer, 0, 8 * MIB, "o", 1));
    mqy_event *go = hold(self.queue);
    OK(mqy_buffer_fill(self.queue, buffer, 1, 2, "n", 1));
    OK(mqy_queue_launch(self.queue, NULL, 0, note_stream, launched_on));
    OK(mqy_buffer_read(self.queue, buffer, 0, 4, got));
    mqy_event *done = record(self.queue);
    mqy_queue_release(self.queue);
    destroy_stream(&self);

    assert_stays_pending(done);
    OK(mqy_event_signal(go));
    OK(mqy_event_wait(done));
    assert_same_bytes(got, "onno", 4);
    assert_non_null(*launched_on);
}

static void release_queue_and_stream(void *user, mqy_result status)
{
    (void)status;
    const borrowing *self = user;
    mqy_queue_release(self->queue);
    (void)mqy_queue_finish(self->lender);
    mqy_queue_release(self->lender);
}

TEST(a_callback_may_release_its_queue_and_destroy_the_borrowed_stream)
{
    borrowing self = borrow_stream();
    mqy_buffer *buffer = new_buffer(4);
    mqy_event *go = hold(self.queue);
    OK(mqy_queue_callback(self.queue, release_queue_and_stream, &self));
    OK(mqy_buffer_fill(self.queue, buffer, 0, 4, "n", 1));
    OK(mqy_event_signal(go));
    assert_contents(the.queue, buffer, 0, 4, "nnnn");
}

TEST(a_release_still_flushes_what_is_not_behind_the_caller)
{
    borrowing self = borrow_stream();
    void **launched_on = (void **)zero_bytes(sizeof(void *));
    OK(mqy_queue_callback(self.queue, linger, NULL));
    OK(mqy_queue_launch(self.queue, NULL, 0, note_stream, launched_on));
    mqy_queue_release(self.queue);
    assert_ptr_equal(*launched_on, self.stream);
    destroy_stream(&self);
}

/* ---- Produce functions ---- */

typedef struct production {
    mqy_buffer *buffer;
    mqy_event *queued;
    mqy_result waited;
} production;

static mqy_result wait_for_and_release_own_buffer(void *user, void *to, uint64_t size)
{
    production *self = user;
    TRY(mqy_event_wait(self->queued));
    self->waited = mqy_queue_finish(the.queue);
    mqy_buffer_release(self->buffer);
    memset(to, 'p', size);
    return MQY_OK;
}

TEST(a_produce_function_may_release_its_object_and_cannot_wait_for_it)
{
    production *self = (production *)zero_bytes(sizeof *self);
    mqy_source source = {sizeof source, .produce = wait_for_and_release_own_buffer, .user = self};
    uint8_t *got = zero_bytes(4);
    self->queued = hold(the.second_queue);
    OK(mqy_buffer_create(the.context, &(mqy_buffer_desc){sizeof(mqy_buffer_desc), 4, .source = &source},
                         &self->buffer));
    OK(mqy_buffer_read(the.queue, self->buffer, 0, 4, got));
    OK(mqy_event_signal(self->queued));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(self->waited, MQY_ERROR_BUSY);
    assert_same_bytes(got, "pppp", 4);
}

TEST(a_release_flushes_what_is_ahead_of_an_event)
{
    borrowing self = borrow_stream();
    void **launched_on = (void **)zero_bytes(sizeof(void *));
    OK(mqy_queue_callback(self.queue, linger, NULL));
    OK(mqy_queue_launch(self.queue, NULL, 0, note_stream, launched_on));
    mqy_event *go = hold(self.queue);
    OK(mqy_queue_launch(self.queue, NULL, 0, note_stream, launched_on));
    mqy_event *done = record(self.queue);
    mqy_queue_release(self.queue);
    assert_ptr_equal(*launched_on, self.stream);
    OK(mqy_event_signal(go));
    OK(mqy_event_wait(done));
    assert_ptr_not_equal(*launched_on, self.stream);
    destroy_stream(&self);
}

static mqy_result wait_in_new_context(void)
{
    mqy_context_desc desc = {sizeof desc, &the.partner, .device_count = 1};
    mqy_context *context;
    mqy_queue *queue = NULL;
    TRY(mqy_context_create(&desc, &context));
    mqy_result result = mqy_queue_create(context, the.partner, NULL, &queue);
    if (result == MQY_OK)
        result = mqy_queue_callback(queue, linger, NULL);
    if (result == MQY_OK)
        result = mqy_queue_finish(queue);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return result;
}

static void use_a_context_of_its_own(void *result, mqy_result status)
{
    *(mqy_result *)result = status == MQY_OK ? wait_in_new_context() : status;
}

/* Its device is in no other context, so that its port closes with it. */
TEST(a_callback_may_wait_in_another_context_and_release_that)
{
    mqy_context_desc desc = {sizeof desc, &the.device, .device_count = 1};
    mqy_result result = MQY_NOT_READY;
    mqy_context *context;
    mqy_queue *queue;
    fixture_tear_down(NULL);
    OK(mqy_context_create(&desc, &context));
    OK(mqy_queue_create(context, the.device, NULL, &queue));
    OK(mqy_queue_callback(queue, use_a_context_of_its_own, &result));
    OK(mqy_queue_finish(queue));
    mqy_queue_release(queue);
    mqy_context_release(context);
    fixture_set_up(NULL);
    OK(result);
}

int run_releases(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_function_may_release_wrapped_memory_whose_use_is_behind_it),
        CASE(a_functions_release_still_waits_for_what_is_not_behind_it),
        CASE(one_wait_of_a_cycle_between_callbacks_is_refused),
        CASE(callbacks_may_release_wrapped_memory_that_is_behind_each_other),
        CASE(commands_behind_an_event_outlive_a_borrowed_stream),
        CASE(a_callback_may_release_its_queue_and_destroy_the_borrowed_stream),
        CASE(a_release_still_flushes_what_is_not_behind_the_caller),
        CASE(a_produce_function_may_release_its_object_and_cannot_wait_for_it),
        CASE(a_release_flushes_what_is_ahead_of_an_event),
        CASE(a_callback_may_wait_in_another_context_and_release_that),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
