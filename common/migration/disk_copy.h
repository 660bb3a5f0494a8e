/* How far a root's file in the cache folder can be trusted. Bytes that are still good in memory are not
 * dropped on the word of a file that has failed, or may yet. All of it needs the root's lock. */
#ifndef MEMQUAY_MIGRATION_DISK_COPY_H
#define MEMQUAY_MIGRATION_DISK_COPY_H

#include "migration/root.h"

/* Whether the disk is known to have what has been written to it. If not, a save or a flush will tell. */
bool disk_copy_is_sure(const root_buffer *root);
/* For a root that has a file. It comes without a reference, or is NULL. */
command *disk_copy_pending_save(const root_buffer *root);

/* These make bytes that are good in memory stop counting as valid on disk, so that they are written again. */
/* Those that the file knows to be gone, if any. */
mqy_result disk_copy_distrust_known(root_buffer *root);
/* All of them, if a write or a save has failed in a way that may have cost more than it has shown. */
mqy_result disk_copy_distrust_after(root_buffer *root, const failure *cause);

#endif
