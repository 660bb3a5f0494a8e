/* The commands that read, write and sync a file. */
#include "base/sized_struct.h"
#include "base/workers.h"
#include "migration/transfers.h"
#include "objects/commands/file_operands.h"
#include "objects/commands/file_pieces.h"
#include "queue/callers_code.h"
#include "transfer/files/segments.h"
#include "transfer/files/stamp.h"
#include "transfer/files/sync.h"

#define PROGRESS_INTERVAL_NS UINT64_C(10000000)

typedef struct running_transfer {
    file_transfer transfer;
    const command *command;
    uint64_t reported_bytes;
} running_transfer;

/* ---- Running a transfer ---- */

static file_command *file_command_of(const command *self)
{
    return (file_command *)self->kept;
}

static void locate_followers(file_command *work)
{
    for (file_entry *entry = work->entries; entry < work->entries + work->count; entry++) {
        if (entry->follows) {
            entry->segment.device = entry[-1].segment.device;
            entry->segment.device.offset += file_segment_device_size(&entry[-1].segment);
        }
    }
}

/* Shortens partial reads to what the file has now. */
static mqy_result fit_to_file(file_command *work, uint64_t size)
{
    for (file_entry *entry = work->entries; entry < work->entries + work->count; entry++) {
        mqy_file_segment *segment = &entry->segment;
        uint64_t available = file_segment_size_within(segment, size);
        if (available < segment->file_size && !entry->transferred)
            return FAIL(MQY_ERROR_END_OF_FILE,
                        "%s: a read of %" PRIu64 " bytes ends at byte %" PRIu64 ", but the file has %" PRIu64,
                        work->file->path, segment->file_size, file_segment_end(segment), size);
        segment->file_size = available;
        entry->device_bytes = file_segment_device_size(segment);
    }
    return MQY_OK;
}

static void report_progress(void *argument)
{
    running_transfer *run = argument;
    const file_command *work = file_command_of(run->command);
    if (!work->progress || run->transfer.is_cancelled || !process_is_usable())
        return;
    uint64_t bytes = run->transfer.arrived_bytes - run->reported_bytes;
    run->reported_bytes += bytes;
    callers_code frame;
    callers_code_enter_briefly(&frame, run->command);
    run->transfer.is_cancelled = work->progress(work->user, bytes) != 0;
    callers_code_leave(&frame);
}

/* A request for each device that has segments, and one for the host. */
static mqy_result move_entries(running_transfer *run)
{
    const file_command *work = file_command_of(run->command);
    for (uint64_t left = work->devices; left != 0; left &= left - 1) {
        unsigned device = (unsigned)__builtin_ctzll(left);
        size_t count = 0;
        for (const file_entry *entry = work->entries; entry < work->entries + work->count; entry++) {
            if (entry->device == device && entry->segment.file_size > 0)
                work->request[count++] = entry->segment;
        }
        TRY(transfer_file_segments(run->command->queue, device, &run->transfer, work->request, count));
    }
    return MQY_OK;
}

static mqy_result read_entries(running_transfer *run)
{
    file_transfer *transfer = &run->transfer;
    mqy_file *file = transfer->file;
    file_stamp before;
    file_stamp after;
    file_series *series = file_command_of(run->command)->series;
    if (series && !series->watch.history)
        TRY(file_watch_begin(&series->watch, file, transfer->watch));
    if (series) /* what earlier pieces have read cannot be compared any more */
        transfer->watch = &series->watch;
    TRY(file_stamp_take(file->descriptor, file->path, &before));
    TRY(fit_to_file(file_command_of(run->command), before.size));
    /* One that is also written would lose its pinned pages again. */
    transfer->is_repeated = file->bytes_read >= before.size && !(file->flags & MQY_FILE_WRITE);
    TRY(move_entries(run));
    /* Each request has answered to the watch. But a file that was cut short may have left none to make. */
    if (transfer->watch)
        return transfer->arrived_bytes > 0 ? MQY_OK : file_watch_check(transfer->watch, file, NULL, 0);
    TRY(file_stamp_take(file->descriptor, file->path, &after));
    transfer->compares = !file_stamps_equal(&before, &after);
    return transfer->compares ? move_entries(run) : MQY_OK;
}

static mqy_result write_entries(running_transfer *run)
{
    const file_command *work = file_command_of(run->command);
    own_write write = {.ranges = work->targets, .count = work->count};
    TRY(own_write_begin(&write, work->file));
    mqy_result result = move_entries(run);
    own_write_end(&write, work->file);
    work->file->needs_flush = true;
    return result;
}

static mqy_result move_with_progress(running_transfer *run)
{
    file_command *work = file_command_of(run->command);
    TRY(file_transfer_advance(&run->transfer, 0));
    report_progress(run);
    TRY(file_transfer_advance(&run->transfer, 0));
    locate_followers(work);

    TRY(file_hold(work->file));
    workers_ticker ticker = {report_progress, run, .interval_ns = PROGRESS_INTERVAL_NS};
    workers_set_ticker(work->progress ? &ticker : NULL);
    mqy_result result = work->writes ? write_entries(run) : read_entries(run);
    workers_set_ticker(NULL);
    file_let_go(work->file);
    TRY(result);
    /* A function that has cancelled is told no more, so it must see the failure. */
    return run->transfer.is_cancelled ? file_transfer_advance(&run->transfer, 0) : MQY_OK;
}

/* Some file systems send the whole file at each flush, so of one queue's run of writes only the last makes
 * one. */
static bool is_due_to_flush(const mqy_file *file)
{
    return file->has_several_writers ||
           (file->needs_flush && file->queued_writes == 0 && file->queued_syncs == 0);
}

static mqy_result run_transfer(command *self)
{
    const file_command *work = file_command_of(self);
    running_transfer run = {.command = self};
    watched_file through = file_as_opened(work->file);
    file_transfer_init(&run.transfer, self, &through, work->writes);
    run.transfer.cancels = work->cancels;
    run.transfer.is_cancelled = work->series && work->series->is_cancelled;
    mqy_result result = move_with_progress(&run);
    if (work->writes && is_due_to_flush(work->file))
        TRY(file_flush(work->file));
    TRY(result);
    if (run.transfer.arrived_bytes > run.reported_bytes)
        report_progress(&run);
    if (work->series)
        work->series->is_cancelled = run.transfer.is_cancelled;
    for (const file_entry *entry = work->entries; entry < work->entries + work->count; entry++) {
        if (entry->transferred)
            *entry->transferred = entry->segment.file_size + (work->series ? *entry->transferred : 0);
    }
    if (work->is_last_piece)
        file_series_report(work->series);
    return MQY_OK;
}

/* The outcomes are cleared for a command that fails, or is skipped. */
static void start_transfer(command *self)
{
    file_command *work = file_command_of(self);
    if (work->writes)
        work->file->queued_writes--;
    if (work->is_first_piece)
        file_series_report(work->series);
    for (const file_entry *entry = work->entries; !work->series && entry < work->entries + work->count;
         entry++) {
        if (entry->transferred)
            *entry->transferred = 0;
    }
}

/* ---- Queueing ---- */

/* For a write or a sync. */
static void note_writer(mqy_file *file, const mqy_queue *queue)
{
    const mqy_queue *first = NULL;
    if (!atomic_compare_exchange_strong(&file->first_writer, &first, queue) && first != queue)
        file->has_several_writers = true;
}

/* One call, as it is being queued. The last members are for one that goes in pieces. */
typedef struct file_call {
    mqy_queue *queue;
    mqy_file *file;
    const mqy_file_transfer_desc *desc;
    long_command whole;

    file_series *series;
    uint64_t cancels;
    segment_cursor at, next; /* where the piece starts, and ends */
    piece_segments piece;
    command *previous; /* or NULL */
} file_call;

/* In pieces, such a write could overwrite what a later piece has yet to fetch. */
static bool harms_own_sources(const file_command *work, const file_operands *operands)
{
    for (size_t i = 0; work->writes && i < operands->use_count; i++) {
        if (use_starts_root(operands->uses, i) &&
            source_is_harmed_by(root_source(operands->uses[i].root), work->file, work->targets, work->count))
            return true;
    }
    return false;
}

static mqy_result plan_command(file_call *call, command *self, const file_operands *operands)
{
    const file_command *work = file_command_of(self);
    if (call->previous) /* a failure or a cancellation ends the rest */
        TRY(command_depend(self, call->previous, UINT64_MAX));
    if (work->writes) {
        note_writer(work->file, call->queue);
        work->file->queued_writes++;
    }
    long_command *whole = call->series || !harms_own_sources(work, operands) ? &call->whole : NULL;
    mqy_result result = plan_and_submit(work->file->path, self, operands->uses, operands->use_count, whole);
    if (work->writes && result != MQY_OK)
        work->file->queued_writes--;
    return result;
}

static mqy_result submit(file_call *call, file_command *work, const file_operands *operands)
{
    command *self;
    TRY(command_create(call->queue, ROLE_WORK, &self));
    self->mode = RUN_ON_HOST;
    self->prepare = start_transfer;
    self->run = run_transfer;
    self->kept = object_retain(&work->object);
    mqy_result result = plan_command(call, self, operands);
    for (size_t i = 0; result == MQY_OK && i < operands->pointer_count; i++)
        allocation_add_user(operands->pointers[i], self);
    command *dropped = result == MQY_OK ? call->previous : self;
    if (result == MQY_OK)
        call->previous = self;
    command_release(dropped);
    return result;
}

static mqy_result create_and_submit(file_call *call, const mqy_file_transfer_desc *desc)
{
    file_command *work = NULL;
    file_operands operands = {0};
    mqy_result result = file_command_create(call->queue, call->file, desc, &work, &operands);
    if (result == MQY_OK && work->count > 0) {
        work->series = (file_series *)object_retain((object *)call->series);
        work->cancels = call->cancels;
        work->is_first_piece = call->series && call->at.index == 0 && call->at.done == 0;
        work->is_last_piece = call->series && call->next.index == call->series->count;
        result = submit(call, work, &operands);
    }
    file_operands_free(&operands);
    object_release((object *)work);
    return result;
}

/* A write of lost bytes writes nothing, so its first piece follows the writers of them all. */
static mqy_result start_series(file_call *call)
{
    if (call->desc->direction == MQY_FILE_WRITE && !call->previous)
        TRY(long_command_submit_loss_check(&call->whole, &call->previous));
    return file_series_create(call->file, call->desc, &call->series);
}

static mqy_result submit_piece(long_command *whole, void *argument, bool *is_last)
{
    file_call *call = argument;
    if (!call->series)
        TRY(start_series(call));
    mqy_file_transfer_desc piece = *call->desc;
    piece.segments = call->series->segments;
    call->next = call->at;
    TRY(file_piece_cut(&piece, whole->sizes, &call->next, &call->piece));
    piece.segments = call->piece.items;
    piece.count = call->piece.count;
    TRY(create_and_submit(call, &piece));
    call->at = call->next;
    *is_last = call->at.index == call->series->count;
    return MQY_OK;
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

static mqy_result queue_transfer(const char *what, mqy_queue *queue, mqy_file *file,
                                 const mqy_file_transfer_desc *desc)
{
    TRY(file_check_use(file, queue->owner, desc->direction));
    if (desc->count == 0)
        return MQY_OK;
    if (!desc->segments)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: segments is NULL", what);
    if (desc->flags & MQY_TRANSFER_FROM_SOURCE)
        TRY(file_operands_check_sources(file, desc));
    file_call call = {queue, file, desc, .cancels = file->cancels};
    mqy_result result = create_and_submit(&call, desc);
    if (result == MQY_NOT_READY)
        result = long_command_submit(&call.whole, submit_piece, &call);
    command_release(call.previous);
    file_series_close(call.series);
    free(call.piece.items);
    if (result == MQY_OK && !call.series)
        report_empty_segments(desc->segments, desc->count);
    return result;
}

mqy_result mqy_file_transfer(mqy_queue *queue, mqy_file *file, const mqy_file_transfer_desc *desc)
{
    REQUIRE_QUEUE(queue);
    REQUIRE(file);
    REQUIRE(desc);
    mqy_file_transfer_desc ours;
    TRY(STRUCT_READ(mqy_file_transfer_desc, &ours, desc));
    uint32_t allowed = ours.direction == MQY_FILE_READ ? MQY_TRANSFER_FROM_SOURCE : 0;
    if ((ours.direction != MQY_FILE_READ && ours.direction != MQY_FILE_WRITE) || (ours.flags & ~allowed))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the direction is 0x%x and the flags are 0x%x; give MQY_FILE_READ or MQY_FILE_WRITE, "
                    "and no flag but MQY_TRANSFER_FROM_SOURCE, for a read",
                    file->path, ours.direction, ours.flags);
    mqy_queue_retain(queue); /* the progress function may release it, as soon as the command is submitted */
    mqy_result result = queue_transfer(__func__, queue, file, &ours);
    mqy_queue_release(queue);
    return result;
}

mqy_result mqy_file_read(mqy_queue *queue, mqy_file *file, const mqy_segment *segments, size_t count)
{
    REQUIRE_QUEUE(queue);
    REQUIRE(file);
    mqy_file_transfer_desc desc = {.segments = segments, .count = count, .direction = MQY_FILE_READ};
    return queue_transfer(__func__, queue, file, &desc);
}

mqy_result mqy_file_write(mqy_queue *queue, mqy_file *file, const mqy_segment *segments, size_t count)
{
    REQUIRE_QUEUE(queue);
    REQUIRE(file);
    mqy_file_transfer_desc desc = {.segments = segments, .count = count, .direction = MQY_FILE_WRITE};
    return queue_transfer(__func__, queue, file, &desc);
}

/* ---- Syncing ---- */

static void start_sync(command *self)
{
    ((mqy_file *)self->kept)->queued_syncs--;
}

static mqy_result run_sync(command *self)
{
    return file_sync_now((mqy_file *)self->kept);
}

mqy_result mqy_file_sync(mqy_queue *queue, mqy_file *file)
{
    REQUIRE_QUEUE(queue);
    REQUIRE(file);
    TRY(file_check_use(file, queue->owner, 0));
    command *self;
    TRY(command_create(queue, ROLE_WORK, &self));
    self->mode = RUN_ON_HOST;
    self->prepare = start_sync;
    self->run = run_sync;
    self->kept = object_retain(&file->object);
    note_writer(file, queue);
    file->queued_syncs++;
    mqy_result result = queue_submit(self);
    if (result != MQY_OK)
        file->queued_syncs--;
    command_release(self);
    return result;
}
