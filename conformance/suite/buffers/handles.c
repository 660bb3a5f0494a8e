/* Native handles, in and out. Another context plays the driver's other user, so no driver is named. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

typedef struct stranger {
    mqy_context *context;
    mqy_queue *queue;
} stranger;

static stranger open_stranger(void)
{
    stranger self = {open_context(), NULL};
    OK(mqy_queue_create(self.context, the.device, NULL, &self.queue));
    return self;
}

static void close_stranger(stranger self)
{
    OK(mqy_queue_finish(self.queue));
    mqy_queue_release(self.queue);
    mqy_context_release(self.context);
}

TEST(a_device_is_found_by_its_native_handle)
{
    mqy_device *devices[] = {the.device, the.partner};
    mqy_device *found;
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        mqy_device_info info = device_info(devices[i]);
        OK(mqy_device_find_native(info.adapter, info.native, &found));
        assert_ptr_equal(found, devices[i]);
        FAILS(mqy_device_find_native(info.adapter, (void *)0xbeef, &found), MQY_ERROR_NOT_FOUND, "0xbeef");
    }
    FAILS(mqy_device_find_native("abacus", NULL, &found), MQY_ERROR_NOT_FOUND, "abacus");
}

TEST(a_native_context_can_be_lent_to_another_context)
{
    void *native;
    OK(mqy_context_native(the.context, the.device, &native));
    if (!native)
        UNSUPPORTED(FEATURE_NATIVE_CONTEXT);
    mqy_context_desc desc = {
        .struct_size = sizeof desc, .devices = &the.device, .device_count = 1, .native_contexts = &native};
    stranger other;
    void *adopted;
    OK(mqy_context_create(&desc, &other.context));
    OK(mqy_context_native(other.context, the.device, &adopted));
    assert_ptr_equal(adopted, native);
    OK(mqy_queue_create(other.context, the.device, NULL, &other.queue));
    mqy_buffer *buffer = create_buffer(other.context, 4, "lent");
    assert_contents(other.queue, buffer, 0, 4, "lent");
    mqy_buffer_release(buffer);
    close_stranger(other);
}

/* Large enough that a reader who fails to wait is likely to be caught. */
#define LARGE (4 * MIB)

/* Puts work on the stranger's stream that leaves the bytes in pinned memory, and does not wait. */
static void start_delivery(stranger other, uint8_t *pinned, const uint8_t *data)
{
    mqy_buffer *buffer = create_buffer(other.context, LARGE, data);
    OK(mqy_buffer_read(other.queue, buffer, 0, LARGE, pinned));
    mqy_buffer_release(buffer);
}

static uint8_t *strangers_zeros(stranger other)
{
    void *pinned;
    OK(mqy_pointer_allocate(other.context, NULL, MQY_POINTER_PINNED, LARGE, &pinned));
    memset(pinned, 0, LARGE);
    return pinned;
}

TEST(a_queue_on_a_borrowed_stream_follows_its_work_and_gives_it_back)
{
    stranger other = open_stranger();
    uint8_t *data = random_bytes(LARGE);
    uint8_t *delivered = strangers_zeros(other);
    mqy_queue_desc desc = {sizeof desc, .flags = MQY_QUEUE_ADOPT_STREAM};
    start_delivery(other, delivered, data);
    OK(mqy_queue_native(other.queue, &desc.native_stream));
    mqy_queue *queue;
    void *stream;
    OK(mqy_queue_create(the.context, the.device, &desc, &queue));
    OK(mqy_queue_native(queue, &stream));
    assert_ptr_equal(stream, desc.native_stream);
    mqy_buffer *buffer = new_buffer(LARGE);
    OK(mqy_buffer_write(queue, buffer, 0, LARGE, delivered));
    mqy_queue_release(queue);
    assert_contents(the.partner_queue, buffer, 0, LARGE, data);

    start_delivery(other, delivered, data = random_bytes(LARGE));
    OK(mqy_queue_finish(other.queue));
    assert_same_bytes(delivered, data, LARGE);
    close_stranger(other);
}

TEST(a_wrapped_event_orders_queues_of_any_device_behind_native_work)
{
    stranger other = open_stranger();
    mqy_queue *waiters[] = {the.queue, the.partner_queue};
    for (size_t i = 0; i < COUNT_OF(waiters); i++) {
        uint8_t *data = random_bytes(LARGE);
        uint8_t *delivered = strangers_zeros(other);
        mqy_buffer *buffer = new_buffer(16);
        mqy_event *theirs;
        mqy_event *ours;
        void *native;
        start_delivery(other, delivered, data);
        OK(mqy_queue_record(other.queue, &theirs));
        OK(mqy_event_native(theirs, &native));
        OK(mqy_event_wrap(the.context, the.device, native, 0, &ours));
        OK(mqy_queue_wait(waiters[i], ours));
        OK(mqy_buffer_write(waiters[i], buffer, 0, 16, delivered + LARGE - 16));
        assert_contents(waiters[i], buffer, 0, 16, data + LARGE - 16);
        OK(mqy_event_wait(ours));
        FAILS(mqy_event_signal(ours), MQY_ERROR_INVALID_ARGUMENT, "mqy_event_create");
        mqy_event_release(ours);
        OK(mqy_event_query(theirs));
        mqy_event_release(theirs);
    }
    close_stranger(other);
}

TEST(an_event_lends_the_same_native_one_after_it_has_completed)
{
    mqy_event *event = record(the.queue);
    void *before;
    void *after;
    void *later;
    OK(mqy_event_native(event, &before));
    new_buffer_with("x", 1);
    OK(mqy_event_native(record(the.queue), &later));
    OK(mqy_event_native(event, &after));
    assert_non_null(before);
    assert_ptr_equal(after, before);
    assert_ptr_not_equal(later, before);
}

TEST(borrowed_device_memory_is_used_in_place_and_brought_up_to_date)
{
    stranger other = open_stranger();
    mqy_buffer *theirs = create_buffer(other.context, 10, "0123456789");
    mqy_view *lent;
    OK(mqy_buffer_acquire(other.queue, theirs, 1, 8, MQY_ACCESS_WRITE, &lent));
    OK(mqy_queue_finish(other.queue));
    mqy_wrap_desc desc = {.struct_size = sizeof desc, .device = the.device, .size = 8};
    OK(mqy_view_native(lent, &desc.memory, &desc.offset));

    mqy_buffer *ours;
    mqy_view *view;
    OK(mqy_buffer_wrap(the.context, &desc, &ours));
    assert_stretch(ours, 0, 8, ON_DEVICE, 0);
    OK(mqy_buffer_acquire(the.queue, ours, 0, 8, MQY_ACCESS_READ, &view));
    assert_ptr_equal(mqy_view_address(view), mqy_view_address(lent));
    OK(mqy_view_end(view));
    assert_contents(the.partner_queue, ours, 0, 8, "12345678");
    OK(mqy_buffer_write(the.queue, ours, 0, 1, "d"));
    OK(mqy_buffer_write(the.partner_queue, ours, 2, 1, "p"));
    OK(mqy_buffer_discard(the.partner_queue, ours, 4, 1));
    memset(map_now(the.partner_queue, ours, 7, 1, MQY_ACCESS_WRITE), 'm', 1);
    mqy_buffer_release(ours);

    OK(mqy_view_end(lent));
    assert_contents(other.queue, theirs, 0, 10, "0d2p4\00067m9");
    mqy_buffer_release(theirs);
    close_stranger(other);
}

static void signal_release(void *event, mqy_result result)
{
    (void)result;
    mqy_event_signal(event);
}

/* Only where the driver's allocator is the C library's. A leak checker sees whether it is freed. */
TEST(owned_memory_is_freed_behind_its_commands_without_blocking)
{
    void *probe;
    if (!is_host_device(the.device)) /* only its memory comes from malloc */
        UNSUPPORTED(FEATURE_HOST_ADAPTER);
    if (mqy_pointer_allocate(the.context, the.device, MQY_POINTER_DEVICE, 1, &probe) != MQY_OK)
        UNSUPPORTED(FEATURE_ADDRESSES);
    mqy_event *freed;
    OK(mqy_event_create(the.context, &freed));
    mqy_wrap_desc desc = {sizeof desc,    the.device, strdup("mine"),  0, 4, NULL,
                          signal_release, freed,      MQY_NATIVE_OWNED};
    mqy_buffer *buffer;
    OK(mqy_buffer_wrap(the.context, &desc, &buffer));
    uint8_t *got = zero_bytes(4);
    mqy_event *go = hold(the.partner_queue);
    OK(mqy_buffer_read(the.partner_queue, buffer, 0, 4, got));
    mqy_buffer_release(buffer);
    assert_stays_pending(freed);
    OK(mqy_event_signal(go));
    OK(mqy_event_wait(freed));
    mqy_event_release(freed);
    OK(mqy_queue_finish(the.partner_queue));
    assert_same_bytes(got, "mine", 4);
}

int run_handles(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_device_is_found_by_its_native_handle),
        CASE(a_native_context_can_be_lent_to_another_context),
        CASE(a_queue_on_a_borrowed_stream_follows_its_work_and_gives_it_back),
        CASE(a_wrapped_event_orders_queues_of_any_device_behind_native_work),
        CASE(an_event_lends_the_same_native_one_after_it_has_completed),
        CASE(borrowed_device_memory_is_used_in_place_and_brought_up_to_date),
        CASE(owned_memory_is_freed_behind_its_commands_without_blocking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
