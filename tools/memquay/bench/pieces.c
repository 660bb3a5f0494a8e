#include "pieces.h"

#include "output.h"

mqy_result pieces_spoil(const bench *self, bool raw, const pieces *work)
{
    uint64_t total = work->count * work->size;
    memset(self->pageable, 0x5a, min_u64(total, self->copy_size));
    for (uint64_t done = 0; done < total; done += self->copy_size)
        TRY(bench_put(self, raw, done, min_u64(total - done, self->copy_size), self->pageable));
    return MQY_OK;
}

mqy_result pieces_compare(const bench *self, bool raw, const pieces *work)
{
    uint64_t total = work->count * work->size;
    for (uint64_t done = 0; done < total; done += self->copy_size) {
        uint64_t part = min_u64(total - done, self->copy_size);
        TRY(bench_get(self, raw, done, part, self->pageable));
        for (uint64_t at = 0, left = 0; at < part; at += left) {
            uint64_t offset = pieces_locate(work, done + at, &left);
            TRY(bench_compare(self, self->pageable + at, offset, min_u64(left, part - at)));
        }
    }
    return MQY_OK;
}

mqy_result pieces_read(const bench *self, mqy_file *file, const pieces *work, bool check, double *seconds)
{
    if (check)
        TRY(pieces_spoil(self, false, work));
    double start = seconds_now();
    TRY(mqy_file_read(self->device.queue, file, work->segments, work->segment_count));
    TRY(mqy_queue_finish(self->device.queue));
    *seconds = seconds_now() - start;
    TRY(bench_note_route(self, file));
    return check ? pieces_compare(self, false, work) : MQY_OK;
}
