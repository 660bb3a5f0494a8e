#include "transfer/files/shape.h"

#include "transfer/dtype.h"

/* It keeps sizes from overflowing when they are converted. */
#define LARGEST_SEGMENT ((uint64_t)INT64_MAX / 8)

static mqy_result check_rows(const mqy_segment *segment)
{
    uint64_t row = segment->row_size;
    if (row == 0 && segment->row_pitch == 0)
        return MQY_OK;
    if (row == 0 || segment->row_pitch < row)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "row_size is %" PRIu64 " and row_pitch %" PRIu64
                    "; give a size up to the pitch, or neither",
                    row, segment->row_pitch);
    if (row % mqy_dtype_size(segment->file_type) != 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "a row of %" PRIu64 " bytes is not whole %s elements", row,
                    dtype_name(segment->file_type));
    if (segment->file_size % row != 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%" PRIu64 " bytes are not whole rows of %" PRIu64,
                    segment->file_size, row);
    return MQY_OK;
}

static bool is_strided(const mqy_segment *segment)
{
    return segment->row_size < segment->row_pitch && segment->row_size < segment->file_size;
}

static bool fits_a_file(const mqy_segment *segment)
{
    uint64_t span = segment->file_size;
    if (span > LARGEST_SEGMENT)
        return false;
    if (is_strided(segment) &&
        (__builtin_mul_overflow(span / segment->row_size - 1, segment->row_pitch, &span) ||
         __builtin_add_overflow(span, segment->row_size, &span)))
        return false;
    return span <= INT64_MAX && segment->file_offset <= INT64_MAX - span;
}

mqy_result file_segment_check(const mqy_segment *segment, bool writes, mqy_file_segment *checked)
{
    TRY(writes ? dtype_check_pair(segment->buffer_type, segment->file_type)
               : dtype_check_pair(segment->file_type, segment->buffer_type));
    if (segment->file_size % mqy_dtype_size(segment->file_type) != 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%" PRIu64 " bytes are not whole %s elements",
                    segment->file_size, dtype_name(segment->file_type));
    TRY(check_rows(segment));
    if (!fits_a_file(segment))
        return FAIL(MQY_ERROR_OUT_OF_RANGE, "%" PRIu64 " bytes at offset %" PRIu64 " are beyond any file",
                    segment->file_size, segment->file_offset);
    *checked = (mqy_file_segment){.file_offset = segment->file_offset,
                                  .file_size = segment->file_size,
                                  .file_type = segment->file_type,
                                  .device_type = segment->buffer_type,
                                  .row_size = is_strided(segment) ? segment->row_size : 0,
                                  .row_pitch = is_strided(segment) ? segment->row_pitch : 0};
    return MQY_OK;
}
