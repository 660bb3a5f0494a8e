/* The route through the driver's own file I/O, such as GPUDirect Storage. */
#include "base/log.h"
#include "base/regular_file.h"
#include "base/workers.h"
#include "queue/port.h"
#include "transfer/files/routes.h"
#include "transfer/files/sync.h"

typedef struct storage_job {
    const file_job *job;
    file_part *parts;
    void *storage;
} storage_job;

/* The failure is left to the next route, which either succeeds or words it better. */
static mqy_result give_up(mqy_file *file)
{
    if (!atomic_exchange(&file->refuses_storage, true))
        log_line(MQY_LOG_INFO, "%s: goes through staging slots: %s", file->path, mqy_last_error());
    return MQY_OK;
}

static mqy_result move_part(void *argument, uint64_t index)
{
    const storage_job *self = argument;
    file_transfer *transfer = self->job->transfer;
    mqy_port *port = self->job->port;
    file_part *part = &self->parts[index];
    if (transfer->file->refuses_storage)
        return MQY_OK;
    part->has_arrived =
        (transfer->writes ? PORT_CALL(storage_write, port, self->storage, &part->segment)
                          : PORT_CALL(storage_read, port, self->storage, &part->segment)) == MQY_OK;
    return part->has_arrived ? file_transfer_advance(transfer, part->segment.file_size)
                             : give_up(transfer->file);
}

static mqy_result open_and_move(storage_job *self, int descriptor, size_t count)
{
    mqy_port *port = self->job->port;
    if (PORT_CALL(storage_open, port, descriptor, &self->storage) != MQY_OK)
        return give_up(self->job->transfer->file);
    mqy_result result = workers_run_each(move_part, self, count);
    (void)PORT_CALL(storage_close, port, self->storage);
    return result;
}

mqy_result file_route_storage(const file_job *job, file_part *parts, size_t count)
{
    mqy_file *file = job->transfer->file;
    int direct = file_direct_descriptor(file);
    /* Another transfer may be using the file, and drivers know it by its descriptor's number. */
    int own = descriptor_duplicate(direct >= 0 ? direct : file->descriptor);
    if (own < 0)
        return MQY_OK;
    mqy_result result = open_and_move(&(storage_job){job, parts, NULL}, own, count);
    if (SYSTEM_CALL(close, own) != 0 && result == MQY_OK && job->transfer->writes)
        return file_note_loss(file, fail_errno(file->path, "finish writing"));
    return result;
}
