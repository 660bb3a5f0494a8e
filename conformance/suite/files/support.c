#include "support.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MARGIN = 37
};

int spied_set_up(void **state)
{
    fixture_set_up(state);
    start_spy();
    return 0;
}

int spied_tear_down(void **state)
{
    fixture_tear_down(state);
    assert_int_equal(spy.unaligned_direct_calls, 0);
    return 0;
}

uint8_t *finite_bytes(uint64_t size)
{
    uint64_t *words = (uint64_t *)random_bytes(size);
    for (uint64_t i = 0; i < divide_up(size, sizeof *words); i++)
        words[i] &= ~UINT64_C(0x4040404040404040); /* any of these may be an exponent's highest bit */
    return (uint8_t *)words;
}

specimen new_finite_specimen(uint64_t size)
{
    uint8_t *bytes = finite_bytes(size);
    return (specimen){new_buffer_with(bytes, size), bytes, size};
}

sample_file new_sample_file(uint64_t size, mqy_file_flags route)
{
    static unsigned number;
    char name[32];
    snprintf(name, sizeof name, "sample-%u", number++);
    uint8_t *bytes = finite_bytes(size);
    const char *path = put_file(name, 0, bytes, size);
    return (sample_file){open_file_with(path, READ_WRITE | route), path, bytes, size};
}

void assert_file_intact(const sample_file *self)
{
    assert_file_holds(self->path, self->bytes, self->size);
}

mqy_segment converting(mqy_segment segment, mqy_dtype file_type, mqy_dtype buffer_type)
{
    segment.file_type = file_type;
    segment.buffer_type = buffer_type;
    return segment;
}

mqy_segment in_rows(mqy_segment segment, uint64_t row_size, uint64_t row_pitch)
{
    segment.row_size = row_size;
    segment.row_pitch = row_pitch;
    return segment;
}

void write_file(mqy_queue *queue, mqy_file *file, mqy_buffer *buffer, uint64_t buffer_offset,
                uint64_t file_offset, uint64_t size)
{
    mqy_segment segment = plain_segment(buffer, buffer_offset, file_offset, size);
    OK(mqy_file_write(queue, file, &segment, 1));
}

void transfer_watched(mqy_file *file, mqy_file_flags direction, mqy_segment segment,
                      mqy_progress_function *progress, void *user)
{
    mqy_file_transfer_desc desc = {sizeof desc, &segment, 1, progress, user, direction, 0};
    OK(mqy_file_transfer(the.queue, file, &desc));
}

void check_read(const sample_file *file, const specimen *to, const mqy_segment *segments, size_t count)
{
    uint64_t counted = file_info(file->handle).bytes_read;
    OK(mqy_file_read(the.queue, file->handle, segments, count));
    OK(mqy_queue_finish(the.queue));
    for (size_t i = 0; i < count; i++) {
        uint64_t moved = reference_read(to->bytes, file->bytes, file->size, &segments[i]);
        assert_int_equal(moved, segments[i].transferred ? *segments[i].transferred : segments[i].file_size);
        counted += moved;
    }
    assert_intact(the.queue, to);
    assert_int_equal(file_info(file->handle).bytes_read, counted);
}

static void extend(sample_file *file, uint64_t size)
{
    if (size <= file->size)
        return;
    file->bytes = memcpy(zero_bytes(size), file->bytes, file->size);
    file->size = size;
}

void check_write(sample_file *file, const specimen *from, const mqy_segment *segments, size_t count)
{
    uint64_t counted = file_info(file->handle).bytes_written;
    OK(mqy_file_write(the.queue, file->handle, segments, count));
    OK(mqy_queue_finish(the.queue));
    for (size_t i = 0; i < count; i++) {
        if (segments[i].transferred)
            assert_int_equal(*segments[i].transferred, segments[i].file_size);
        if (segments[i].file_size == 0)
            continue;
        extend(file, reference_end(&segments[i]));
        reference_write(file->bytes, from->bytes, &segments[i]);
        counted += segments[i].file_size;
    }
    assert_file_intact(file);
    assert_int_equal(file_info(file->handle).bytes_written, counted);
}

void check_plain_read(const sample_file *file, uint64_t offset, uint64_t size)
{
    specimen to = new_specimen(MARGIN + size + MARGIN);
    mqy_segment segment = plain_segment(to.buffer, MARGIN, offset, size);
    check_read(file, &to, &segment, 1);
}

void check_plain_write(sample_file *file, uint64_t offset, uint64_t size)
{
    specimen from = new_specimen(MARGIN + size + MARGIN);
    mqy_segment segment = plain_segment(from.buffer, MARGIN, offset, size);
    check_write(file, &from, &segment, 1);
}

mqy_file_info file_info(mqy_file *file)
{
    mqy_file_info info = {.struct_size = sizeof info};
    OK(mqy_file_describe(file, &info));
    return info;
}

bool route_is(mqy_file *file, const char *name)
{
    const char *route = file_info(file).route;
    return route && strcspn(route, ",") == strlen(name) && strncmp(route, name, strlen(name)) == 0;
}

void assert_route(mqy_file *file, const char *name)
{
    const char *route = file_info(file).route;
    if (!route_is(file, name))
        fail_msg("the route is \"%s\", and should be \"%s\"", route ? route : "", name);
}

static const char *setting_value(const char *name)
{
    mqy_setting_info info = {.struct_size = sizeof info};
    size_t index = 0;
    do
        OK(mqy_setting_describe(index++, &info));
    while (strcmp(info.name, name) != 0);
    return info.value;
}

uint64_t slot_size(void)
{
    char *unit;
    uint64_t number = strtoull(setting_value("MQY_SLOT_SIZE"), &unit, 10);
    if (strchr(unit, 'M'))
        return number * MIB;
    return strchr(unit, 'K') ? number * KIB : number;
}

void need_direct_io(void)
{
    static _Alignas(BLOCK) uint8_t block[BLOCK];
    int descriptor = open(put_file("probe", 0, block, BLOCK), O_RDONLY | O_DIRECT);
    bool works = descriptor >= 0 && pread(descriptor, block, BLOCK, 0) == BLOCK;
    if (descriptor >= 0)
        close(descriptor);
    if (works)
        return;
    MACHINE_LACKS("the file system lacks O_DIRECT");
}

void need_free_choice(void)
{
    if (strcmp(setting_value("MQY_FILE_ROUTE"), "auto") == 0)
        return;
    UNSUPPORTED(FEATURE_ROUTE_CHOICE);
}
