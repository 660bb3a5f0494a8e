/* Requests for memory on a device that is really full: their order, their victims, and what they wait for. */
#include "eviction_faults.h"

#include <pthread.h>
#include <stdio.h>

/* Keeps the buffer in use by a file read, which is work of Memquay's own, until open_gate. */
static void read_slowly_into(mqy_buffer *buffer)
{
    mqy_file *file =
        open_file_with(put_file("gate", GATE_OFFSET, "x", 1), MQY_FILE_READ | MQY_FILE_ROUTE_BUFFERED);
    close_gate();
    read_file(the.queue, file, buffer, 0, GATE_OFFSET, 1);
}

TEST(a_large_request_evicts_only_the_neighbours_that_make_room)
{
    const uint64_t small = 32 * KIB;
    mqy_buffer *all[512];
    controls()->memory_limit = COUNT_OF(all) * small;
    for (uint32_t i = 0; i < COUNT_OF(all); i++) {
        all[i] = new_buffer(small);
        OK(mqy_buffer_fill(the.queue, all[i], 0, small, &i, sizeof i));
    }
    for (size_t i = 0; i < COUNT_OF(all); i++) /* so that age says nothing of place */
        touch(the.queue, all[i * 197 % COUNT_OF(all)]);
    uint64_t before = stats_now().evicted_bytes;
    specimen large = new_specimen(MIB);
    assert_in_range(stats_now().evicted_bytes - before, 1, 3 * large.size);
    for (uint32_t i = 0; i < COUNT_OF(all); i++)
        assert_contents(the.queue, all[i], small - sizeof i, sizeof i, &i);
}

typedef struct request {
    pthread_t thread;
    mqy_queue *queue;
    mqy_buffer *buffer;
    atomic_uint *served; /* counts all requests */
    atomic_int task;     /* its thread's id, once that is about to ask */
    unsigned position;
    mqy_result result;
} request;

static mqy_result note_position(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)stream;
    (void)views;
    request *self = user;
    self->position = (*self->served)++;
    return status;
}

static void *ask(void *argument)
{
    request *self = argument;
    mqy_view_desc all = view_of(self->buffer, 0, mqy_buffer_size(self->buffer), MQY_ACCESS_WRITE);
    self->task = gettid();
    self->result = mqy_queue_launch(self->queue, &all, 1, note_position, self);
    if (self->result == MQY_OK)
        self->result = mqy_queue_finish(self->queue);
    return NULL;
}

static bool is_runnable(int task)
{
    char text[64];
    char state = 0;
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", task);
    FILE *file = fopen(text, "re");
    if (!file)
        return false;
    bool runs = fscanf(file, "%*d (%*[^)]) %c", &state) == 1 && state == 'R';
    fclose(file);
    return runs;
}

/* Returns when it has its place in the line, however busy the machine is. */
static void start_asking(request *self)
{
    OK(mqy_queue_create(the.context, the.device, NULL, &self->queue));
    assert_int_equal(pthread_create(&self->thread, NULL, ask, self), 0);
    for (int asleep = 0; asleep < 30; usleep(1000))
        asleep += self->task != 0 && !is_runnable(self->task);
}

/* No two that follow each other fit together, and the first has the most to wait for. */
TEST(requests_are_served_in_the_order_of_their_calls)
{
    controls()->memory_limit = 2 * LARGE;
    specimen busy = new_specimen(LARGE);
    new_specimen(LARGE);
    read_slowly_into(busy.buffer);
    atomic_uint served = 0;
    request line[4];
    for (size_t i = 0; i < COUNT_OF(line); i++) {
        line[i] = (request){.buffer = new_buffer(i % 2 == 0 ? 2 * LARGE : LARGE), .served = &served};
        start_asking(&line[i]);
    }
    open_gate();
    for (size_t i = 0; i < COUNT_OF(line); i++) {
        pthread_join(line[i].thread, NULL);
        mqy_queue_release(line[i].queue);
    }
    for (size_t i = 0; i < COUNT_OF(line); i++) {
        OK(line[i].result);
        assert_int_equal(line[i].position, i);
    }
}

enum {
    WARM_USES = 300,
    MOST_USES = 3000 /* they turn the device over fifty times */
};

typedef struct nibbler {
    pthread_t thread;
    mqy_queue *queue;
    mqy_buffer *buffers[24];
    atomic_uint *uses; /* of all nibblers */
    uint64_t seed;
    mqy_result result;
} nibbler;

static void *nibble(void *argument)
{
    nibbler *self = argument;
    while ((*self->uses)++ < MOST_USES && self->result == MQY_OK) {
        mqy_buffer *buffer = self->buffers[next_random(&self->seed) % COUNT_OF(self->buffers)];
        self->result = mqy_buffer_fill(self->queue, buffer, 0, mqy_buffer_size(buffer), "x", 1);
        if (self->result == MQY_OK)
            self->result = mqy_queue_finish(self->queue);
    }
    return NULL;
}

TEST(small_requests_do_not_take_the_room_that_is_made_for_a_large_one)
{
    controls()->memory_limit = 4 * LARGE;
    atomic_uint uses = 0;
    nibbler all[6];
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        all[i] = (nibbler){.uses = &uses, .seed = i};
        OK(mqy_queue_create(the.context, the.device, NULL, &all[i].queue));
        for (size_t index = 0; index < COUNT_OF(all->buffers); index++)
            all[i].buffers[index] = new_buffer(128 * KIB);
        assert_int_equal(pthread_create(&all[i].thread, NULL, nibble, &all[i]), 0);
    }
    WAIT_UNTIL(uses >= WARM_USES);
    mqy_result result = mqy_buffer_fill(the.queue, new_buffer(2 * LARGE), 0, 2 * LARGE, "y", 1);
    unsigned uses_until_served = atomic_exchange(&uses, MOST_USES);
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        pthread_join(all[i].thread, NULL);
        mqy_queue_release(all[i].queue);
    }
    OK(result);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        OK(all[i].result);
    assert_in_range(uses_until_served, 0, MOST_USES - 1);
}

static void *open_gate_after_the_patience(void *unused)
{
    usleep(1200000);
    open_gate();
    return unused;
}

TEST(unsignalled_events_that_nothing_depends_on_do_not_end_a_wait_for_memory)
{
    controls()->memory_limit = LARGE;
    mqy_context *other = open_context();
    mqy_event *foreign;
    mqy_queue *bystander;
    OK(mqy_event_create(other, &foreign));
    OK(mqy_queue_create(the.context, the.device, NULL, &bystander));
    hold(bystander);
    mqy_buffer *released = create_buffer(the.context, LARGE, NULL);
    read_slowly_into(released);
    mqy_buffer_release(released);

    pthread_t disk;
    assert_int_equal(pthread_create(&disk, NULL, open_gate_after_the_patience, NULL), 0);
    mqy_buffer *newcomer = new_buffer(LARGE);
    mqy_result result = mqy_buffer_fill(the.second_queue, newcomer, 0, LARGE, "y", 1);
    pthread_join(disk, NULL);
    mqy_queue_release(bystander);
    mqy_event_release(foreign);
    mqy_context_release(other);
    OK(result);
    assert_contents(the.second_queue, newcomer, 0, 2, "yy");
}

/* The source lies in a slab that a large object has left, and is in use for longer than the patience. */
TEST(a_commands_small_buffer_does_not_keep_the_room_that_its_large_one_needs)
{
    controls()->memory_limit = 4 * LARGE;
    OK(mqy_pool_set_max_cached(the.context, the.device, MQY_POINTER_DEVICE, UINT64_MAX));
    mqy_buffer *released = create_buffer(the.context, 2 * LARGE, NULL);
    touch(the.queue, released);
    mqy_buffer_release(released);
    specimen small = new_specimen(OBJECT);
    mqy_buffer *large = new_buffer(3 * LARGE);
    read_slowly_into(small.buffer);
    small.bytes[0] = 'x';
    pthread_t disk;
    assert_int_equal(pthread_create(&disk, NULL, open_gate_after_the_patience, NULL), 0);
    mqy_result result = mqy_buffer_copy(the.queue, large, 0, small.buffer, 0, OBJECT);
    pthread_join(disk, NULL);
    OK(result);
    assert_contents(the.queue, large, 0, OBJECT, small.bytes);
}

int run_full_device(void)
{
    const struct CMUnitTest tests[] = {
        FAULT_CASE(a_large_request_evicts_only_the_neighbours_that_make_room),
        FAULT_CASE(requests_are_served_in_the_order_of_their_calls),
        FAULT_CASE(small_requests_do_not_take_the_room_that_is_made_for_a_large_one),
        FAULT_CASE(unsignalled_events_that_nothing_depends_on_do_not_end_a_wait_for_memory),
        FAULT_CASE(a_commands_small_buffer_does_not_keep_the_room_that_its_large_one_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
