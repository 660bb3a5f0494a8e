/* A range of the user's file, as a store of its converted bytes. */
#ifndef MEMQUAY_TRANSFER_FILES_RANGE_H
#define MEMQUAY_TRANSFER_FILES_RANGE_H

#include "transfer/files/file.h"
#include "transfer/move.h"

/* size is that of the converted bytes. It checks the range against the file. */
mqy_result file_range_create(const mqy_source *source, uint64_t size, store **created);
/* If the move has pieces, and takes whole elements from such a range to a device's buffer, its file; else
 * NULL. */
mqy_file *file_range_file(const move *work);
/* For such a move: a segment for each piece. */
void file_range_segments(const move *work, mqy_file_segment *segments);

#endif
