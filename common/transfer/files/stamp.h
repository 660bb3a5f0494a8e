/* What shows that a file has been written: its size and modification time. Its change time would also show a
 * rename, a link or a chmod, which leave the bytes alone. */
#ifndef MEMQUAY_TRANSFER_FILES_STAMP_H
#define MEMQUAY_TRANSFER_FILES_STAMP_H

#include "base/support.h"

#include <time.h>

typedef struct file_stamp {
    uint64_t size;
    struct timespec modified;
} file_stamp;

mqy_result file_stamp_take(int descriptor, const char *path, file_stamp *stamp);
bool file_stamps_equal(const file_stamp *a, const file_stamp *b);
/* For a file that we have just written. If a later write could get the same time, this gives the file the
 * exact time instead, which the file system may refuse or round. Returns whether it has. */
bool file_stamp_sharpen(int descriptor, const file_stamp *stamp);
/* Whether a write now could get the same time. */
bool file_stamp_is_current(const file_stamp *stamp);
/* Writes in one tick of the file system's clock get the same time. This returns once the stamp's tick is
 * over, or has lasted longest_ns. */
void file_stamp_outwait(const file_stamp *stamp, uint64_t longest_ns);

#endif
