#include "fixture.h"

#include "remove_folder.h"

#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef enum owned_kind {
    OWNED_MEMORY,
    OWNED_BUFFER,
    OWNED_IMAGE,
    OWNED_EVENT,
    OWNED_HOLD,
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

static void release(const owned *last)
{
    if (last->kind == OWNED_BUFFER)
        mqy_buffer_release(last->thing);
    else if (last->kind == OWNED_IMAGE)
        mqy_image_release(last->thing);
    else if (last->kind == OWNED_EVENT || last->kind == OWNED_HOLD)
        mqy_event_release(last->thing);
    else if (last->kind == OWNED_FILE)
        mqy_file_release(last->thing);
    else
        free(last->thing);
}

static void release_everything(bool memory_too)
{
    for (owned **link = &everything; *link;) {
        owned *last = *link;
        if (last->kind == OWNED_MEMORY && !memory_too) {
            link = &last->next;
            continue;
        }
        *link = last->next;
        release(last);
        free(last);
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

size_t list_partners(mqy_device **partners, size_t capacity)
{
    mqy_device *found[8];
    size_t total = 0;
    size_t count = 0;
    if (mqy_device_list(the.partners_selector, found, COUNT_OF(found), &total) != MQY_OK)
        fprintf(stderr, "%s\n", mqy_last_error());
    for (size_t i = 0; i < min_u64(total, COUNT_OF(found)) && count < capacity; i++) {
        if (found[i] != the.device)
            partners[count++] = found[i];
    }
    return count;
}

mqy_context *open_context_with(mqy_context_desc desc)
{
    mqy_device *devices[] = {the.device, the.partner};
    desc.struct_size = sizeof desc;
    desc.devices = devices;
    desc.device_count = the.partner ? 2 : 1;
    mqy_context *context;
    OK(mqy_context_create(&desc, &context));
    return context;
}

mqy_context *open_context(void)
{
    return open_context_with((mqy_context_desc){0});
}

static void open_context_and_queues(mqy_context_desc desc)
{
    the.context = open_context_with(desc);
    OK(mqy_queue_create(the.context, the.device, NULL, &the.queue));
    OK(mqy_queue_create(the.context, the.device, NULL, &the.second_queue));
    if (the.partner)
        OK(mqy_queue_create(the.context, the.partner, NULL, &the.partner_queue));
    empty_file = open_file(put_file("empty", 0, "", 0));
}

/* Returns the device bytes that were leaked. */
static uint64_t close_context_and_queues(void)
{
    open_gate();
    for (const owned *each = everything; each; each = each->next) {
        if (each->kind == OWNED_HOLD)
            mqy_event_signal(each->thing);
    }
    mqy_queue **queues[] = {&the.queue, &the.second_queue, &the.partner_queue};
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        mqy_queue_finish(*queues[i]);
        mqy_queue_release(*queues[i]);
        *queues[i] = NULL;
    }
    replace_calls((mqy_system_calls){0});
    release_everything(false);
    uint64_t leaked = the.context ? stats_now().device_bytes : 0;
    mqy_context_release(the.context);
    the.context = NULL;
    return leaked;
}

void reopen_context(mqy_context_desc desc)
{
    assert_int_equal(close_context_and_queues(), 0);
    open_context_and_queues(desc);
}

void use_engines(mqy_engine_kind kind)
{
    mqy_queue_desc desc = {sizeof desc, .host_copy_engine = kind, .device_copy_engine = kind,
                           .fill_engine = kind};
    OK(mqy_queue_finish(the.queue));
    mqy_queue_release(the.queue);
    OK(mqy_queue_create(the.context, the.device, &desc, &the.queue));
}

int fixture_set_up(void **state)
{
    (void)state;
    const char *temporary = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/memquay-test-XXXXXX", temporary ? temporary : "/tmp");
    assert_non_null(mkdtemp(folder));
    replace_calls((mqy_system_calls){0});
    open_context_and_queues((mqy_context_desc){0});
    return 0;
}

int fixture_tear_down(void **state)
{
    (void)state;
    restore_fault_handler(); /* for the work that is still pending */
    uint64_t leaked = close_context_and_queues();
    release_everything(true);
    remove_folder(folder);
    assert_int_equal(leaked, 0);
    return 0;
}

mqy_buffer *keep_buffer(mqy_buffer *buffer)
{
    return own(OWNED_BUFFER, buffer);
}

mqy_image *keep_image(mqy_image *image)
{
    return own(OWNED_IMAGE, image);
}

mqy_file *keep_file(mqy_file *file)
{
    return own(OWNED_FILE, file);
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

mqy_image *new_image(const mqy_image_desc *desc)
{
    mqy_image *image;
    OK(mqy_image_create(the.context, desc, &image));
    return own(OWNED_IMAGE, image);
}

mqy_buffer *new_buffer_with(const void *data, uint64_t size)
{
    return new_buffer_on(the.queue, data, size);
}

mqy_buffer *new_buffer_on(mqy_queue *queue, const void *data, uint64_t size)
{
    mqy_buffer *buffer = new_buffer(size);
    OK(mqy_buffer_write(queue, buffer, 0, size, data));
    OK(mqy_queue_finish(queue));
    return buffer;
}

mqy_buffer *new_flagged_buffer(uint32_t flags, uint64_t size, const void *initial_data)
{
    mqy_buffer_desc desc = {
        .struct_size = sizeof desc, .size = size, .initial_data = initial_data, .flags = flags};
    mqy_buffer *buffer;
    OK(mqy_buffer_create(the.context, &desc, &buffer));
    return own(OWNED_BUFFER, buffer);
}

mqy_buffer *new_sub_buffer(mqy_buffer *parent, uint64_t offset, uint64_t size)
{
    mqy_buffer *buffer;
    OK(mqy_sub_buffer_create(parent, offset, size, &buffer));
    return own(OWNED_BUFFER, buffer);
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

uint8_t *pinned_bytes(uint64_t size)
{
    void *bytes;
    OK(mqy_pointer_allocate(the.context, NULL, MQY_POINTER_PINNED, size, &bytes));
    return bytes;
}

uint8_t *copy_of(const void *data, uint64_t size)
{
    return memcpy(zero_bytes(size), data, size);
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

mqy_file *open_file_with(const char *path, mqy_file_flags flags)
{
    mqy_file *file;
    OK(mqy_file_open(the.context, path, flags, &file));
    return keep_file(file);
}

mqy_file *open_file(const char *path)
{
    return open_file_with(path, MQY_FILE_READ);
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
    const char *path = put_file("gate", GATE_OFFSET, "x", 1);
    mqy_file *file = open_file_with(path, MQY_FILE_READ | MQY_FILE_ROUTE_BUFFERED);
    close_gate();
    read_file(queue, file, new_buffer(1), 0, GATE_OFFSET, 1);
}

mqy_event *hold(mqy_queue *queue)
{
    mqy_event *event;
    OK(mqy_event_create(the.context, &event));
    OK(mqy_queue_wait(queue, own(OWNED_HOLD, event)));
    return event;
}

uint8_t *map_now(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size, mqy_access access)
{
    void *address;
    OK(mqy_buffer_map(queue, buffer, offset, size, access, &address));
    OK(mqy_queue_finish(queue));
    return address;
}

mqy_view_desc view_of(mqy_buffer *buffer, uint64_t offset, uint64_t size, mqy_access access)
{
    return (mqy_view_desc){sizeof(mqy_view_desc), buffer, offset, size, access, 0, NULL};
}

/* In a context of its own, so that the.context learns nothing of it. */
static void move_through_view(const mqy_view *view, uint64_t size, const void *from, void *to)
{
    OK(mqy_queue_finish(the.queue));
    mqy_wrap_desc desc = {.struct_size = sizeof desc, .device = the.device, .size = size};
    OK(mqy_view_native(view, &desc.memory, &desc.offset));
    mqy_context *context = open_context();
    mqy_queue *queue;
    mqy_buffer *buffer = NULL;
    OK(mqy_queue_create(context, the.device, NULL, &queue));
    void *address = device_is_integrated() ? mqy_view_address(view) : NULL; /* it may be wrapped already */
    if (address) {
        OK(mqy_pointer_copy(queue, from ? address : to, from ? from : address, size));
    } else {
        OK(mqy_buffer_wrap(context, &desc, &buffer));
        OK(from ? mqy_buffer_write(queue, buffer, 0, size, from)
                : mqy_buffer_read(queue, buffer, 0, size, to));
    }
    OK(mqy_queue_finish(queue));
    mqy_buffer_release(buffer);
    mqy_queue_release(queue);
    mqy_context_release(context);
}

void store_in_view(const mqy_view *view, const void *data, uint64_t size)
{
    move_through_view(view, size, data, NULL);
}

void assert_view_holds(const mqy_view *view, const void *wanted, uint64_t size)
{
    uint8_t *got = zero_bytes(size);
    move_through_view(view, size, NULL, got);
    assert_same_bytes(got, wanted, size);
}

mqy_device_info device_info(const mqy_device *device)
{
    mqy_device_info info = {.struct_size = sizeof info};
    OK(mqy_device_describe(device, &info));
    return info;
}

bool device_is_integrated(void)
{
    return (device_info(the.device).flags & MQY_DEVICE_INTEGRATED) != 0;
}

bool is_host_device(const mqy_device *device)
{
    const char *adapter = device_info(device).adapter;
    return strcmp(adapter, "host") == 0 || strcmp(adapter, "minimal") == 0 ||
           strcmp(adapter, "integrated") == 0;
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

mqy_range_info locate(mqy_buffer *buffer, uint64_t offset)
{
    mqy_range_info info = {.struct_size = sizeof info};
    OK(mqy_buffer_locate(buffer, offset, mqy_buffer_size(buffer) - offset, &info));
    return info;
}

void assert_stretch(mqy_buffer *buffer, uint64_t offset, uint64_t size, uint32_t devices, uint32_t flags)
{
    mqy_range_info info = locate(buffer, offset);
    if (info.size != size || info.devices != devices || info.flags != flags)
        fail_msg("from %" PRIu64 ", the size, devices and flags are %" PRIu64
                 ", 0x%x, 0x%x, and should be %" PRIu64 ", 0x%x, 0x%x",
                 offset, info.size, info.devices, info.flags, size, devices, flags);
}

void assert_stays_pending(mqy_event *event)
{
    usleep(30000);
    assert_int_equal(mqy_event_query(event), MQY_NOT_READY);
}

void assert_completes(mqy_event *event)
{
    for (int polls = 0; polls < 30000 && mqy_event_query(event) == MQY_NOT_READY; polls++)
        usleep(1000);
    OK(mqy_event_query(event));
}

mqy_stats stats_now(void)
{
    mqy_stats stats = {.struct_size = sizeof stats};
    OK(mqy_context_stats(the.context, &stats));
    return stats;
}

uint64_t heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}
