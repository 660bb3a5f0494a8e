/* The row for a buffer that another process receives, and that process. */
#include "guest.h"
#include "options.h"
#include "row.h"

#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The receiver answers each of these with the same byte, once it has done it. */
typedef enum request {
    REQUEST_PREPARE = 'p', /* it lets go of any buffer, and opens a new context */
    REQUEST_RECEIVE = 'r', /* a buffer follows */
    REQUEST_CHECK = 'c'
} request;

/* ---- The receiver ---- */

/* It takes a view of all of it, and reads from every page. */
static mqy_result use_buffer(const guest *engine)
{
    uint64_t size = mqy_buffer_size(engine->buffer);
    mqy_view *view;
    TRY(mqy_buffer_acquire(engine->queue, engine->buffer, 0, size, MQY_ACCESS_READ, &view));
    TRY(mqy_view_end(view));
    uint64_t rows = size / (2 * MIB);
    uint64_t *words = malloc(rows * sizeof *words);
    if (!words)
        return FAIL_NO_MEMORY("a word of each page");
    mqy_rect rect = {sizeof rect, sizeof *words, rows, 1, .from.row_pitch = 2 * MIB};
    mqy_result result =
        finish_after(engine->queue, mqy_buffer_read_rect(engine->queue, engine->buffer, words, &rect));
    free(words);
    return result;
}

static mqy_result serve(guest *engine, const bench *self)
{
    for (char next; read(STDIN_FILENO, &next, 1) == 1;) {
        if (next == REQUEST_RECEIVE) {
            TRY(mqy_buffer_receive(engine->context, STDIN_FILENO, &engine->buffer));
            TRY(use_buffer(engine));
        } else {
            TRY(next == REQUEST_CHECK ? guest_check(engine) : guest_open(engine, self, 0));
        }
        if (send(STDIN_FILENO, &next, 1, MSG_NOSIGNAL) != 1)
            return fail_errno("the benchmark's socket", "write");
    }
    return MQY_OK;
}

mqy_result run_receiver(const options *given)
{
    bench self = {.adopts_streams = given->stream == STREAM_ADOPTED};
    guest engine = {0};
    mqy_result result = target_open(given->device, &self.device);
    if (result == MQY_OK)
        result = serve(&engine, &self);
    guest_close(&engine);
    target_close(&self.device);
    return result;
}

/* ---- The sender ---- */

typedef struct sender {
    guest engine;
    int socket;
    row_figure more_memory;
} sender;

static mqy_result ask(const sender *work, request what)
{
    char byte = (char)what;
    if (send(work->socket, &byte, 1, MSG_NOSIGNAL) != 1)
        return fail_errno("the receiver's socket", "write");
    if (what == REQUEST_RECEIVE)
        TRY(mqy_buffer_send(work->engine.queue, work->engine.buffer, work->socket));
    return read(work->socket, &byte, 1) == 1 ? MQY_OK : FAIL(MQY_ERROR_IO, "the receiver has failed");
}

static mqy_result trial_share(const bench *self, bool check, double *seconds)
{
    sender *work = (sender *)self->setup;
    uint64_t free_before;
    uint64_t free_after;
    TRY(ask(work, REQUEST_PREPARE));
    TRY(bench_free_memory(self, &free_before));
    double start = seconds_now();
    TRY(ask(work, REQUEST_RECEIVE));
    *seconds = seconds_now() - start;
    TRY(bench_free_memory(self, &free_after));
    work->more_memory.value = ((double)free_before - (double)free_after) / MIB;
    return check ? ask(work, REQUEST_CHECK) : MQY_OK;
}

static mqy_result report_sharing(report *out, const char *name, sender *work)
{
    const bench *self = out->bench;
    TRY(guest_open(&work->engine, self, 0));
    TRY(guest_create_buffer(&work->engine, self->large_size, MQY_BUFFER_FIXED_ADDRESS));
    TRY(guest_fill(&work->engine));
    TRY(mqy_buffer_set_policy(work->engine.buffer, MQY_POLICY_IMMUTABLE));
    const row share = {name,
                       "the link, for a copy of its own",
                       self->large_size,
                       trial_share,
                       .link = trial_link_to_device,
                       .setup = work,
                       .figure = self->raw->ordered ? &work->more_memory : NULL};
    return report_rows(out, &share, 1);
}

static mqy_result start_receiver(const bench *self, int socket, pid_t *process)
{
    char *arguments[] = {"memquay",  RECEIVER_COMMAND,
                         "--device", (char *)self->device.info.selector,
                         "--stream", (char *)bench_stream_kind(self),
                         NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    errno = posix_spawn(process, "/proc/self/exe", &actions, NULL, arguments, environ);
    mqy_result result = errno == 0 ? MQY_OK : fail_errno("the receiver", "start");
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

mqy_result run_sharing(report *out)
{
    const char *name = "another process receives a buffer, and uses it";
    if (!(out->bench->device.info.flags & MQY_DEVICE_SHARING))
        return report_skipped(out, name, "the device cannot share memory between processes");
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno("the receiver's socket", "create");
    sender work = {.socket = ends[0], .more_memory.name = "MiB more of device memory"};
    pid_t receiver = 0;
    mqy_result result = start_receiver(out->bench, ends[1], &receiver);
    close(ends[1]);
    if (result == MQY_OK)
        result = report_sharing(out, name, &work);
    close(ends[0]);
    if (receiver > 0)
        waitpid(receiver, NULL, 0);
    guest_close(&work.engine);
    return result;
}
