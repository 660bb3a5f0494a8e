/* The route through an adapter's storage slots, on the adapter that has them on request. */
#include "suite/support/faulty_controls.h"
#include "support.h"

#define LONG_SIZE (4 * MIB + 4097)
#define DRIVER_CASE(name) cmocka_unit_test_setup_teardown(name, spied_set_up, reset_and_tear_down)

static int reset_and_tear_down(void **state)
{
    faulty_controls *faulty = controls();
    faulty->paused = false;
    spied_tear_down(state);
    faulty->port->flags &= ~MQY_PORT_HAS_STORAGE;
    faulty->refuse_storage = false;
    faulty->storage_calls = 0;
    faulty->failing_storage_call = 0;
    faulty->memory_limit = 0;
    ASSERT_SOON(faulty->storage_handles == 0);
    return 0;
}

TEST(the_driver_reads_every_byte_and_writes_every_whole_page_when_it_is_asked_for)
{
    sample_file file = new_sample_file(LONG_SIZE, MQY_FILE_ROUTE_DRIVER);
    check_plain_read(&file, 3, LONG_SIZE - 3);
    assert_route(file.handle, "driver");
    check_plain_write(&file, 4001, LONG_SIZE);
    assert_route(file.handle, "driver");
    check_plain_read(&file, 5, 1);
    assert_int_equal(spy.reads, 0);
    assert_int_equal(spy.writes, 2);
}

TEST(the_driver_is_chosen_only_for_cold_files_and_real_storage)
{
    need_direct_io();
    sample_file file = new_sample_file(LONG_SIZE, 0);
    spy.pages = EVIDENCE_COLD;
    check_plain_read(&file, 0, LONG_SIZE);
    assert_route(file.handle, "direct");

    controls()->port->flags |= MQY_PORT_HAS_STORAGE;
    spy.pages = EVIDENCE_REAL;
    put_file(strrchr(file.path, '/') + 1, 0, file.bytes, file.size);
    check_plain_read(&file, 0, LONG_SIZE);
    assert_route(file.handle, "buffered");
    assert_int_equal(controls()->storage_calls, 0);

    spy.pages = EVIDENCE_COLD;
    check_plain_read(&file, 0, LONG_SIZE);
    assert_route(file.handle, "driver");
}

TEST(rows_and_conversions_are_kept_from_the_driver)
{
    sample_file file = new_sample_file(8 * BLOCK, MQY_FILE_ROUTE_DRIVER);
    specimen memory = new_finite_specimen(8 * BLOCK);
    mqy_segment segments[] = {
        plain_segment(memory.buffer, 0, 0, BLOCK),
        converting(plain_segment(memory.buffer, BLOCK, BLOCK, BLOCK), MQY_DTYPE_F16, MQY_DTYPE_F32),
        in_rows(plain_segment(memory.buffer, 4 * BLOCK, 0, BLOCK), 512, 1024)};
    check_read(&file, &memory, segments, 3);
    check_write(&file, &memory, segments, 2);
}

TEST(a_file_that_the_driver_refuses_goes_another_way)
{
    controls()->refuse_storage = true;
    sample_file file = new_sample_file(8 * BLOCK, MQY_FILE_ROUTE_DRIVER);
    check_plain_read(&file, 1, 5000);
    assert_false(route_is(file.handle, "driver"));
    check_plain_write(&file, 1, 5000);
    assert_false(route_is(file.handle, "driver"));
}

/* Returns whether the transfer got as far as that call. */
static bool check_with_failing_call(unsigned number, bool writes)
{
    sample_file file = new_sample_file(20 * BLOCK, MQY_FILE_ROUTE_DRIVER);
    specimen memory = new_specimen(20 * BLOCK);
    mqy_segment segments[4];
    for (size_t i = 0; i < COUNT_OF(segments); i++)
        segments[i] = plain_segment(memory.buffer, 5 * i * BLOCK, 5 * i * BLOCK + !writes,
                                    3 * BLOCK + (writes ? 0 : i));
    unsigned before = spy.reads + spy.writes;
    controls()->storage_calls = 0;
    controls()->failing_storage_call = number;
    if (writes)
        check_write(&file, &memory, segments, COUNT_OF(segments));
    else
        check_read(&file, &memory, segments, COUNT_OF(segments));
    bool failed = controls()->storage_calls >= number;
    assert_int_equal(spy.reads + spy.writes > before, failed);
    return failed;
}

TEST(a_failure_at_any_call_is_made_good_and_counted_once)
{
    for (int writes = 0; writes < 2; writes++) {
        unsigned number = 1;
        while (check_with_failing_call(number, writes))
            number++;
        assert_true(number > 1);
    }
}

TEST(a_cancelled_transfer_stops_and_takes_no_other_route)
{
    enum {
        COUNT = 1000
    };
    sample_file file = new_sample_file(2 * COUNT, MQY_FILE_ROUTE_DRIVER);
    mqy_buffer *buffer = new_buffer(COUNT);
    mqy_segment *segments = (mqy_segment *)zero_bytes(COUNT * sizeof *segments);
    for (size_t i = 0; i < COUNT; i++)
        segments[i] = plain_segment(buffer, i, 2 * i, 1);
    controls()->paused = true;
    OK(mqy_file_read(the.queue, file.handle, segments, COUNT));
    ASSERT_SOON(controls()->storage_calls > 0);
    OK(mqy_file_cancel(file.handle));
    controls()->paused = false;
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_CANCELLED, file.path);
    assert_true(controls()->storage_calls < COUNT / 2);
    assert_int_equal(spy.reads, 0);
    check_plain_read(&file, 0, 100);
    assert_route(file.handle, "driver");
}

TEST(a_device_that_drops_a_chunk_fails_the_write)
{
    sample_file file = new_sample_file(BLOCK, 0);
    specimen from = new_specimen(BLOCK);
    controls()->drop_next_read = true;
    write_file(the.queue, file.handle, from.buffer, 0, 0, BLOCK);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_DRIVER, "dropped");
    assert_file_intact(&file); /* never what the staging slot held before */
    assert_intact(the.queue, &from);
}

/* The transfer outlasts the usual patience, and spends most of that time here. */
static int dawdle_then_open_gate(void *user, uint64_t bytes)
{
    (void)bytes;
    usleep(40000);
    if (++*(unsigned *)user == 26)
        open_gate();
    return 0;
}

TEST(a_full_device_waits_for_a_transfer_that_reports_its_progress)
{
    static unsigned calls; /* after a failure, the function outlives the test */
    controls()->memory_limit = 2 * MIB;
    sample_file file = new_sample_file(2 * MIB, MQY_FILE_ROUTE_BUFFERED);
    mqy_segment segment = plain_segment(new_buffer(file.size), 0, 0, file.size);
    spy.uses_gate = true;
    close_gate();
    transfer_watched(file.handle, MQY_FILE_READ, segment, dawdle_then_open_gate, &calls);
    specimen newcomer = new_specimen(2 * MIB);
    assert_intact(the.queue, &newcomer);
    assert_contents(the.queue, segment.buffer, 0, file.size, file.bytes);
}

static int wait_until_let(void *user, uint64_t bytes)
{
    (void)bytes;
    WAIT_UNTIL(*(atomic_bool *)user);
    return 0;
}

TEST(a_full_device_gives_up_on_a_progress_function_that_does_not_return)
{
    static atomic_bool may_return;
    controls()->memory_limit = 2 * MIB;
    sample_file file = new_sample_file(2 * MIB, 0);
    mqy_segment segment = plain_segment(new_buffer(file.size), 0, 0, file.size);
    transfer_watched(file.handle, MQY_FILE_READ, segment, wait_until_let, &may_return);
    mqy_result result = mqy_buffer_fill(the.second_queue, new_buffer(2 * MIB), 0, 2 * MIB, "x", 1);
    may_return = true;
    assert_int_equal(result, MQY_ERROR_OUT_OF_MEMORY);
    assert_contents(the.queue, segment.buffer, 0, file.size, file.bytes);
}

int run_file_driver(void)
{
    const struct CMUnitTest tests[] = {
        DRIVER_CASE(the_driver_reads_every_byte_and_writes_every_whole_page_when_it_is_asked_for),
        DRIVER_CASE(the_driver_is_chosen_only_for_cold_files_and_real_storage),
        DRIVER_CASE(rows_and_conversions_are_kept_from_the_driver),
        DRIVER_CASE(a_file_that_the_driver_refuses_goes_another_way),
        DRIVER_CASE(a_failure_at_any_call_is_made_good_and_counted_once),
        DRIVER_CASE(a_cancelled_transfer_stops_and_takes_no_other_route),
        DRIVER_CASE(a_device_that_drops_a_chunk_fails_the_write),
        DRIVER_CASE(a_full_device_waits_for_a_transfer_that_reports_its_progress),
        DRIVER_CASE(a_full_device_gives_up_on_a_progress_function_that_does_not_return),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
