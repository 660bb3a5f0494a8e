/* An event is recorded again only after the waits for it have completed. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

#include <unistd.h>

#define HALF (4 * KIB)

enum {
    HANG_SECONDS = 100
};

static struct {
    mqy_context *context;
    mqy_queue *reader, *idle, *busy; /* each on a device of its own, as far as there are enough */
} trio;

static void open_trio(void)
{
    mqy_device *devices[3] = {the.device};
    size_t count = 1 + list_partners(devices + 1, 2);
    mqy_context_desc desc = {sizeof desc, .devices = devices, .device_count = count};
    OK(mqy_context_create(&desc, &trio.context));
    OK(mqy_queue_create(trio.context, the.device, NULL, &trio.reader));
    OK(mqy_queue_create(trio.context, devices[count / 2], NULL, &trio.idle));
    OK(mqy_queue_create(trio.context, devices[count - 1], NULL, &trio.busy));
}

static void close_trio(void)
{
    mqy_queue_release(trio.reader);
    mqy_queue_release(trio.idle);
    mqy_queue_release(trio.busy);
    mqy_context_release(trio.context);
}

static mqy_buffer *filled_on(mqy_queue *queue, uint64_t size)
{
    mqy_buffer *buffer = keep_buffer(create_buffer(trio.context, size, NULL));
    OK(mqy_buffer_fill(queue, buffer, 0, size, "f", 1));
    return buffer;
}

/* mqy_queue_finish would wait for the prefetches too. */
static void await_commands(mqy_queue *queue)
{
    OK(mqy_event_wait(record(queue)));
}

static void prefetch_and_read_start(mqy_buffer *buffer)
{
    OK(mqy_buffer_prefetch(trio.reader, buffer, 0, mqy_buffer_size(buffer)));
    OK(mqy_buffer_read(trio.reader, buffer, 0, HALF, zero_bytes(HALF)));
    await_commands(trio.reader);
}

/* The second half's stream is told to wait for the first half's event, long before it gets there. All else
 * then lets go of that event, and more fetches follow on that stream. */
int prefetch_from_two_devices(void)
{
    alarm(HANG_SECONDS);
    fixture_set_up(NULL);
    open_trio();
    mqy_buffer *halves = filled_on(trio.idle, 2 * HALF);
    mqy_buffer *ready = filled_on(trio.idle, HALF);
    OK(mqy_queue_finish(trio.idle));
    mqy_buffer *ballast = filled_on(trio.busy, 16 * MIB);
    for (int i = 0; i < (is_host_device(the.device) ? 300 : 1); i++)
        OK(mqy_buffer_fill(trio.busy, ballast, 0, 16 * MIB, "b", 1));
    OK(mqy_buffer_prefetch(trio.reader, filled_on(trio.busy, HALF), 0, HALF));
    OK(mqy_buffer_fill(trio.busy, halves, HALF, HALF, "h", 1));

    prefetch_and_read_start(halves);
    mqy_queue *writers[] = {trio.idle, trio.idle, trio.reader};
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        OK(mqy_buffer_fill(writers[i], halves, 0, HALF, "w", 1));
        await_commands(writers[i]);
    }
    prefetch_and_read_start(ready);
    for (int i = 0; i < 6; i++)
        OK(mqy_buffer_prefetch(trio.reader, filled_on(trio.busy, HALF), 0, HALF));

    assert_contents(trio.reader, halves, HALF - 1, 2, "wh");
    close_trio();
    return fixture_tear_down(NULL);
}

TEST(a_prefetch_from_two_devices_outlasts_the_reuse_of_its_first_event)
{
    const char *const settings[] = {"MQY_HOST_DEVICES=3", NULL};
    assert_int_equal(await_scenario(start_scenario("prefetch-from-two-devices", settings)), 0);
}

int run_event_reuse(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_prefetch_from_two_devices_outlasts_the_reuse_of_its_first_event),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
