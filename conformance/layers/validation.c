#include "rig.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The call is refused, and both the error and stderr have the words. */
#define FINDS(call, words)                                     \
    do {                                                       \
        listen_to_stderr();                                    \
        mqy_result refusal = (call);                           \
        assert_contains(heard(), words);                       \
        assert_int_equal(refusal, MQY_ERROR_INVALID_ARGUMENT); \
        assert_contains(mqy_last_error(), words);              \
    } while (0)

static int real_stderr;

static void listen_to_stderr(void)
{
    real_stderr = dup(STDERR_FILENO);
    int file = open(in_folder("stderr"), O_RDWR | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(dup2(file, STDERR_FILENO), STDERR_FILENO);
    close(file);
}

static const char *heard(void)
{
    static char text[8192];
    ssize_t size = pread(STDERR_FILENO, text, sizeof text - 1, 0);
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    text[size > 0 ? size : 0] = '\0';
    return text;
}

TEST(a_released_buffer_is_stale_though_pending_work_keeps_it_alive)
{
    mqy_event *gate;
    mqy_buffer *buffer = create_buffer(the.context, NULL, 4);
    char got[4];
    OK(mqy_event_create(the.context, &gate));
    OK(mqy_queue_wait(the.queues[0], gate));
    OK(mqy_buffer_write(the.queues[0], buffer, 0, 4, "good"));
    OK(mqy_buffer_read(the.queues[0], buffer, 0, 4, got));
    mqy_buffer_retain(buffer);
    mqy_buffer_release(buffer);
    assert_int_equal(mqy_buffer_size(buffer), 4);
    mqy_buffer_release(buffer);
    FINDS(mqy_buffer_write(the.queues[0], buffer, 0, 4, "evil"),
          "is stale: the buffer has had its last release");
    assert_contains(mqy_last_error(), "mqy_buffer_write: to: 0x");
    mqy_event_release(gate);
    OK(mqy_queue_finish(the.queues[0]));
    assert_memory_equal(got, "good", 4);
}

TEST(a_stale_event_does_not_pass_for_the_one_that_has_its_memory_now)
{
    mqy_event *first;
    mqy_event *second;
    OK(mqy_queue_record(the.queues[0], &first));
    OK(mqy_event_wait(first));
    mqy_event_release(first);
    OK(mqy_queue_record(the.queues[0], &second));
    FINDS(mqy_event_wait(first), "is stale");
    listen_to_stderr();
    mqy_event_release(first);
    mqy_event_retain(first);
    const char *said = heard();
    assert_contains(said, "memquay: validation: mqy_event_release: ");
    assert_contains(said, "memquay: validation: mqy_event_retain: ");
    OK(mqy_event_wait(second));
    mqy_event_release(second);
}

TEST(the_calls_of_paging_and_sharing_refuse_a_stale_buffer)
{
    void *address;
    mqy_buffer *stale = create_buffer(the.context, NULL, 4);
    mqy_buffer_release(stale);
    FINDS(mqy_buffer_address(stale, the.devices[0], &address), "is stale");
    FINDS(mqy_buffer_evict(the.queues[0], stale, 0, 4), "is stale");
    FINDS(mqy_buffer_set_priority(stale, 1), "is stale");
    FINDS(mqy_buffer_send(the.queues[0], stale, -1), "is stale");
    FINDS(mqy_buffer_receive((mqy_context *)stale, -1, &stale), "mqy_buffer_receive: context");
}

TEST(foreign_handles_are_told_apart)
{
    uint64_t junk[64] = {0};
    mqy_context *other = open_context((mqy_context_desc){0});
    mqy_buffer *stranger = create_buffer(other, "stranger", 4);
    mqy_queue *queue = the.queues[0];
    FINDS(mqy_buffer_discard(queue, (mqy_buffer *)junk, 0, 4), "is foreign: Memquay has made no such buffer");
    FINDS(mqy_buffer_discard(queue, (mqy_buffer *)queue, 0, 4), "of the kind queue, not buffer");
    FINDS(mqy_buffer_discard(queue, stranger, 0, 4), "\"stranger\" belongs to another context");
    FINDS(mqy_queue_create(the.context, (mqy_device *)junk, NULL, &queue), "Memquay has no such device");
    assert_null(queue);
    mqy_buffer_release(stranger);
    mqy_context_release(other);
}

static mqy_result count_launch(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)stream;
    (void)views;
    ++*(int *)user;
    return status;
}

TEST(handles_inside_descriptors_are_checked)
{
    mqy_file *file;
    mqy_buffer *good = create_buffer(the.context, NULL, 4);
    mqy_buffer *stale = create_buffer(the.context, NULL, 4);
    mqy_buffer_release(stale);
    OK(mqy_file_open(the.context, in_folder("file"), MQY_FILE_READ | MQY_FILE_WRITE | MQY_FILE_CREATE,
                     &file));

    mqy_segment segments[] = {{sizeof *segments, good, .file_size = 4},
                              {sizeof *segments, stale, .file_offset = 4, .file_size = 4}};
    mqy_file_transfer_desc transfer = {sizeof transfer, segments, 2, .direction = MQY_FILE_WRITE};
    FINDS(mqy_file_write(the.queues[0], file, segments, 2), "segments[1]");
    FINDS(mqy_file_transfer(the.queues[0], file, &transfer), "segments[1]");
    mqy_view_desc descs[] = {{sizeof *descs, good, 0, 4, .access = MQY_ACCESS_READ},
                             {sizeof *descs, stale, 0, 4, .access = MQY_ACCESS_READ}};
    mqy_view *views[2];
    int launches = 0;
    FINDS(mqy_queue_acquire(the.queues[0], descs, 2, 0, views), "descs[1]");
    FINDS(mqy_queue_launch(the.queues[0], descs, 2, count_launch, &launches), "descs[1]");
    assert_int_equal(launches, 0);

    mqy_file_release(file);
    mqy_source source = {sizeof source, .file = file};
    mqy_buffer_desc backed = {sizeof backed, 4, .source = &source};
    FINDS(mqy_buffer_create(the.context, &backed, &stale), "the file has had its last release");
    mqy_source_segment listed = {sizeof listed, file, .file_size = 4};
    source = (mqy_source){sizeof source, .segments = &listed, .segment_count = 1};
    FINDS(mqy_buffer_create(the.context, &backed, &stale), "its source's segments[0]");
    mqy_device *no_device = (mqy_device *)&source;
    mqy_context_desc context_desc = {sizeof context_desc, &no_device, .device_count = 1};
    mqy_context *context;
    FINDS(mqy_context_create(&context_desc, &context), "devices[0]");
    mqy_buffer_release(good);
}

typedef struct kept_view {
    const mqy_view *view;
    mqy_result native, end;
} kept_view;

static mqy_result keep_view(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)stream;
    void *memory;
    uint64_t offset;
    *(kept_view *)user = (kept_view){views[0], mqy_view_native(views[0], &memory, &offset),
                                     mqy_view_end((mqy_view *)views[0])};
    return status;
}

TEST(a_view_is_stale_once_it_has_ended)
{
    mqy_buffer *buffer = create_buffer(the.context, NULL, 4);
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queues[0], buffer, 0, 4, MQY_ACCESS_READ, &view));
    OK(mqy_view_end(view));
    FINDS(mqy_view_cancel(view), "the view has ended");
    mqy_view *pair[2];
    for (size_t i = 0; i < 2; i++)
        OK(mqy_buffer_acquire(the.queues[0], buffer, 0, 4, MQY_ACCESS_READ, &pair[i]));
    FINDS(mqy_queue_end_views(the.queues[0], (mqy_view *[]){pair[0], view}, 2), "the view has ended");
    OK(mqy_queue_end_views(the.queues[0], pair, 2));
    FINDS(mqy_view_end(pair[1]), "the view has ended");

    kept_view kept = {0};
    mqy_view_desc desc = {sizeof desc, buffer, 0, 4, .access = MQY_ACCESS_READ};
    listen_to_stderr();
    mqy_result launched = mqy_queue_launch(the.queues[0], &desc, 1, keep_view, &kept);
    mqy_result finished = mqy_queue_finish(the.queues[0]);
    void *address = mqy_view_address(kept.view);
    const char *said = heard();
    OK(launched);
    OK(finished);
    OK(kept.native);
    assert_int_equal(kept.end, MQY_ERROR_INVALID_ARGUMENT);
    assert_contains(said, "belongs to a launch");
    assert_null(address);
    assert_contains(said, "mqy_view_address: view: ");
    mqy_buffer_release(buffer);
}

TEST(unbalanced_maps_are_reported_and_balanced_ones_are_not)
{
    mqy_buffer *buffer = create_buffer(the.context, "table", 64);
    void *addresses[3];
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        OK(mqy_buffer_map(the.queues[0], buffer, 16 * i, 16, MQY_ACCESS_READ, &addresses[i]));
    OK(mqy_buffer_unmap(the.queues[0], buffer, addresses[0]));
    FINDS(mqy_buffer_unmap(the.queues[0], buffer, addresses[0]), "mqy_buffer_unmap: ");
    listen_to_stderr();
    mqy_buffer_release(buffer);
    const char *said = heard();
    assert_contains(said, "mqy_buffer_release: 2 mapping(s) were never unmapped: buffer 0x");
    assert_contains(said, "\"table\", from mqy_buffer_create");

    buffer = create_buffer(the.context, NULL, 64);
    OK(mqy_buffer_map(the.queues[0], buffer, 0, 0, MQY_ACCESS_READ, &addresses[0]));
    OK(mqy_buffer_map(the.queues[0], buffer, 0, 64, MQY_ACCESS_READ, &addresses[1]));
    OK(mqy_buffer_unmap(the.queues[1], buffer, addresses[1]));
    listen_to_stderr();
    mqy_buffer_release(buffer);
    assert_string_equal(heard(), "");
}

TEST(an_object_that_is_found_again_keeps_its_handle)
{
    mqy_buffer *buffer = create_buffer(the.context, "twice", 4);
    mqy_buffer *found;
    OK(mqy_buffer_find(the.context, "twice", &found));
    assert_ptr_equal(found, buffer);
    mqy_buffer_release(buffer);
    OK(mqy_buffer_discard(the.queues[0], found, 0, 4));
    mqy_buffer_release(found);
    FINDS(mqy_buffer_discard(the.queues[0], found, 0, 4), "is stale");
}

static mqy_buffer *released_late;
static mqy_view *ended_late;
static void *unmapped_late;

/* By now, the library does no more work. */
__attribute__((destructor)) static void clean_up_late(void)
{
    if (!released_late)
        return;
    mqy_view_end(ended_late);
    mqy_buffer_unmap(the.queues[0], released_late, unmapped_late);
    mqy_buffer_release(released_late);
    rig_tear_down(NULL);
}

int leak_and_exit(void)
{
    rig_set_up(NULL);
    mqy_buffer *leaked = create_buffer(the.context, "lost\033[2J", 4);
    mqy_buffer_retain(leaked);
    void *address;
    OK(mqy_buffer_map(the.queues[0], leaked, 0, 4, MQY_ACCESS_READ, &address));
    OK(mqy_queue_finish(the.queues[0]));
    released_late = create_buffer(the.context, "late", 4);
    OK(mqy_buffer_acquire(the.queues[0], released_late, 0, 4, MQY_ACCESS_READ, &ended_late));
    OK(mqy_buffer_map(the.queues[0], released_late, 0, 4, MQY_ACCESS_READ, &unmapped_late));
    OK(mqy_queue_finish(the.queues[0]));
    return 0;
}

TEST(leaks_are_listed_after_the_exit_handlers_with_where_they_were_made)
{
    listen_to_stderr();
    pid_t child = fork();
    if (child == 0) {
        execl("/proc/self/exe", "memquay-layers-test", the.selector, "leak", (char *)NULL);
        _exit(127);
    }
    int status = -1;
    waitpid(child, &status, 0);
    const char *said = heard();
    assert_int_equal(status, 0);
    assert_contains(said, "leaked with 2 reference(s): buffer 0x");
    assert_contains(said, "\"lost\\x1b[2J\", from mqy_buffer_create at memquay-layers-test+0x");
    assert_null(strstr(said, "\"late\""));
    assert_contains(said, "at exit: 1 mapping(s) were never unmapped");
    assert_contains(said, "memquay: validation: 1 object(s) leaked\n");
}

int run_validation(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_released_buffer_is_stale_though_pending_work_keeps_it_alive),
        CASE(a_stale_event_does_not_pass_for_the_one_that_has_its_memory_now),
        CASE(the_calls_of_paging_and_sharing_refuse_a_stale_buffer),
        CASE(foreign_handles_are_told_apart),
        CASE(handles_inside_descriptors_are_checked),
        CASE(a_view_is_stale_once_it_has_ended),
        CASE(unbalanced_maps_are_reported_and_balanced_ones_are_not),
        CASE(an_object_that_is_found_again_keeps_its_handle),
        CASE(leaks_are_listed_after_the_exit_handlers_with_where_they_were_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
