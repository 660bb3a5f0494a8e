/* A function may drop its queue's last reference before the call that queued it has returned. A hook of the
 * adapter's keeps that call waiting until then. */
#include "early_release.h"

#include "suite/checkpoints/support.h"
#include "suite/spilling/support.h"
#include "suite/support/faulty_controls.h"

#include <stdio.h>

static struct {
    mqy_queue *queue;
    mqy_event *go;
    atomic_bool is_released;
    bool was_released_in_call, was_closed_in_call;
    bool has_allocated;
} race;

static void open_queue(void)
{
    void *stream;
    memset(&race, 0, sizeof race);
    OK(mqy_queue_create(the.context, the.device, NULL, &race.queue));
    OK(mqy_queue_native(race.queue, &stream));
    controls()->watched = stream;
}

static void release_once(void)
{
    if (race.is_released)
        return;
    mqy_queue_release(race.queue);
    race.is_released = true;
}

static mqy_result release_in_launch(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)user;
    (void)stream;
    (void)views;
    release_once();
    return status;
}

static int release_in_progress(void *user, uint64_t bytes)
{
    (void)user;
    (void)bytes;
    release_once();
    return 0;
}

/* It gives a queue that wrongly could close the time to do so. */
static void await_release(void)
{
    WAIT_UNTIL(race.is_released);
    race.was_released_in_call = race.is_released;
    for (int polls = 0; polls < 100 && controls()->watched; polls++)
        usleep(500);
    race.was_closed_in_call |= !controls()->watched;
}

static void assert_closes_only_after_the_call(void)
{
    assert_true(race.was_released_in_call);
    assert_false(race.was_closed_in_call);
    ASSERT_SOON(!controls()->watched);
}

static void start_and_await_release(void)
{
    (void)mqy_event_signal(race.go);
    await_release();
}

/* Its writer's queue has closed. So the next use destroys that writer's event, just after its submission. */
static mqy_buffer *prepare_to_stall_after_submission(void)
{
    mqy_queue *gone;
    OK(mqy_queue_create(the.context, the.device, NULL, &gone));
    mqy_buffer *buffer = new_buffer_on(gone, "....", 4);
    mqy_queue_release(gone);
    open_queue();
    race.go = hold(race.queue);
    controls()->on_event_destroy = start_and_await_release;
    return buffer;
}

TEST(a_queue_outlasts_the_launch_whose_function_releases_it)
{
    mqy_buffer *buffer = prepare_to_stall_after_submission();
    mqy_view_desc view = view_of(buffer, 0, 4, MQY_ACCESS_WRITE);
    OK(mqy_queue_launch(race.queue, &view, 1, release_in_launch, NULL));
    assert_closes_only_after_the_call();
    assert_contents(the.queue, buffer, 0, 4, "....");
}

TEST(a_queue_outlasts_the_transfer_whose_progress_function_releases_it)
{
    mqy_file *file = new_file("file", 4);
    mqy_segment segment = plain_segment(prepare_to_stall_after_submission(), 0, 0, 4);
    mqy_file_transfer_desc desc = {sizeof desc, &segment, 1, release_in_progress, .direction = MQY_FILE_READ};
    OK(mqy_file_transfer(race.queue, file, &desc));
    assert_closes_only_after_the_call();
    assert_contents(the.queue, segment.buffer, 0, 4, "file");
}

/* Each shard has a read of its own, which allocates before it is submitted. */
static void stall_later_allocations(void)
{
    if (race.has_allocated)
        await_release();
    race.has_allocated = true;
    controls()->on_allocate = stall_later_allocations;
}

TEST(a_queue_outlasts_the_load_whose_progress_function_releases_it)
{
    const char *index = "{\"weight_map\":{\"0\":\"0\",\"1\":\"1\",\"2\":\"2\"}}";
    mqy_buffer *buffers[3];
    uint8_t *bytes = random_bytes(COUNT_OF(buffers) * 4 * MIB);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        char name[8];
        char header[96];
        snprintf(name, sizeof name, "%zu", i);
        snprintf(header, sizeof header,
                 "{\"%s\":{\"dtype\":\"U8\",\"shape\":[4194304],\"data_offsets\":[0,4194304]}}", name);
        put_safetensors(name, header, bytes + i * 4 * MIB, 4 * MIB);
    }
    mqy_checkpoint *checkpoint;
    OK(mqy_checkpoint_open(the.context, put_file("model.safetensors.index.json", 0, index, strlen(index)),
                           &checkpoint));
    mqy_checkpoint_load_desc desc = {.struct_size = sizeof desc, .progress = release_in_progress};
    open_queue();
    controls()->on_allocate = stall_later_allocations;
    OK(mqy_checkpoint_load(race.queue, checkpoint, &desc, buffers));
    controls()->on_allocate = (faulty_hook *)NULL;
    mqy_checkpoint_release(checkpoint);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        assert_contents(the.queue, keep_buffer(buffers[i]), 0, 4 * MIB, bytes + i * 4 * MIB);
    assert_closes_only_after_the_call();
}

int run_early_release(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_queue_outlasts_the_launch_whose_function_releases_it),
        CASE(a_queue_outlasts_the_transfer_whose_progress_function_releases_it),
        CASE(a_queue_outlasts_the_load_whose_progress_function_releases_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
