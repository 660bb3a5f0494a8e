#include "base/trace.h"

#include "base/home_path.h"
#include "base/latch.h"
#include "base/log.h"
#include "base/process.h"
#include "base/regular_file.h"
#include "base/text.h"

#include <limits.h>
#include <stdatomic.h>
#include <sys/file.h>

#define PRIVATE_MODE 0600
#define ENDING "\n]\n"
#define MICROSECONDS "%" PRIu64 ".%03" PRIu64
#define IN_MICROSECONDS(ns) (ns) / 1000, (ns) % 1000

enum {
    LONGEST_TEXT = 600,   /* once it is escaped */
    FIRST_TRACK = 1 << 22 /* above every thread's number */
};

bool trace_is_on;
_Thread_local const char *trace_call;

static char file_path[PATH_MAX + 16]; /* with room for a process's number */
static uint64_t opened_ns;
static int process_number;

/* The lock guards these. */
static latch lock;
static int descriptor = -1;
static off_t ending_at;

/* ---- Arguments ---- */

static void add_member(trace_arguments *self, const char *key, const char *value)
{
    size_t room = sizeof self->json - self->length;
    int size = snprintf(self->json + self->length, room, "%s\"%s\":%s", self->length ? "," : "", key, value);
    if ((size_t)size < room)
        self->length += (size_t)size;
    self->json[self->length] = '\0';
}

void trace_add_text(trace_arguments *self, const char *key, const char *text)
{
    if (!text)
        return;
    char quoted[LONGEST_TEXT + 16] = "\"";
    char *end = quoted + 1;
    while (*text && end - quoted < LONGEST_TEXT) {
        unsigned char byte = (unsigned char)*text;
        size_t size = text_character_size(text);
        if (size == 0) /* JSON has no way to say a stray byte */
            end += sprintf(end, "\\\\x%02x", byte);
        else if (byte < 0x20 || byte == 0x7f || byte == '"' || byte == '\\')
            end += sprintf(end, "\\u%04x", byte);
        else
            end = mempcpy(end, text, size);
        text += max_u64(size, 1);
    }
    sprintf(end, "%s\"", *text ? "..." : "");
    add_member(self, key, quoted);
}

void trace_add_number(trace_arguments *self, const char *key, uint64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    add_member(self, key, digits);
}

/* ---- The file ---- */

/* Past the table of system calls, so that tracing does not take the faults that a test means for others. */
static bool put(const char *text, size_t size, off_t at)
{
    while (size > 0) {
        ssize_t written = pwrite(descriptor, text, size, at);
        if (written <= 0 && errno != EINTR)
            return false;
        size_t done = written > 0 ? (size_t)written : 0;
        text += done;
        size -= done;
        at += (off_t)done;
    }
    return true;
}

static void give_up(void)
{
    assert_held(&lock);
    char cause[128];
    log_always("trace", "%s: cannot write, so it ends here: %s", file_path,
               strerror_r(errno, cause, sizeof cause));
    if (ftruncate(descriptor, ending_at + (off_t)strlen(ENDING)) == 0)
        put(ENDING, strlen(ENDING), ending_at);
    close(descriptor);
    descriptor = -1;
}

/* phase has the members that differ between kinds of event. */
static void write_event(const trace_event *event, uint64_t at_ns, const char *phase)
{
    char line[sizeof(trace_arguments) + 512];
    int size = snprintf(line, sizeof line,
                        ",\n{\"cat\":\"%s\",\"name\":\"%s\",%s,\"pid\":%d,\"tid\":%" PRIu64
                        ",\"ts\":" MICROSECONDS ",\"args\":{%s}}" ENDING,
                        event->category, event->name, phase, process_number, event->track,
                        IN_MICROSECONDS(at_ns - opened_ns), event->arguments ? event->arguments->json : "");
    if (process_is_forked() || (size_t)size >= sizeof line)
        return;
    latch_lock(&lock);
    if (descriptor >= 0 && put(line, (size_t)size, ending_at))
        ending_at += size - (off_t)strlen(ENDING);
    else if (descriptor >= 0)
        give_up();
    latch_unlock(&lock);
}

static mqy_result expand_path(const char *pattern)
{
    char numbered[PATH_MAX + 1]; /* a path that is cut to fit is still too long */
    const char *mark = strstr(pattern, "%p");
    if (mark)
        snprintf(numbered, sizeof numbered, "%.*s%d%s", (int)(mark - pattern), pattern, process_number,
                 mark + 2);
    return home_path_expand(mark ? numbered : pattern, file_path);
}

/* A trace names the program's files and objects, so only its user may read it. */
static mqy_result open_file(void)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for a reader. */
    descriptor = open(file_path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, PRIVATE_MODE);
    if (descriptor < 0)
        return fail_errno(file_path, "open");
    uint64_t old_size;
    mqy_result result = regular_file_size(descriptor, file_path, &old_size);
    if (result != MQY_OK)
        close(descriptor);
    return result;
}

/* A child, or another rank, may have been given the same name. */
static mqy_result open_own_file(void)
{
    TRY(open_file());
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return MQY_OK;
    close(descriptor);
    size_t length = strlen(file_path);
    snprintf(file_path + length, sizeof file_path - length, ".%d", process_number);
    return open_file();
}

mqy_result trace_open(const char *path)
{
    process_number = getpid();
    opened_ns = process_now_ns();
    TRY(expand_path(path));
    TRY(open_own_file());
    fchmod(descriptor, PRIVATE_MODE); /* it may have existed; some file systems have no modes */
    char first[128];
    int size = snprintf(first, sizeof first,
                        "[\n{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":%d,"
                        "\"args\":{\"name\":\"Memquay\"}}" ENDING,
                        process_number);
    if (ftruncate(descriptor, 0) != 0 || !put(first, (size_t)size, 0)) {
        mqy_result result = fail_errno(file_path, "write");
        close(descriptor);
        return result;
    }
    ending_at = size - (off_t)strlen(ENDING);
    trace_is_on = true;
    log_line(MQY_LOG_INFO, "tracing to %s", file_path);
    return MQY_OK;
}

/* ---- Events ---- */

uint64_t trace_new_track(const char *name)
{
    static atomic_uint_least64_t next = FIRST_TRACK;
    trace_arguments arguments = {0};
    trace_add_text(&arguments, "name", name);
    trace_event event = {"__metadata", "thread_name", next++, .arguments = &arguments};
    write_event(&event, opened_ns, "\"ph\":\"M\"");
    return event.track;
}

uint64_t trace_thread_track(void)
{
    static _Thread_local uint64_t track;
    if (track == 0)
        track = (uint64_t)gettid();
    return track;
}

void trace_slice(const trace_event *event)
{
    char phase[64];
    snprintf(phase, sizeof phase, "\"ph\":\"X\",\"dur\":" MICROSECONDS,
             IN_MICROSECONDS(event->end_ns - event->start_ns));
    write_event(event, event->start_ns, phase);
}

void trace_span(const trace_event *event)
{
    static atomic_uint_least64_t spans;
    uint64_t id = ++spans;
    char phase[64];
    snprintf(phase, sizeof phase, "\"ph\":\"b\",\"id2\":{\"local\":\"0x%" PRIx64 "\"}", id);
    write_event(event, event->start_ns, phase);
    snprintf(phase, sizeof phase, "\"ph\":\"e\",\"id2\":{\"local\":\"0x%" PRIx64 "\"}", id);
    write_event(&(trace_event){event->category, event->name, .track = event->track}, event->end_ns, phase);
}

void trace_instant(const trace_event *event)
{
    write_event(event, event->start_ns, "\"ph\":\"i\",\"s\":\"t\"");
}
