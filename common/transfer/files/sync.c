#include "transfer/files/sync.h"

#include "base/regular_file.h"

/* The system flushes at the close of any copy of a descriptor. A sync tells as much, and keeps locks. */
static bool flush_descriptor(int descriptor)
{
    int copy = descriptor_may_have_locks(descriptor) ? -1 : descriptor_duplicate(descriptor);
    if (copy >= 0 && SYSTEM_CALL(close, copy) == 0)
        return true;
    return (copy < 0 || errno == EINTR) && regular_file_sync(descriptor);
}

static mqy_result flush_descriptors(mqy_file *file)
{
    latch_lock(&file->descriptors.lock);
    int direct = file->descriptors.direct;
    latch_unlock(&file->descriptors.lock);
    if (!flush_descriptor(file->descriptor) || (direct >= 0 && !flush_descriptor(direct)))
        return fail_errno(file->path, "finish writing");
    return MQY_OK;
}

mqy_result file_note_loss(mqy_file *file, mqy_result result)
{
    failure_keep_first(&file->lost_write, result);
    return result;
}

static mqy_result flush_held(mqy_file *file)
{
    own_write no_bytes = {0}; /* the file may get a new stamp from its server */
    TRY(own_write_begin(&no_bytes, file));
    file->needs_flush = false;
    mqy_result result = file_note_loss(file, flush_descriptors(file));
    own_write_end(&no_bytes, file);
    return result;
}

mqy_result file_flush(mqy_file *file)
{
    TRY(file_hold(file));
    mqy_result result = flush_held(file);
    file_let_go(file);
    return result;
}

static mqy_result sync_locked(mqy_file *file)
{
    assert_held(&file->sync_lock);
    TRY(failure_raise(file->lost_write));
    if (file->needs_flush)
        TRY(flush_held(file));
    if (!regular_file_sync(file->descriptor))
        return file_note_loss(file, fail_errno(file->path, "sync"));
    if (file->unsynced_folder && !regular_file_sync_name(file->descriptor, file->unsynced_folder))
        return file_note_loss(file, fail_errno(file->path, "sync its folder"));
    free(file->unsynced_folder);
    file->unsynced_folder = NULL;
    return failure_raise(file->lost_write); /* another queue's flush may have been told instead */
}

mqy_result file_sync_now(mqy_file *file)
{
    TRY(file_hold(file));
    latch_lock(&file->sync_lock);
    mqy_result result = sync_locked(file);
    latch_unlock(&file->sync_lock);
    file_let_go(file);
    return result;
}
