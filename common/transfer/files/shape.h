/* Checking the shape of a segment that the caller has described. */
#ifndef MEMQUAY_TRANSFER_FILES_SHAPE_H
#define MEMQUAY_TRANSFER_FILES_SHAPE_H

#include "base/support.h"

#include <memquay/adapter.h>

/* Checks its types, its rows and its range in the file, and gives it without a place in memory. The result is
 * strided only if there are bytes between its rows. */
mqy_result file_segment_check(const mqy_segment *segment, bool writes, mqy_file_segment *checked);

#endif
