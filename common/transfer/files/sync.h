/* Finding out whether what was written has arrived. */
#ifndef MEMQUAY_TRANSFER_FILES_SYNC_H
#define MEMQUAY_TRANSFER_FILES_SYNC_H

#include "transfer/files/file.h"

/* Fails as closing the file would: network and FUSE file systems send their writes only then. */
mqy_result file_flush(mqy_file *file);
mqy_result file_sync_now(mqy_file *file);
/* Linux reports lost pages only once, so a failure makes all later syncs fail too. Returns result. */
mqy_result file_note_loss(mqy_file *file, mqy_result result);

#endif
