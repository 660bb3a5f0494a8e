/* Reading a segment list into host memory. Any thread may do it, so it works on the stack. */
#include "source/segment_list.h"

#include "base/regular_file.h"
#include "kernels/convert_host.h"
#include "transfer/files/runs.h"
#include "transfer/files/segments.h"

enum {
    ELEMENTS_AT_ONCE = 4096,
    LARGEST_ELEMENT = 8,
    WINDOW_SIZE = 32 * 1024
};

/* Rows that are near each other share a call. */
static mqy_result read_rows(const mqy_file *file, const mqy_file_segment *rows, char *to)
{
    uint64_t row = rows->row_size ? rows->row_size : rows->file_size;
    bool are_near = rows->row_size && rows->row_pitch - row <= LONGEST_BUFFERED_GAP;
    uint64_t at_once = are_near ? max_u64(WINDOW_SIZE / rows->row_pitch, 1) : 1;
    char window[WINDOW_SIZE];
    for (uint64_t done = 0; done < rows->file_size;) {
        mqy_file_segment part = file_segment_part(rows, done, at_once * row);
        bool has_gaps = part.file_size > row;
        TRY(regular_file_read(file->descriptor, file->path, part.file_offset,
                              file_segment_end(&part) - part.file_offset, has_gaps ? window : to + done));
        for (uint64_t i = 0; has_gaps && i * row < part.file_size; i++)
            memcpy(to + done + i * row, window + i * rows->row_pitch, min_u64(row, part.file_size - i * row));
        done += part.file_size;
    }
    return MQY_OK;
}

/* Its elements, whole and packed, in the file's type. */
static mqy_result read_elements(const list_stretch *stretch, char *to)
{
    mqy_file *file = stretch->segment->file->watched.file;
    mqy_file_segment parts[MOST_STRETCH_PARTS];
    size_t count = list_stretch_parts(stretch, parts);
    for (size_t i = 0; i < count; to += parts[i++].file_size)
        TRY(read_rows(file, &parts[i], to));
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

static mqy_result read_held(const list_stretch *stretch, char *to)
{
    const watched_file *from = &stretch->segment->file->watched;
    bool converts = stretch->segment->in_file.file_type != MQY_DTYPE_BYTES;
    TRY((converts ? read_converted : read_elements)(stretch, to));
    mqy_file_segment parts[MOST_STRETCH_PARTS];
    size_t count = list_stretch_parts(stretch, parts);
    TRY(file_watch_check(from->watch, from->file, parts, count));
    from->file->bytes_read += file_segments_size(parts, count);
    return MQY_OK;
}

static mqy_result read_stretch(const list_stretch *stretch, char *to)
{
    if (!stretch->segment) {
        memset(to, 0, stretch->size);
        return MQY_OK;
    }
    mqy_file *file = stretch->segment->file->watched.file;
    TRY(file_hold(file));
    mqy_result result = read_held(stretch, to);
    file_let_go(file);
    return result;
}

mqy_result segment_list_read(store *list, uint64_t offset, uint64_t size, void *to)
{
    for (uint64_t done = 0; done < size;) {
        list_stretch stretch = segment_list_stretch((const segment_list *)list, offset + done, offset + size);
        TRY(read_stretch(&stretch, (char *)to + done));
        done += stretch.size;
    }
    return MQY_OK;
}
