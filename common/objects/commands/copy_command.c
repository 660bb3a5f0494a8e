#include "objects/commands/copy_command.h"

#include "migration/transfers.h"
#include "objects/commands/copy_pieces.h"
#include "objects/commands/image_load.h"
#include "objects/pointers/pointers.h"

mqy_result copy_check_span(const char *what, const mqy_queue *queue, const mqy_buffer *buffer,
                           const footprint *bytes)
{
    mqy_result result = buffer_check_range(what, queue, buffer, bytes->begin, bytes->end - bytes->begin);
    if (result != MQY_ERROR_OUT_OF_RANGE || !bytes->width)
        return result;
    return FAIL(result, "%s; they span %" PRIu64 " rows of %" PRIu64 " bytes, with the row pitch %" PRIu64,
                mqy_last_error(), footprint_runs(bytes), bytes->width, bytes->pitches.row);
}

static buffer_use use_of_bytes(const mqy_queue *queue, const mqy_buffer *buffer, footprint bytes, bool writes)
{
    bytes.begin += buffer->offset;
    bytes.end += buffer->offset;
    return (buffer_use){buffer->root, bytes, place_of(queue), .reads = !writes, .writes = writes};
}

static bool is_image(copy_side side)
{
    return side.buffer && side.buffer->root->image;
}

static mqy_result describe_end(const char *what, mqy_queue *queue, copy_side side, const footprint *bytes,
                               move_end *end)
{
    mqy_pitches pitches = end->pitches;
    if (side.buffer)
        *end = end_on_device(space_of(queue), queue->device, (mqy_location){0});
    else if (side.file)
        *end = (move_end){.at = {&side.file->store, bytes->begin}, .is_store = true};
    else if (side.host)
        *end = host_end((const void *)((uintptr_t)side.host + bytes->begin));
    else
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the host pointer for %" PRIu64 " bytes is NULL", what,
                    bytes->end - bytes->begin);
    end->pitches = pitches;
    end->is_image = is_image(side);
    return MQY_OK;
}

/* Finds what the host's end is, which has counted as pageable so far. If it lies in a plain allocation,
 * *held gets that with a reference. */
static mqy_result identify_host_end(const char *what, mqy_queue *queue, checked_rect *rect, bool is_source,
                                    allocation **held)
{
    move_end *end = is_source ? &rect->shape.from : &rect->shape.to;
    const footprint *bytes = is_source ? &rect->from : &rect->to;
    uintptr_t address = (uintptr_t)move_address(end);
    uint64_t span = bytes->end - bytes->begin;
    if (span <= MQY_SMALL_TRANSFER && transfer_path(queue, &rect->shape).trusts_pointer &&
        !allocation_exists_at(space_of(queue), address))
        return MQY_OK;
    mqy_pitches pitches = end->pitches;
    TRY(pointer_find_end(what, space_of(queue), address, span, end, held));
    end->pitches = pitches;
    return MQY_OK;
}

/* One copy or fill, whose ends have been described. */
typedef struct copy_request {
    const char *what;
    mqy_queue *queue;
    move *shape;
    mqy_file *file;   /* that an image is loaded from, or NULL */
    allocation *host; /* or NULL */
    buffer_use uses[2];
    size_t count;
    uint64_t queued; /* of its packed bytes, where it goes in pieces */
} copy_request;

static mqy_result submit_move(const copy_request *request, const move *shape, buffer_use *uses,
                              long_command *whole)
{
    command *self;
    TRY(transfer_create(request->queue, ROLE_WORK, shape, &self));
    if (request->file) {
        self->run = image_load_run;
        self->kept = object_retain(&request->file->object);
    }
    move *work = transfer_move(self);
    for (buffer_use *use = uses; use < uses + request->count; use++)
        use->location = use->writes ? &work->to.at : &work->from.at;
    pool_block *bounce = transfer_settle_path(self);
    mqy_result result = plan_and_submit_transfer(request->what, self, uses, request->count, whole);
    if (result == MQY_OK)
        allocation_add_user(request->host, self);
    transfer_free_bounce(self, bounce, result == MQY_OK);
    command_release(self);
    return result;
}

static mqy_result submit_piece(long_command *whole, void *argument, bool *is_last)
{
    copy_request *request = argument;
    buffer_use uses[COUNT_OF(request->uses)];
    memcpy(uses, request->uses, sizeof uses);
    move piece = copy_piece(request->shape, request->queued, whole->sizes, uses, request->count);
    TRY(submit_move(request, &piece, uses, whole));
    request->queued += move_size(&piece);
    *is_last = request->queued == move_size(request->shape);
    return MQY_OK;
}

/* An image is whole anyway. */
static mqy_result submit(copy_request *request)
{
    long_command whole = {0};
    mqy_result result =
        submit_move(request, request->shape, request->uses, move_has_image(request->shape) ? NULL : &whole);
    return result == MQY_NOT_READY ? long_command_submit(&whole, submit_piece, request) : result;
}

static mqy_result check_and_submit(copy_request *request, copy_side to, copy_side from, checked_rect *rect)
{
    const char *what = request->what;
    mqy_queue *queue = request->queue;
    buffer_use *uses = request->uses;
    if (from.buffer)
        uses[request->count++] = use_of_bytes(queue, from.buffer, rect->from, false);
    if (to.buffer)
        uses[request->count++] = use_of_bytes(queue, to.buffer, rect->to, true);
    if (request->count == 2)
        TRY(uses_refuse_overlap(what, &uses[0], &uses[1]));
    TRY(describe_end(what, queue, to, &rect->to, &rect->shape.to));
    TRY(describe_end(what, queue, from, &rect->from, &rect->shape.from));
    if (to.host || from.host)
        TRY(identify_host_end(what, queue, rect, from.host != NULL, &request->host));
    rect->shape.from.is_same_array =
        to.buffer == from.buffer && is_image(to) && image_has_layers(to.buffer->root->image);
    return submit(request);
}

mqy_result copy_submit(const char *what, mqy_queue *queue, copy_side to, copy_side from, checked_rect *rect)
{
    if (move_size(&rect->shape) == 0)
        return MQY_OK;
    copy_request request = {what, queue, &rect->shape, .file = from.file};
    mqy_result result = check_and_submit(&request, to, from, rect);
    object_release((object *)request.host);
    return result;
}

mqy_result copy_fill(const char *what, mqy_queue *queue, mqy_buffer *to, checked_rect *rect)
{
    TRY(describe_end(what, queue, (copy_side){.buffer = to}, &rect->to, &rect->shape.to));
    return submit(&(copy_request){what, queue, &rect->shape,
                                  .uses = {use_of_bytes(queue, to, rect->to, true)}, .count = 1});
}
