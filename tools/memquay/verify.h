/* Comparing what is on the device with the file, read and converted anew on the host. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_VERIFY_H
#define MEMQUAY_TOOLS_MEMQUAY_VERIFY_H

#include "loaded.h"

/* The segment's destination starts its buffer. */
mqy_result verify_segment(mqy_queue *queue, const char *path, const mqy_segment *segment);
mqy_result verify_checkpoint(const loaded_checkpoint *loaded);

#endif
