/* The command that reads a file into buffers. */
#include "base/regular_file.h"
#include "base/sized_struct.h"
#include "memory/plan.h"
#include "memory/transfers.h"
#include "transfer/dtype.h"
#include "transfer/file.h"

/* What a segment in partial mode reports. */
typedef struct segment_outcome {
    uint64_t *transferred; /* the caller's; NULL in full mode */
    uint64_t file_bytes;
    uint64_t buffer_bytes;
} segment_outcome;

typedef struct file_command {
    object object;
    mqy_file *file;
    size_t count; /* of segments that are not empty */
    mqy_file_segment *segments;
    segment_outcome *outcomes;
} file_command;

static void file_command_destroy(object *self)
{
    file_command *read = (file_command *)self;
    mqy_file_release(read->file);
    free(read->outcomes);
    free(read->segments);
    free(read);
}

/* Shortens partial segments to what the file has now, and drops those that it leaves empty. */
static mqy_result fit_to_file(file_command *read, size_t *kept)
{
    uint64_t size;
    TRY(regular_file_size(read->file->descriptor, read->file->path, &size));
    for (size_t i = 0; i < read->count; i++) {
        mqy_file_segment segment = read->segments[i];
        uint64_t available = size - min_u64(size, segment.file_offset);
        if (available < segment.file_size && !read->outcomes[i].transferred)
            return FAIL(MQY_ERROR_END_OF_FILE,
                        "%s: a read of %" PRIu64 " bytes ends at byte %" PRIu64 ", but the file has %" PRIu64,
                        read->file->path, segment.file_size, segment.file_offset + segment.file_size, size);
        segment.file_size =
            min_u64(segment.file_size, available - available % mqy_dtype_size(segment.file_type));
        read->outcomes[i].file_bytes = segment.file_size;
        read->outcomes[i].buffer_bytes =
            dtype_converted_size(segment.file_size, segment.file_type, segment.device_type);
        if (segment.file_size > 0)
            read->segments[(*kept)++] = segment;
    }
    return MQY_OK;
}

static mqy_result run_file_read(command *self)
{
    file_command *read = (file_command *)self->kept;
    size_t count = 0;
    mqy_result result = fit_to_file(read, &count);
    if (result == MQY_OK && count > 0)
        result = transfer_file_segments(self->queue, read->file, read->segments, count, true);
    for (size_t i = 0; i < read->count; i++) {
        if (read->outcomes[i].transferred)
            *read->outcomes[i].transferred = result == MQY_OK ? read->outcomes[i].file_bytes : 0;
    }
    return result;
}

static mqy_result check_segment(const mqy_queue *queue, const mqy_segment *segment)
{
    TRY(dtype_check_pair(segment->file_type, segment->buffer_type));
    if (segment->file_size % mqy_dtype_size(segment->file_type) != 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%" PRIu64 " bytes are not whole %s elements",
                    segment->file_size, dtype_name(segment->file_type));
    /* The first limit keeps the converted size from overflowing. */
    if (segment->file_size > INT64_MAX / 8 || segment->file_offset > INT64_MAX - segment->file_size)
        return FAIL(MQY_ERROR_OUT_OF_RANGE, "%" PRIu64 " bytes at offset %" PRIu64 " are beyond any file",
                    segment->file_size, segment->file_offset);
    uint64_t size = dtype_converted_size(segment->file_size, segment->file_type, segment->buffer_type);
    return buffer_check_range("its destination", queue, segment->buffer, segment->buffer_offset, size);
}

static void add_segment(const mqy_queue *queue, file_command *read, buffer_use *uses,
                        const mqy_segment *segment)
{
    size_t i = read->count++;
    uint64_t size = dtype_converted_size(segment->file_size, segment->file_type, segment->buffer_type);
    read->segments[i] = (mqy_file_segment){.file_offset = segment->file_offset,
                                           .file_size = segment->file_size,
                                           .file_type = segment->file_type,
                                           .device_type = segment->buffer_type};
    read->outcomes[i].transferred = segment->transferred;
    uses[i] = use_of(queue, segment->buffer, segment->buffer_offset, size);
    uses[i].writes = true;
    uses[i].location = &read->segments[i].device;
    uses[i].written = segment->transferred ? &read->outcomes[i].buffer_bytes : NULL;
}

static mqy_result check_and_submit(mqy_queue *queue, file_command *read, buffer_use *uses,
                                   const mqy_segment *segments, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        mqy_segment segment;
        mqy_result result = STRUCT_READ_AT(mqy_segment, &segment, segments, i);
        if (result == MQY_OK)
            result = check_segment(queue, &segment);
        if (result != MQY_OK)
            return FAIL(result, "%s: segment %zu: %s", read->file->path, i, mqy_last_error());
        if (segment.file_size > 0)
            add_segment(queue, read, uses, &segment);
    }
    if (read->count == 0)
        return MQY_OK;
    plan_sort(uses, read->count);
    for (size_t i = 1; i < read->count; i++)
        TRY(plan_refuse_overlap(read->file->path, &uses[i - 1], &uses[i]));
    command *self;
    TRY(command_create(queue, ROLE_WORK, &self));
    self->mode = RUN_ON_HOST;
    self->run = run_file_read;
    self->kept = object_retain(&read->object);
    return plan_and_submit(read->file->path, self, uses, read->count);
}

static void report_empty_segments(const mqy_segment *segments, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        mqy_segment segment;
        if (STRUCT_READ_AT(mqy_segment, &segment, segments, i) == MQY_OK && segment.file_size == 0 &&
            segment.transferred)
            *segment.transferred = 0;
    }
}

mqy_result mqy_file_read(mqy_queue *queue, mqy_file *file, const mqy_segment *segments, size_t count)
{
    REQUIRE_QUEUE(queue);
    REQUIRE(file);
    TRY(file_check_readable(file, queue->owner));
    if (count == 0)
        return MQY_OK;
    REQUIRE(segments);

    file_command *read = calloc(1, sizeof *read);
    if (!read)
        return FAIL_NO_MEMORY("a file read");
    object_init(&read->object, file_command_destroy);
    mqy_file_retain(file);
    read->file = file;
    read->segments = calloc(count, sizeof *read->segments);
    read->outcomes = calloc(count, sizeof *read->outcomes);
    buffer_use *uses = calloc(count, sizeof *uses);
    mqy_result result = read->segments && read->outcomes && uses
                            ? check_and_submit(queue, read, uses, segments, count)
                            : FAIL_NO_MEMORY("a file read's segments");
    free(uses);
    object_release(&read->object);
    if (result == MQY_OK)
        report_empty_segments(segments, count);
    return result;
}
