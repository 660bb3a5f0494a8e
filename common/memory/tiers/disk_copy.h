/* How far a root's file in the cache folder can be trusted. Bytes that are still good in memory are not
 * dropped on the word of a file that has failed, or may yet. All of it needs the root's lock. */
#ifndef MEMQUAY_MEMORY_TIERS_DISK_COPY_H
#define MEMQUAY_MEMORY_TIERS_DISK_COPY_H

#include "cache/cache_file.h"
#include "memory/buffer.h"

/* Or NULL. */
static inline cache_file *disk_copy_file(const root_buffer *root)
{
    return (cache_file *)root->replicas[PLACE_DISK].store;
}

/* Whether the disk is known to have what has been written to it. If not, a save or a flush will tell. */
bool disk_copy_is_sure(const root_buffer *root);
/* These two are for a root that has a file. The save comes without a reference, or is NULL. */
command *disk_copy_pending_save(const root_buffer *root);
mqy_result disk_copy_start_flush(const root_buffer *root, mqy_queue *queue, command **flush);

/* These make bytes that are good in memory stop counting as valid on disk, so that they are written again. */
/* Those that the file knows to be gone, if any. */
mqy_result disk_copy_distrust_known(root_buffer *root);
/* All of them, if a write or a save has failed in a way that may have cost more than it has shown. */
mqy_result disk_copy_distrust_after(root_buffer *root, const failure *cause);

#endif
