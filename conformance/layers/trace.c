/* The trace is read by another parser, while it is still being written. */
#include "rig.h"

#include <jansson.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SIZE (64 * KIB)

static json_t *events; /* those of this test */
static size_t earlier_events;

/* Call it with the queues finished, or it may meet an event that is half written. */
static void read_trace(void)
{
    json_error_t error;
    json_t *all = json_load_file(in_folder("trace.json"), JSON_REJECT_DUPLICATES, &error);
    if (!all)
        fail_msg("line %d: %s", error.line, error.text);
    json_array_clear(events);
    for (size_t i = earlier_events; i < json_array_size(all); i++)
        json_array_append(events, json_array_get(all, i));
    json_decref(all);
}

static void skip_events_so_far(void)
{
    read_trace();
    earlier_events += json_array_size(events);
}

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static const char *argument(const json_t *event, const char *key)
{
    return text_of(json_object_get(event, "args"), key);
}

static uint64_t number(const json_t *event, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(json_object_get(event, "args"), key));
}

static double time_of(const json_t *event, const char *key)
{
    return json_number_value(json_object_get(event, key));
}

/* The first with that value for the key, among its members or its arguments. */
static const json_t *find(const char *category, const char *key, const char *value)
{
    size_t i;
    json_t *event;
    json_array_foreach (events, i, event) {
        if (strcmp(text_of(event, "cat"), category) == 0 &&
            (strcmp(text_of(event, key), value) == 0 || strcmp(argument(event, key), value) == 0))
            return event;
    }
    fail_msg("no %s has the %s \"%s\"", category, key, value);
    return NULL;
}

static uint64_t bytes_of_all(const char *category)
{
    uint64_t sum = 0;
    size_t i;
    json_t *event;
    json_array_foreach (events, i, event) {
        if (strcmp(text_of(event, "cat"), category) == 0) {
            assert_string_not_equal(argument(event, "reason"), "");
            sum += number(event, "bytes");
        }
    }
    return sum;
}

static void finish_and_read_trace(void)
{
    OK(mqy_queue_finish(the.queues[0]));
    OK(mqy_queue_finish(the.queues[1]));
    read_trace();
}

static void assert_trace_agrees_with_stats(void)
{
    mqy_stats stats = {.struct_size = sizeof stats};
    OK(mqy_context_stats(the.context, &stats));
    assert_int_equal(bytes_of_all("migration"), stats.migrated_bytes);
    assert_int_equal(bytes_of_all("eviction"), stats.evicted_bytes);
}

TEST(a_migration_says_which_call_needed_which_bytes_from_where)
{
    static char got[SIZE];
    void *address;
    skip_events_so_far();
    mqy_buffer *buffer = create_buffer(the.context, "weights", SIZE);
    OK(mqy_buffer_fill(the.queues[0], buffer, 0, SIZE, "a", 1));
    OK(mqy_buffer_write(the.queues[1], buffer, 100, 5, "hello"));
    OK(mqy_buffer_read(the.queues[0], buffer, 0, SIZE, got));
    OK(mqy_buffer_map(the.queues[0], buffer, 0, 16, MQY_ACCESS_READ | MQY_ACCESS_WRITE, &address));
    OK(mqy_buffer_unmap(the.queues[0], buffer, address));
    finish_and_read_trace();

    const json_t *migration = find("migration", "from", "host:1");
    assert_string_equal(argument(migration, "to"), the.selector);
    assert_string_equal(argument(migration, "object"), "weights");
    assert_contains(argument(migration, "reason"), "mqy_buffer_read needs bytes that");
    assert_int_equal(number(migration, "offset"), 100);
    assert_int_equal(number(migration, "bytes"), 5);
    const json_t *read = find("command", "name", "mqy_buffer_read");
    assert_int_equal(number(read, "bytes"), SIZE);
    assert_true(time_of(read, "ts") + 0.002 >= time_of(migration, "ts") + time_of(migration, "dur"));
    assert_contains(argument(find("migration", "to", "a mapping"), "reason"), "mqy_buffer_map");
    const json_t *engine = find("engine", "command", "mqy_buffer_fill");
    assert_contains(text_of(engine, "name"), the.selector);
    assert_string_not_equal(argument(engine, "reason"), "");
    assert_trace_agrees_with_stats();
    mqy_buffer_release(buffer);
}

TEST(evictions_name_the_limit_that_caused_them_in_each_tier)
{
    reopen((mqy_context_desc){.device_soft_limit = SIZE,
                              .pinned_soft_limit = SIZE,
                              .system_soft_limit = SIZE,
                              .cache_folder = in_folder("cache")});
    skip_events_so_far();
    mqy_buffer *buffers[4];
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i] = create_buffer(the.context, i == 0 ? "oldest" : NULL, SIZE);
        OK(mqy_buffer_fill(the.queues[0], buffers[i], 0, SIZE, "a", 1));
    }
    OK(mqy_buffer_prefetch(the.queues[1], buffers[0], 0, SIZE));
    finish_and_read_trace();

    const json_t *first = find("eviction", "from", the.selector);
    assert_string_equal(argument(first, "object"), "oldest");
    assert_string_equal(argument(first, "call"), "mqy_buffer_fill");
    assert_contains(argument(first, "reason"), "would pass its limit of 65536 bytes");
    assert_contains(argument(find("eviction", "from", "pinned memory"), "reason"), "and must take more");
    assert_contains(argument(find("migration", "to", "the cache folder"), "reason"),
                    "evicted from system memory, which has the only copy");
    assert_contains(argument(find("migration", "from", "the cache folder"), "reason"), "mqy_buffer_prefetch");
    assert_trace_agrees_with_stats();
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        mqy_buffer_release(buffers[i]);
}

TEST(a_sleep_shows_each_page_and_who_asked)
{
    const uint64_t page = 2 * MIB;
    mqy_buffer_desc desc = {sizeof desc, 8 * page, .name = "cache", .flags = MQY_BUFFER_FIXED_ADDRESS,
                            .page_size = page};
    mqy_buffer *buffer;
    skip_events_so_far();
    OK(mqy_buffer_create(the.context, &desc, &buffer));
    OK(mqy_buffer_fill(the.queues[1], buffer, 3 * page, 100, "a", 1));
    OK(mqy_buffer_evict(the.queues[1], buffer, 0, desc.size));
    finish_and_read_trace();

    const json_t *eviction = find("eviction", "object", "cache");
    assert_contains(argument(eviction, "reason"), "the program has evicted");
    assert_int_equal(number(eviction, "offset"), 3 * page);
    assert_int_equal(number(eviction, "bytes"), page);
    assert_int_equal(number(find("migration", "name", "write-down"), "bytes"), 100);
    assert_non_null(find("command", "name", "mqy_buffer_evict"));
    assert_trace_agrees_with_stats();
    mqy_buffer_release(buffer);
}

TEST(a_file_command_has_its_route_and_its_failure)
{
    mqy_file *file;
    skip_events_so_far();
    mqy_buffer *buffer = create_buffer(the.context, NULL, SIZE);
    OK(mqy_file_open(the.context, in_folder("a \"file\""), MQY_FILE_READ | MQY_FILE_WRITE | MQY_FILE_CREATE,
                     &file));
    mqy_segment segment = {sizeof segment, buffer, .file_size = SIZE};
    OK(mqy_file_write(the.queues[0], file, &segment, 1));
    segment.file_offset = 1;
    OK(mqy_file_read(the.queues[0], file, &segment, 1));
    assert_int_equal(mqy_queue_finish(the.queues[0]), MQY_ERROR_END_OF_FILE);
    finish_and_read_trace();

    const json_t *write = find("command", "name", "mqy_file_write");
    assert_int_equal(number(write, "bytes"), SIZE);
    assert_contains(argument(write, "file"), "a \"file\"");
    assert_contains(argument(write, "route"), "slots");
    assert_contains(argument(find("command", "name", "zero fill"), "reason"), "never written");
    assert_contains(argument(find("command", "name", "mqy_file_read"), "failure"), "but the file has 65536");
    assert_contains(argument(find("call", "name", "mqy_queue_finish"), "failure"), "but the file has 65536");
    mqy_file_release(file);
    mqy_buffer_release(buffer);
}

static const char *name_as_traced(const char *name)
{
    skip_events_so_far();
    mqy_buffer *buffer = create_buffer(the.context, name, 1);
    OK(mqy_buffer_write(the.queues[1], buffer, 0, 1, "a"));
    OK(mqy_buffer_prefetch(the.queues[0], buffer, 0, 1));
    finish_and_read_trace();
    mqy_buffer_release(buffer);
    return argument(find("migration", "from", "host:1"), "object");
}

TEST(any_name_stays_text)
{
    static char longest[MQY_LONGEST_NAME + 1];
    assert_string_equal(name_as_traced("\"}],\\\n\033 caf\xc3\xa9"), "\"}],\\\n\033 caf\xc3\xa9");
    assert_string_equal(name_as_traced("stray \xff\xc3"), "stray \\xff\\xc3");
    memset(longest, '"', MQY_LONGEST_NAME);
    assert_contains(name_as_traced(longest), "\"\"\"...");
}

/* The queue is not touched until the file has the event. */
TEST(a_command_that_nobody_waits_for_is_seen_to_end)
{
    static char text[MIB];
    mqy_buffer *buffer = create_buffer(the.context, NULL, SIZE);
    OK(mqy_buffer_discard(the.queues[0], buffer, 0, SIZE));
    const char *wanted = "{\"cat\":\"command\",\"name\":\"mqy_buffer_discard\"";
    for (int tries = 0; tries < 10000 && !strstr(text, wanted); tries++) {
        FILE *file = fopen(in_folder("trace.json"), "r");
        assert_non_null(file);
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
        usleep(1000);
    }
    assert_non_null(strstr(text, wanted));
    mqy_buffer_release(buffer);
}

typedef struct slow_allocator {
    atomic_bool is_armed, is_freeing, may_go_on;
} slow_allocator;

static mqy_result allocate(void *user, mqy_device *device, uint64_t size, void **memory)
{
    (void)user;
    (void)device;
    *memory = aligned_alloc(256, round_up(size, 256));
    return *memory ? MQY_OK : MQY_ERROR_OUT_OF_MEMORY;
}

static void deallocate(void *user, mqy_device *device, void *memory, uint64_t size)
{
    (void)device;
    (void)size;
    slow_allocator *self = user;
    if (atomic_exchange(&self->is_armed, false) && gettid() != getpid()) {
        self->is_freeing = true;
        while (!self->may_go_on)
            usleep(100);
    }
    free(memory);
}

/* As when the allocator wants an interpreter's lock, and that lock's holder releases a queue. */
TEST(a_queue_closes_while_the_allocator_holds_up_the_polling_thread)
{
    static slow_allocator slow;
    mqy_allocator allocator = {sizeof allocator, &slow, allocate, deallocate};
    mqy_context *context = open_context((mqy_context_desc){.allocator = &allocator});
    mqy_queue *queue;
    mqy_event *gate;
    OK(mqy_queue_create(context, the.devices[1], NULL, &queue));
    OK(mqy_event_create(context, &gate));
    OK(mqy_queue_wait(queue, gate));
    mqy_buffer *buffer = create_buffer(context, NULL, SIZE);
    OK(mqy_buffer_fill(queue, buffer, 0, SIZE, "a", 1));
    mqy_buffer_release(buffer);
    slow.is_armed = true;
    mqy_event_release(gate);
    for (int tries = 0; tries < 10000 && !slow.is_freeing; tries++)
        usleep(1000);
    assert_true(slow.is_freeing);
    OK(mqy_queue_finish(the.queues[0]));
    rig_tear_down(NULL);
    slow.may_go_on = true;
    mqy_queue_release(queue);
    mqy_context_release(context);
}

int run_trace(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_migration_says_which_call_needed_which_bytes_from_where),
        CASE(evictions_name_the_limit_that_caused_them_in_each_tier),
        CASE(a_sleep_shows_each_page_and_who_asked),
        CASE(a_file_command_has_its_route_and_its_failure),
        CASE(any_name_stays_text),
        CASE(a_command_that_nobody_waits_for_is_seen_to_end),
        CASE(a_queue_closes_while_the_allocator_holds_up_the_polling_thread),
    };
    events = json_array();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    json_decref(events);
    return failed;
}
