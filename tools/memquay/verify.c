#include "verify.h"

#include "base/regular_file.h"
#include "interrupt.h"
#include "kernels/convert_host.h"

#include <stdlib.h>

#define BYTES_AT_ONCE (8 * MIB)

typedef struct comparison {
    mqy_queue *queue;
    const char *path;
    int descriptor;
    mqy_segment segment; /* a plain one has one row */
    char *in_file, *converted, *on_device;
} comparison;

static uint64_t size_on_device(const mqy_segment *segment, uint64_t file_bytes)
{
    return file_bytes / mqy_dtype_size(segment->file_type) * mqy_dtype_size(segment->buffer_type);
}

/* Reads the bytes that follow the segment's first done: a part of a long row, or short rows, which it packs.
 */
static mqy_result read_piece(const comparison *work, uint64_t done, uint64_t *size)
{
    const mqy_segment *segment = &work->segment;
    uint64_t column = done % segment->row_size;
    uint64_t offset = segment->file_offset + done / segment->row_size * segment->row_pitch + column;
    uint64_t rows =
        min_u64(BYTES_AT_ONCE / segment->row_pitch, (segment->file_size - done) / segment->row_size);
    if (rows == 0) {
        *size = min_u64(segment->row_size - column, BYTES_AT_ONCE);
        return regular_file_read(work->descriptor, work->path, offset, *size, work->in_file);
    }
    uint64_t span = (rows - 1) * segment->row_pitch + segment->row_size;
    TRY(regular_file_read(work->descriptor, work->path, offset, span, work->in_file));
    for (uint64_t i = 1; i < rows; i++)
        memmove(work->in_file + i * segment->row_size, work->in_file + i * segment->row_pitch,
                segment->row_size);
    *size = rows * segment->row_size;
    return MQY_OK;
}

static mqy_result compare_piece(const comparison *work, uint64_t done, uint64_t file_bytes)
{
    const mqy_segment *segment = &work->segment;
    const char *expected = work->in_file;
    if (segment->file_type != segment->buffer_type) {
        convert_on_host(work->converted, segment->buffer_type, work->in_file, segment->file_type, file_bytes);
        expected = work->converted;
    }
    uint64_t offset = size_on_device(segment, done);
    uint64_t size = size_on_device(segment, file_bytes);
    TRY(read_back(work->queue, segment->buffer, offset, size, work->on_device));
    if (memcmp(expected, work->on_device, size) == 0)
        return MQY_OK;
    uint64_t at = 0;
    while (expected[at] == work->on_device[at])
        at++;
    return FAIL(MQY_ERROR_IO, "%s: the device's copy differs at its byte %" PRIu64, work->path, offset + at);
}

static mqy_result compare(const comparison *work)
{
    for (uint64_t done = 0; done < work->segment.file_size;) {
        uint64_t size;
        TRY(interrupt_check());
        TRY(read_piece(work, done, &size));
        TRY(compare_piece(work, done, size));
        done += size;
    }
    return MQY_OK;
}

mqy_result verify_segment(mqy_queue *queue, const char *path, const mqy_segment *segment)
{
    if (segment->file_size == 0)
        return MQY_OK;
    comparison work = {.queue = queue, .path = path, .segment = *segment};
    if (segment->row_size == 0) {
        work.segment.row_size = segment->file_size;
        work.segment.row_pitch = segment->file_size;
    }
    uint64_t file_size;
    TRY(regular_file_open(path, O_RDONLY, &work.descriptor, &file_size));
    uint64_t room =
        min_u64(segment->file_size / work.segment.row_size * work.segment.row_pitch, BYTES_AT_ONCE);
    uint64_t converted_room = size_on_device(segment, room);
    work.in_file = calloc(1, room + 2 * converted_room);
    mqy_result result = work.in_file ? MQY_OK : FAIL_NO_MEMORY("the comparison");
    if (work.in_file) {
        work.converted = work.in_file + room;
        work.on_device = work.converted + converted_room;
        result = compare(&work);
    }
    free(work.in_file);
    close(work.descriptor);
    return result;
}

/* Finds the slice anew, so that a mistake in the library's arithmetic shows. */
static void narrow_to_slice(const mqy_tensor_info *whole, const mqy_checkpoint_load_desc *desc,
                            mqy_segment *segment)
{
    uint64_t extent = whole->shape[desc->slice_dimension];
    uint64_t step_bits = whole->element_bits;
    for (size_t i = desc->slice_dimension + 1; i < whole->rank; i++)
        step_bits *= whole->shape[i];
    uint64_t rows = 8 * whole->file_size / (extent * step_bits);
    /* Each slice in turn takes its share of what is left, rounded up. */
    uint64_t first = 0;
    for (size_t i = 0; i < desc->slice_index && first < extent; i++)
        first += divide_up(extent - first, desc->slice_count - i);
    uint64_t length = divide_up(extent - first, desc->slice_count - desc->slice_index);
    if (length == extent)
        return;
    segment->file_offset += first * step_bits / 8;
    segment->row_size = length * step_bits / 8;
    segment->row_pitch = extent * step_bits / 8;
    segment->file_size = rows * segment->row_size;
}

static mqy_result verify_tensor(const loaded_checkpoint *loaded, size_t index)
{
    mqy_tensor_info whole = {.struct_size = sizeof whole};
    TRY(mqy_checkpoint_tensor(loaded->checkpoint, index, &whole));
    mqy_segment segment = {.buffer = loaded->buffers[index],
                           .file_offset = whole.file_offset,
                           .file_size = whole.file_size,
                           .file_type = whole.type,
                           .buffer_type = loaded->tensors[index].type};
    if (loaded_is_cut(loaded, index) && whole.file_size > 0)
        narrow_to_slice(&whole, &loaded->desc, &segment);
    uint64_t size = size_on_device(&segment, segment.file_size);
    if (mqy_buffer_size(segment.buffer) != size)
        return FAIL(MQY_ERROR_IO, "%s: the device's copy has %" PRIu64 " bytes, not %" PRIu64, whole.path,
                    mqy_buffer_size(segment.buffer), size);
    return verify_segment(loaded->queue, whole.path, &segment);
}

mqy_result verify_checkpoint(const loaded_checkpoint *loaded)
{
    for (size_t i = 0; i < loaded->info.tensor_count; i++) {
        mqy_result result = verify_tensor(loaded, i);
        if (result != MQY_OK)
            return FAIL(result, "%s, in tensor \"%s\"", mqy_last_error(), loaded->tensors[i].name);
    }
    return MQY_OK;
}
