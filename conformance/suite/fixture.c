#include "fixture.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef enum owned_kind {
    OWNED_MEMORY,
    OWNED_BUFFER,
    OWNED_EVENT,
    OWNED_FILE
} owned_kind;

typedef struct owned {
    owned_kind kind;
    void *thing;
    struct owned *next;
} owned;

fixture the;

static owned *everything;
static char folder[PATH_MAX];
static mqy_file *empty_file;

static void *own(owned_kind kind, void *thing)
{
    owned *added = malloc(sizeof *added);
    if (!added || !thing)
        abort();
    *added = (owned){kind, thing, everything};
    everything = added;
    return thing;
}

static void release_everything(void)
{
    while (everything) {
        owned last = *everything;
        free(everything);
        everything = last.next;
        if (last.kind == OWNED_BUFFER)
            mqy_buffer_release(last.thing);
        else if (last.kind == OWNED_EVENT)
            mqy_event_release(last.thing);
        else if (last.kind == OWNED_FILE)
            mqy_file_release(last.thing);
        else
            free(last.thing);
    }
}

void expect_result(mqy_result got, mqy_result wanted, const char *words, const char *call, const char *file,
                   int line)
{
    if (got == wanted && strstr(mqy_last_error(), words))
        return;
    print_error("%s\n  gave %s: %s\n  wanted %s, with \"%s\"\n", call, mqy_result_name(got), mqy_last_error(),
                mqy_result_name(wanted), words);
    _fail(file, line);
}

mqy_context *open_context(void)
{
    mqy_device *devices[] = {the.device, the.partner};
    mqy_context_desc desc = {
        .struct_size = sizeof desc, .devices = devices, .device_count = the.partner ? 2 : 1};
    mqy_context *context;
    OK(mqy_context_create(&desc, &context));
    return context;
}

int fixture_set_up(void **state)
{
    (void)state;
    const char *temporary = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/memquay-test-XXXXXX", temporary ? temporary : "/tmp");
    assert_non_null(mkdtemp(folder));
    the.context = open_context();
    OK(mqy_queue_create(the.context, the.device, NULL, &the.queue));
    OK(mqy_queue_create(the.context, the.device, NULL, &the.second_queue));
    if (the.partner)
        OK(mqy_queue_create(the.context, the.partner, NULL, &the.partner_queue));
    empty_file = open_file(put_file("empty", 0, "", 0));
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

int fixture_tear_down(void **state)
{
    (void)state;
    open_gate();
    mqy_queue *queues[] = {the.queue, the.second_queue, the.partner_queue};
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        mqy_queue_finish(queues[i]);
        mqy_queue_release(queues[i]);
    }
    set_pread_hook(NULL);
    release_everything();
    uint64_t leaked = stats_now().device_bytes;
    mqy_context_release(the.context);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    assert_int_equal(leaked, 0);
    return 0;
}

mqy_buffer *create_buffer(mqy_context *context, uint64_t size, const void *initial_data)
{
    mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = size, .initial_data = initial_data};
    mqy_buffer *buffer;
    OK(mqy_buffer_create(context, &desc, &buffer));
    return buffer;
}

mqy_buffer *new_buffer(uint64_t size)
{
    return own(OWNED_BUFFER, create_buffer(the.context, size, NULL));
}

mqy_buffer *new_buffer_with(const void *data, uint64_t size)
{
    mqy_buffer *buffer = new_buffer(size);
    OK(mqy_buffer_write(the.queue, buffer, 0, size, data));
    OK(mqy_queue_finish(the.queue));
    return buffer;
}

mqy_event *record(mqy_queue *queue)
{
    mqy_event *event;
    OK(mqy_queue_record(queue, &event));
    return own(OWNED_EVENT, event);
}

uint8_t *zero_bytes(uint64_t size)
{
    return own(OWNED_MEMORY, calloc(size + sizeof(uint64_t), 1));
}

uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    uint64_t word = (*seed ^ (*seed >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return word ^ (word >> 32);
}

uint8_t *random_bytes(uint64_t size)
{
    static uint64_t seed;
    uint8_t *bytes = zero_bytes(size);
    for (uint64_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = next_random(&seed);
        memcpy(bytes + at, &word, sizeof word);
    }
    return bytes;
}

const char *path_of(const char *name)
{
    char *path = NULL;
    assert_true(asprintf(&path, "%s/%s", folder, name) > 0);
    return own(OWNED_MEMORY, path);
}

const char *put_file(const char *name, uint64_t offset, const void *data, uint64_t size)
{
    const char *path = path_of(name);
    int descriptor = open(path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(pwrite(descriptor, data, size, (off_t)offset), size);
    assert_int_equal(close(descriptor), 0);
    return path;
}

mqy_file *open_file(const char *path)
{
    mqy_file *file;
    OK(mqy_file_open(the.context, path, MQY_FILE_READ, &file));
    return own(OWNED_FILE, file);
}

mqy_file *new_file(const void *data, uint64_t size)
{
    static unsigned number;
    char name[32];
    snprintf(name, sizeof name, "data-%u", number++);
    return open_file(put_file(name, 0, data, size));
}

mqy_segment plain_segment(mqy_buffer *buffer, uint64_t buffer_offset, uint64_t file_offset, uint64_t size)
{
    return (mqy_segment){.struct_size = sizeof(mqy_segment),
                         .buffer = buffer,
                         .buffer_offset = buffer_offset,
                         .file_offset = file_offset,
                         .file_size = size};
}

void read_file(mqy_queue *queue, mqy_file *file, mqy_buffer *buffer, uint64_t buffer_offset,
               uint64_t file_offset, uint64_t size)
{
    mqy_segment segment = plain_segment(buffer, buffer_offset, file_offset, size);
    OK(mqy_file_read(queue, file, &segment, 1));
}

void fail_late(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size)
{
    read_file(queue, empty_file, buffer, offset, 0, size);
}

void stall(mqy_queue *queue)
{
    close_gate();
    read_file(queue, open_file(put_file("gate", GATE_OFFSET, "x", 1)), new_buffer(1), 0, GATE_OFFSET, 1);
}

void assert_same_bytes(const void *got, const void *wanted, uint64_t size)
{
    if (memcmp(got, wanted, size) == 0)
        return;
    const uint8_t *ours = got;
    const uint8_t *theirs = wanted;
    uint64_t at = 0;
    while (ours[at] == theirs[at])
        at++;
    fail_msg("byte %" PRIu64 " of %" PRIu64 " is 0x%02x, and should be 0x%02x", at, size, ours[at],
             theirs[at]);
}

void assert_contents(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size, const void *wanted)
{
    uint8_t *got = memset(zero_bytes(size), 0xa5, size);
    OK(mqy_buffer_read(queue, buffer, offset, size, got));
    OK(mqy_queue_finish(queue));
    assert_same_bytes(got, wanted, size);
}

void assert_lost(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size, mqy_result result)
{
    OK(mqy_buffer_read(queue, buffer, offset, size, zero_bytes(size)));
    FAILS(mqy_queue_finish(queue), result, "lost");
}

void assert_stays_pending(mqy_event *event)
{
    usleep(30000);
    assert_int_equal(mqy_event_query(event), MQY_NOT_READY);
}

mqy_stats stats_now(void)
{
    mqy_stats stats = {.struct_size = sizeof stats};
    OK(mqy_context_stats(the.context, &stats));
    return stats;
}
