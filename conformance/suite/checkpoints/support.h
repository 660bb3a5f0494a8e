/* What the tests of the checkpoint library share. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_CHECKPOINTS_SUPPORT_H
#define MEMQUAY_CONFORMANCE_SUITE_CHECKPOINTS_SUPPORT_H

#include "suite/support/fixture.h"

/* Returns its path. */
const char *put_safetensors(const char *name, const char *header, const void *data, uint64_t size);
/* Writes a file of one tensor, "t", and opens it in the.context. The shape is JSON. The caller releases it.
 */
mqy_checkpoint *open_one_tensor(const char *type, const char *shape, const void *data, uint64_t size);
uint64_t checkpoint_bytes_read(const mqy_checkpoint *checkpoint);

/* Parts of the topic "checkpoints". */
int run_checkpoint_limits(void);
int run_checkpoint_overwriting(void);
int run_checkpoint_slices(void);
int run_dlpack(void);

#endif
