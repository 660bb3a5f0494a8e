#include "cache/flushing.h"

#include "base/regular_file.h"

/* For less, the wait for the disk would take many times as long as the write. */
#define LEAST_FLUSHED MIB

bool flushing_is_done(const cache_file *file)
{
    uint64_t flushed = file->flushed_bytes;
    uint64_t least = file->has_had_trouble ? 1 : LEAST_FLUSHED;
    return file->key || (!cache_file_is_in_doubt(file) && file->written_bytes - flushed < least);
}

/* A spill file need not survive a power cut, which spares it the journal and the disk's own cache. */
static bool write_back(int descriptor, bool is_durable)
{
    unsigned flags = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    if (is_durable)
        return regular_file_sync(descriptor);
    return sync_file_range(descriptor, 0, 0, flags) == 0 ||
           ((errno_means_unsupported() || errno == EPERM) && regular_file_sync(descriptor));
}

/* After a failure, the kernel may have dropped pages, or count some as clean that never reached the disk. So
 * a file that is in doubt is checked, and written again. */
static mqy_result check_and_write_back(cache_file *file, const file_use *use, const description *stored)
{
    bool is_in_doubt = cache_file_is_in_doubt(file);
    if (is_in_doubt || (stored && file->has_spilled))
        TRY(cache_file_review(file, use, is_in_doubt));
    if (stored) {
        TRY(cache_file_check_damage(file, use, 0, file->size));
        TRY(format_write(use->descriptor, use->path.text, stored));
    }
    if (write_back(use->descriptor, stored || file->has_had_trouble))
        return MQY_OK;
    cache_file_doubt(file);
    return fail_errno(use->path.text, "flush");
}

/* stored may be NULL. */
static mqy_result flush(cache_file *file, const description *stored)
{
    assert_held(&file->flush_lock);
    uint64_t written = file->written_bytes;
    uint64_t doubts = file->doubts;
    file_use use;
    TRY(cache_file_open_for_use(file, true, &use));
    TRY(cache_file_end_write(file, &use, check_and_write_back(file, &use, stored)));
    file->flushed_bytes = written;
    file->cleared_doubts = doubts;
    return MQY_OK;
}

mqy_result flushing_run(cache_file *file)
{
    latch_lock(&file->flush_lock);
    mqy_result result = flushing_is_done(file) ? MQY_OK : flush(file, NULL);
    latch_unlock(&file->flush_lock);
    return result;
}

mqy_result flushing_complete(cache_file *file, const description *stored)
{
    return flush(file, stored);
}
