/* Sixteen threads over shared buffers and queues, under limits that keep them evicting each other's operands.
 */
#include "moves.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DEFAULT_MOVES = 150 /* of each thread */
};

typedef struct runner {
    pthread_t thread;
    actor actor;
    char complaint[512];
} runner;

static unsigned long move_count(void)
{
    const char *given = getenv("MEMQUAY_STRESS_MOVES");
    return given ? strtoul(given, NULL, 10) : DEFAULT_MOVES;
}

static void *run(void *argument)
{
    runner *self = argument;
    for (unsigned long move = 0, count = move_count(); move < count && !self->complaint[0]; move++) {
        if (make_a_move(&self->actor) != MQY_OK)
            snprintf(self->complaint, sizeof self->complaint, "thread %u, move %lu: %s", self->actor.number,
                     move, mqy_last_error());
    }
    return NULL;
}

static commons open_commons(void)
{
    commons shared = {
        .file = open_file_with(path_of("shared"), MQY_FILE_READ | MQY_FILE_WRITE | MQY_FILE_CREATE)};
    mqy_device *other = the.partner ? the.partner : the.device; /* a scenario has no partner */
    for (size_t i = 0; i < QUEUES; i++)
        OK(mqy_queue_create(the.context, i < QUEUES - 2 ? the.device : other, NULL, &shared.queues[i]));
    for (size_t i = 0; i < BUFFERS; i++)
        shared.buffers[i] = new_buffer(SHARED_SIZE);
    OK(mqy_stager_create(the.context, the.device, KIB, &shared.stager));
    if (device_info(the.device).flags & device_info(other).flags & MQY_DEVICE_IMAGES)
        shared.image = new_image(&(mqy_image_desc){sizeof(mqy_image_desc),
                                                   MQY_IMAGE_2D,
                                                   MQY_IMAGE_SAMPLED,
                                                   {MQY_CHANNEL_UINT8, 4},
                                                   STRIPE / 4,
                                                   .height = THREADS});
    return shared;
}

static void close_commons(const commons *shared)
{
    mqy_result result = MQY_OK;
    for (size_t i = 0; i < QUEUES; i++) {
        mqy_result finished = mqy_queue_finish(shared->queues[i]);
        result = result == MQY_OK ? finished : result;
        mqy_queue_release(shared->queues[i]);
    }
    mqy_stager_release(shared->stager);
    OK(result);
}

typedef struct gatekeeper {
    pthread_t thread;
    const commons *shared;
    atomic_bool must_stop;
    mqy_result result;
} gatekeeper;

static void dawdle(void *user, mqy_result status)
{
    (void)user;
    (void)status;
    usleep(200);
}

static mqy_result hold_briefly(mqy_queue *queue)
{
    mqy_event *gate;
    TRY(mqy_event_create(the.context, &gate));
    mqy_result result = mqy_queue_wait(queue, gate);
    usleep(1000);
    mqy_event_release(gate); /* which signals it */
    TRY(result);
    TRY(mqy_queue_callback(queue, dawdle, NULL));
    return mqy_queue_flush(queue);
}

static void *keep_gates(void *argument)
{
    gatekeeper *self = argument;
    for (uint64_t seed = 1; self->result == MQY_OK && !self->must_stop;)
        self->result = hold_briefly(self->shared->queues[next_random(&seed) % QUEUES]);
    return NULL;
}

static void stress(bool has_gates)
{
    commons shared = open_commons();
    gatekeeper keeper = {.shared = &shared, .must_stop = !has_gates};
    assert_int_equal(pthread_create(&keeper.thread, NULL, keep_gates, &keeper), 0);
    runner *runners = (runner *)zero_bytes(THREADS * sizeof *runners);
    for (unsigned i = 0; i < THREADS; i++) {
        runners[i].actor = (actor){&shared, i, .seed = i};
        assert_int_equal(pthread_create(&runners[i].thread, NULL, run, &runners[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(runners[i].thread, NULL);
    keeper.must_stop = true;
    pthread_join(keeper.thread, NULL);
    close_commons(&shared);
    OK(keeper.result);
    for (size_t i = 0; i < THREADS; i++)
        assert_string_equal(runners[i].complaint, "");
    for (size_t i = 0; i < THREADS; i++) {
        for (size_t index = 0; index < BUFFERS; index++)
            assert_contents(the.queue, shared.buffers[index], i * STRIPE, STRIPE,
                            runners[i].actor.wanted[index]);
    }
    OK(mqy_context_sync(the.context));
}

TEST(sixteen_threads_keep_their_bytes_under_tight_limits)
{
    use_limits(2 * SHARED_SIZE, SHARED_SIZE, SHARED_SIZE);
    stress(false);
    assert_true(stats_now().evicted_bytes > move_count() * SHARED_SIZE);
    assert_true(stats_now().written_back_bytes > move_count() * STRIPE);
}

TEST(sixteen_threads_keep_their_bytes_while_another_holds_their_queues)
{
    use_limits(2 * SHARED_SIZE, SHARED_SIZE, SHARED_SIZE);
    stress(true);
    assert_true(stats_now().evicted_bytes > BUFFERS * (uint64_t)SHARED_SIZE);
}

/* Calls keep overtaking each other in line. Every gate opens by itself, so nothing is worth the patience. */
int overtake_behind_brief_gates(void)
{
    alarm(120); /* well within the patience */
    fixture_set_up(NULL);
    use_limits(2 * SHARED_SIZE, SHARED_SIZE, SHARED_SIZE);
    stress(true);
    return fixture_tear_down(NULL);
}

TEST(no_call_spends_its_patience_on_one_that_waits_behind_it)
{
    const char *settings[] = {"MQY_EVICTION_PATIENCE_MS=600000", NULL};
    assert_int_equal(await_scenario(start_scenario("overtake-behind-brief-gates", settings)), 0);
}

/* Nothing waits for an eviction, so far more is in flight at once. */
TEST(sixteen_threads_keep_their_bytes_without_limits)
{
    use_limits(0, 0, 0);
    stress(false);
    assert_true(stats_now().migrated_bytes > move_count() * STRIPE);
}

int run_stress(void)
{
    const struct CMUnitTest tests[] = {
        CASE(sixteen_threads_keep_their_bytes_under_tight_limits),
        CASE(sixteen_threads_keep_their_bytes_while_another_holds_their_queues),
        CASE(no_call_spends_its_patience_on_one_that_waits_behind_it),
        CASE(sixteen_threads_keep_their_bytes_without_limits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
