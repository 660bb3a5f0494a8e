#include "raw_disk.h"

#include "base/regular_file.h"
#include "crew.h"
#include "output.h"

#include <stdatomic.h>

typedef struct disk_job {
    const disk_transfer *transfer;
    const char *path;
    int descriptor;
    _Atomic uint64_t next; /* the first offset that no thread has taken */
} disk_job;

static mqy_result move_pieces(void *argument, unsigned member)
{
    (void)member;
    disk_job *job = argument;
    const disk_transfer *transfer = job->transfer;
    for (;;) {
        uint64_t offset = atomic_fetch_add(&job->next, transfer->setting.piece_size);
        if (offset >= transfer->size)
            return MQY_OK;
        uint64_t size = min_u64(transfer->size - offset, transfer->setting.piece_size);
        char *memory = transfer->memory + offset;
        TRY(transfer->writes ? regular_file_write(job->descriptor, job->path, offset, size, memory)
                             : regular_file_read(job->descriptor, job->path, offset, size, memory));
    }
}

static mqy_result time_write(disk_job *job, double *seconds)
{
    TRY(crew_time(job->transfer->setting.threads, move_pieces, job, seconds));
    double start = seconds_now();
    if (fsync(job->descriptor) != 0)
        return fail_errno(job->path, "sync");
    *seconds += seconds_now() - start;
    return MQY_OK;
}

mqy_result raw_disk_time(const scratch *file, const disk_transfer *transfer, double *seconds)
{
    if (transfer->writes) {
        errno = posix_fallocate(file->descriptor, 0, (off_t)transfer->size);
        if (errno != 0)
            return fail_errno(file->path, "allocate");
    }
    disk_job job = {.transfer = transfer, .path = file->path};
    job.descriptor = open(file->path, O_RDWR | O_DIRECT | O_CLOEXEC);
    if (job.descriptor < 0 && errno == EINVAL)
        return FAIL(MQY_ERROR_UNSUPPORTED, "the file system refuses O_DIRECT; give a --folder on a disk");
    if (job.descriptor < 0)
        return fail_errno(file->path, "open");
    mqy_result result = transfer->writes ? time_write(&job, seconds)
                                         : crew_time(transfer->setting.threads, move_pieces, &job, seconds);
    close(job.descriptor);
    return result;
}
