/* A range of the user's file, as a store of its converted bytes. */
#ifndef MEMQUAY_TRANSFER_FILES_RANGE_H
#define MEMQUAY_TRANSFER_FILES_RANGE_H

#include "transfer/files/file.h"
#include "transfer/move.h"

/* size is that of the converted bytes. It checks the range against the file. Reads fail once the bytes have
 * changed. */
mqy_result file_range_create(const mqy_source *source, uint64_t size, store **created);
/* A buffer that is written back to its source changes only bytes that it will never read there again. If the
 * segment is such a write, from that offset of the buffer, this is the range's watch; else zeros.
 * range may be NULL. */
watch_id file_range_spared_by(const store *range, uint64_t offset, const mqy_file_segment *written);
/* If the move has pieces, and takes whole elements from such a range to a device's buffer, its file; else
 * NULL. */
const watched_file *file_range_file(const move *work);
/* For such a move: a segment for each piece. */
void file_range_segments(const move *work, mqy_file_segment *segments);

#endif
