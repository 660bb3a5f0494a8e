#include "objects/commands/image_load.h"

#include "coherence/footprint.h"
#include "kernels/general_copy.h"
#include "migration/transfers.h"
#include "transfer/files/stamp.h"
#include "transfer/host_move.h"

static mqy_result read_packed(const move *work, char *to)
{
    move whole = {host_end(to), work->from, .extent = work->extent};
    whole.to.pitches = packed_pitches(work->extent);
    return host_move_part(&whole);
}

/* before and after each have room for the pixels. */
static mqy_result load_between_looks(command *self, const mqy_file *file, char *before, char *after)
{
    const move *work = transfer_move(self);
    TRY(read_packed(work, before));
    TRY(transfer_run(self));
    TRY(read_packed(work, after));
    if (memcmp(before, after, move_size(work)) != 0)
        return FAIL(MQY_ERROR_IO,
                    "%s: has changed while it was being read. Read it again once its writer has finished",
                    file->path);
    return MQY_OK;
}

/* For a file that was written during the load, perhaps elsewhere. */
static mqy_result load_again(command *self, const mqy_file *file)
{
    uint64_t size = move_size(transfer_move(self));
    char *looks = malloc(2 * size);
    if (!looks)
        return FAIL_NO_MEMORY("a second look at a file");
    mqy_result result = load_between_looks(self, file, looks, looks + size);
    free(looks);
    return result;
}

static mqy_result load_held(command *self, mqy_file *file)
{
    const move *work = transfer_move(self);
    uint64_t end = footprint_of_rect(work->from.at.offset, work->extent, work->from.pitches).end;
    file_stamp before;
    file_stamp after;
    TRY(file_stamp_take(file->descriptor, file->path, &before));
    if (before.size < end)
        return FAIL(MQY_ERROR_END_OF_FILE,
                    "%s: the pixels end at byte %" PRIu64 ", but the file has %" PRIu64, file->path, end,
                    before.size);
    TRY(transfer_run(self));
    TRY(file_stamp_take(file->descriptor, file->path, &after));
    if (!file_stamps_equal(&before, &after))
        TRY(load_again(self, file));
    file->route = file_route_name(MQY_FILE_ROUTE_BUFFERED, self->queue->port);
    return MQY_OK;
}

mqy_result image_load_run(command *self)
{
    mqy_file *file = (mqy_file *)self->kept;
    TRY(file_hold(file));
    mqy_result result = load_held(self, file);
    file_let_go(file);
    return result;
}
