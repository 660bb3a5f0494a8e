#include "transfer/image_move.h"

#include "kernels/general_copy.h"
#include "pool/native_image.h"

/* A copy of this much hides the cost of its call. */
#define LARGEST_SCRATCH (4 * MIB)
/* Drivers have 32-bit fields for sizes and pitches. */
#define LARGEST_BOX GIB

typedef struct image_stream {
    mqy_port *port;
    void *stream;
    mqy_engine engine;
} image_stream;

static const mqy_image_info *info_of(const move_end *end)
{
    return end->is_image ? &((const native_image *)end->at.memory)->info : NULL;
}

static const mqy_image_info *either_info(const move *work)
{
    return info_of(work->to.is_image ? &work->to : &work->from);
}

uint64_t image_move_scratch_size(const move *work)
{
    return min_u64(move_size(work), LARGEST_SCRATCH);
}

static mqy_image_end describe_end(const move_end *end, mqy_extent extent)
{
    const mqy_image_info *image = info_of(end);
    if (!image) {
        mqy_pitches pitches = end->pitches;
        if (extent.height == 1)
            pitches.row = extent.depth > 1 ? pitches.slice : extent.width;
        if (extent.depth == 1)
            pitches.slice = extent.height * pitches.row;
        return (mqy_image_end){.at = end->at, .pitches = pitches, .is_host = !end->port};
    }
    uint64_t pixel = end->at.offset / image->pixel_size;
    return (mqy_image_end){image,
                           {((const native_image *)end->at.memory)->handle, 0},
                           pixel % image->width,
                           pixel / image->width % image->height,
                           .z = pixel / image->width / image->height};
}

/* How many of the box's bytes one call can take: all, a slice, or a row. */
static uint64_t bytes_per_call(const move *box)
{
    mqy_extent extent = box->extent;
    uint64_t slice = extent.width * extent.height;
    if (box->to.is_image && box->from.is_image)
        return info_of(&box->to)->type == info_of(&box->from)->type ? move_size(box) : slice;
    mqy_pitches pitches = describe_end(box->to.is_image ? &box->from : &box->to, extent).pitches;
    if (pitches.row == 0 || pitches.row > LARGEST_BOX)
        return extent.width;
    return pitches.slice % pitches.row == 0 && pitches.slice <= LARGEST_BOX ? move_size(box) : slice;
}

static mqy_result put_box(const image_stream *on, const move *box)
{
    uint64_t step = bytes_per_call(box);
    for (uint64_t done = 0; done < move_size(box); done += step) {
        move part = move_part(box, done, done + step);
        mqy_extent extent = part.extent;
        mqy_image_transfer copy = {describe_end(&part.to, extent),
                                   describe_end(&part.from, extent),
                                   extent.width / either_info(box)->pixel_size,
                                   extent.height,
                                   extent.depth,
                                   on->engine};
        TRY(PORT_CALL(image_copy, on->port, on->stream, &copy));
    }
    return MQY_OK;
}

/* A run of packed pixels may span rows and slices, and is then up to five boxes. */
static mqy_result put_run(const image_stream *on, const move *run)
{
    uint64_t begin = (run->to.is_image ? run->to : run->from).at.offset;
    move box = *run;
    move whole_image = {.extent = image_extent(either_info(run))};
    for (uint64_t done = 0; done < run->extent.width; done += move_size(&box)) {
        box.extent = move_part(&whole_image, begin + done, begin + run->extent.width).extent;
        box.to.at.offset = run->to.at.offset + done;
        box.from.at.offset = run->from.at.offset + done;
        box.to.pitches = packed_pitches(whole_image.extent);
        box.from.pitches = box.to.pitches;
        TRY(put_box(on, &box));
    }
    return MQY_OK;
}

static mqy_result put_part(const image_stream *on, const move *part)
{
    return part->extent.height == 1 && part->extent.depth == 1 ? put_run(on, part) : put_box(on, part);
}

static mqy_result put_hop(const image_stream *on, move hop)
{
    move_simplify(&hop);
    return move_has_image(&hop) ? put_part(on, &hop) : move_on_stream(on->port, on->stream, on->engine, &hop);
}

static mqy_result put_through_scratch(const image_stream *on, const move *part)
{
    move_end scratch = {on->port, part->scratch, .pitches = packed_pitches(part->extent)};
    if (!part->pattern)
        TRY(put_hop(on, (move){scratch, part->from, .extent = part->extent}));
    return put_hop(on, (move){part->to, scratch, .extent = part->extent});
}

mqy_result image_move_on_stream(mqy_port *port, void *stream, mqy_engine engine, const move *work)
{
    image_stream on = {port, stream, engine};
    uint64_t scratch_size = work->scratch.memory ? image_move_scratch_size(work) : 0;
    if (work->pattern)
        TRY(PORT_CALL(
            fill, port, stream,
            &(mqy_fill_segment){work->scratch, scratch_size, work->pattern, work->pattern_size, engine}));
    uint64_t most = scratch_size ? scratch_size : LARGEST_BOX;
    for (uint64_t done = 0; done < move_size(work);) {
        move part = move_part(work, done, min_u64(done + most, move_size(work)));
        TRY(scratch_size ? put_through_scratch(&on, &part) : put_part(&on, &part));
        done += move_size(&part);
    }
    return MQY_OK;
}
