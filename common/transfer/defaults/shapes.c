#include "transfer/defaults/shapes.h"

#include "adapter_support/doubling.h"
#include "kernels/block_list.h"
#include "queue/port.h"

enum {
    ROWS_PER_CALL = 128
};

static mqy_location moved_by(mqy_location location, uint64_t offset)
{
    return (mqy_location){location.memory, location.offset + offset};
}

mqy_result default_fill(mqy_port *port, void *stream, const mqy_fill_segment *segment)
{
    for (uint64_t done = 0; done < segment->pattern_size; done += MQY_SMALL_TRANSFER) {
        mqy_host_segment piece = {moved_by(segment->to, done), (char *)segment->pattern + done,
                                  min_u64(MQY_SMALL_TRANSFER, segment->pattern_size - done), segment->engine};
        TRY(PORT_CALL(write, port, stream, &piece, 1));
    }
    return fill_by_doubling(port, stream, segment);
}

static uint64_t row_offset(uint64_t row, mqy_extent extent, mqy_pitches pitches)
{
    return row % extent.height * pitches.row + row / extent.height * pitches.slice;
}

static mqy_result host_rows(mqy_port *port, void *stream, const mqy_host_rect *rect, bool writes)
{
    uint64_t rows = rect->extent.height * rect->extent.depth;
    for (uint64_t row = 0; row < rows;) {
        mqy_host_segment segments[ROWS_PER_CALL];
        size_t count = 0;
        for (; count < ROWS_PER_CALL && row < rows; row++)
            segments[count++] = (mqy_host_segment){
                moved_by(rect->device, row_offset(row, rect->extent, rect->device_pitches)),
                (char *)rect->host + row_offset(row, rect->extent, rect->host_pitches), rect->extent.width,
                rect->engine};
        TRY(writes ? PORT_CALL(write, port, stream, segments, count)
                   : PORT_CALL(read, port, stream, segments, count));
    }
    return MQY_OK;
}

mqy_result default_write_rect(mqy_port *port, void *stream, const mqy_host_rect *rect)
{
    return host_rows(port, stream, rect, true);
}

mqy_result default_read_rect(mqy_port *port, void *stream, const mqy_host_rect *rect)
{
    return host_rows(port, stream, rect, false);
}

mqy_result default_copy_rect(mqy_port *port, void *stream, const mqy_copy_rect *rect)
{
    uint64_t rows = rect->extent.height * rect->extent.depth;
    for (uint64_t row = 0; row < rows;) {
        mqy_copy_segment segments[ROWS_PER_CALL];
        size_t count = 0;
        for (; count < ROWS_PER_CALL && row < rows; row++)
            segments[count++] =
                (mqy_copy_segment){moved_by(rect->to, row_offset(row, rect->extent, rect->to_pitches)),
                                   moved_by(rect->from, row_offset(row, rect->extent, rect->from_pitches)),
                                   rect->extent.width, rect->engine};
        TRY(PORT_CALL(copy, port, stream, segments, count));
    }
    return MQY_OK;
}

static mqy_result put_some_blocks(mqy_port *port, void *stream, const mqy_block_copy *copy, size_t first,
                                  size_t count)
{
    mqy_host_segment on_link[ROWS_PER_CALL];
    mqy_copy_segment on_device[ROWS_PER_CALL];
    bool writes = (copy->flags & MQY_BLOCKS_FROM_HOST) != 0;
    for (size_t i = 0; i < count; i++) {
        const mqy_listed_block *block = &copy->blocks[first + i];
        mqy_location to = moved_by(copy->to, block->to);
        mqy_location from = moved_by(copy->from, block->from);
        uint64_t size = listed_block_size(copy->blocks, first + i);
        if (blocks_cross_link(copy))
            on_link[i] = (mqy_host_segment){writes ? to : from, location_address(writes ? from : to), size,
                                            copy->engine};
        else
            on_device[i] = (mqy_copy_segment){to, from, size, copy->engine};
    }
    if (!blocks_cross_link(copy))
        return PORT_CALL(copy, port, stream, on_device, count);
    return writes ? PORT_CALL(write, port, stream, on_link, count)
                  : PORT_CALL(read, port, stream, on_link, count);
}

mqy_result default_copy_blocks(mqy_port *port, void *stream, const mqy_block_copy *copy)
{
    for (size_t done = 0; done < copy->count; done += ROWS_PER_CALL)
        TRY(put_some_blocks(port, stream, copy, done, min_u64(copy->count - done, ROWS_PER_CALL)));
    return MQY_OK;
}
