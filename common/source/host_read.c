/* Reading a segment list into host memory. Any thread may do it, so it works on the stack. */
#include "source/segment_list.h"

#include "kernels/convert_host.h"
#include "transfer/files/runs.h"
#include "transfer/files/segments.h"

enum {
    ELEMENTS_AT_ONCE = 4096,
    LARGEST_ELEMENT = 8,
    PARTS_IN_CHECK = 256
};

static mqy_result read_part(const mqy_file *file, const mqy_file_segment *part, char *to)
{
    uint64_t width = part->row_size ? part->row_size : part->file_size;
    return file_read_rows(
        file, &(store_rows){part->file_offset, to, width, part->file_size / width, part->row_pitch, width});
}

/* Its elements, whole and packed, in the file's type. */
static mqy_result read_elements(const list_stretch *stretch, char *to)
{
    mqy_file *file = stretch->segment->file->watched.file;
    mqy_file_segment parts[MOST_STRETCH_PARTS];
    size_t count = list_stretch_parts(stretch, parts);
    for (size_t i = 0; i < count; to += parts[i++].file_size)
        TRY(read_part(file, &parts[i], to));
    return MQY_OK;
}

/* The bytes may begin and end within an element. */
static mqy_result read_converted(const list_stretch *stretch, char *to)
{
    const mqy_file_segment *segment = &stretch->segment->in_file;
    uint64_t element = mqy_dtype_size(segment->device_type);
    char raw[ELEMENTS_AT_ONCE * LARGEST_ELEMENT];
    char converted[ELEMENTS_AT_ONCE * LARGEST_ELEMENT];
    for (uint64_t done = 0; done < stretch->size;) {
        uint64_t lead = (stretch->skipped + done) % element;
        uint64_t size = min_u64(stretch->size - done, ELEMENTS_AT_ONCE * element - lead);
        TRY(read_elements(&(list_stretch){stretch->segment, stretch->skipped + done, size}, raw));
        convert_on_host(converted, segment->device_type, raw, segment->file_type,
                        divide_up(lead + size, element) * mqy_dtype_size(segment->file_type));
        memcpy(to + done, converted + lead, size);
        done += size;
    }
    return MQY_OK;
}

static mqy_result read_run(const void *argument, uint64_t offset, uint64_t size, char *to)
{
    const listed_segment *segment = argument;
    list_stretch stretch = {segment, offset - segment->begin, size};
    return (segment->in_file.file_type != MQY_DTYPE_BYTES ? read_converted : read_elements)(&stretch, to);
}

/* Where the segment has rows of its own, a gap also costs what lies between those that it covers. */
static bool are_near(const mqy_file_segment *segment, const store_rows *rows)
{
    uint64_t gap = rows->pitch - rows->width;
    if (rows->count == 1 || gap > LONGEST_BUFFERED_GAP)
        return false;
    gap = gap / mqy_dtype_size(segment->device_type) * mqy_dtype_size(segment->file_type);
    return !segment->row_size || gap / segment->row_size <= LONGEST_BUFFERED_GAP / segment->row_pitch;
}

static mqy_result check_rows(const listed_segment *segment, const store_rows *rows)
{
    const watched_file *from = &segment->file->watched;
    mqy_file_segment parts[PARTS_IN_CHECK];
    for (uint64_t row = 0; row < rows->count;) {
        size_t count = 0;
        for (; row < rows->count && count + MOST_STRETCH_PARTS <= PARTS_IN_CHECK; row++) {
            list_stretch stretch = {segment, rows->offset + row * rows->pitch - segment->begin, rows->width};
            count += list_stretch_parts(&stretch, parts + count);
        }
        TRY(file_watch_check(from->watch, from->file, parts, count));
    }
    return MQY_OK;
}

static mqy_result read_held(const listed_segment *segment, const store_rows *rows)
{
    TRY(store_rows_read(rows, are_near(&segment->in_file, rows), read_run, segment));
    /* One check of their span nearly always does. But what has been overwritten may lie between the rows. */
    store_rows span = {rows->offset, .width = store_rows_end(rows) - rows->offset, .count = 1};
    mqy_result result = check_rows(segment, &span);
    if (result != MQY_OK && rows->count > 1)
        result = check_rows(segment, rows);
    TRY(result);
    mqy_file_segment parts[MOST_STRETCH_PARTS];
    size_t count =
        list_stretch_parts(&(list_stretch){segment, rows->offset - segment->begin, rows->width}, parts);
    segment->file->watched.file->bytes_read += rows->count * file_segments_size(parts, count);
    return MQY_OK;
}

/* They lie in that segment, or with NULL in a gap. */
static mqy_result read_rows(const listed_segment *segment, const store_rows *rows)
{
    if (!segment) {
        store_rows_read_zeros(rows);
        return MQY_OK;
    }
    mqy_file *file = segment->file->watched.file;
    TRY(file_hold(file));
    mqy_result result = read_held(segment, rows);
    file_let_go(file);
    return result;
}

mqy_result segment_list_read(store *list, const store_rows *rows, size_t count)
{
    for (store_cursor at = store_cursor_start(rows, count); !store_cursor_is_done(&at);) {
        uint64_t begin = store_cursor_run(&at).offset;
        list_stretch stretch = segment_list_stretch((const segment_list *)list, begin, UINT64_MAX);
        for (store_rows part; store_cursor_take(&at, begin, begin + stretch.size, &part);)
            TRY(read_rows(stretch.segment, &part));
    }
    return MQY_OK;
}
