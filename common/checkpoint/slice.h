/* What a load makes of one tensor: its slice, its type, and the segment that reads it. */
#ifndef MEMQUAY_CHECKPOINT_SLICE_H
#define MEMQUAY_CHECKPOINT_SLICE_H

#include "checkpoint/model.h"

/* Copies the caller's descriptor, which may be NULL, and checks all but its list of tensors. */
mqy_result slice_read_desc(const char *what, const mqy_checkpoint *checkpoint,
                           const mqy_checkpoint_load_desc *theirs, mqy_checkpoint_load_desc *desc);

/* Fills in all of the segment but its buffer. It is strided only where the slice is not contiguous. */
mqy_result slice_segment(const mqy_checkpoint *checkpoint, size_t index, const mqy_checkpoint_load_desc *desc,
                         mqy_segment *segment);

#endif
