/* libmemquay-checkpoint: lends loaded tensors to frameworks, by DLPack and with no copy. */
#ifndef MEMQUAY_DLPACK_H
#define MEMQUAY_DLPACK_H

#include <memquay/checkpoint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensor; /* of <dlpack/dlpack.h> */

/* Acquires all of the buffer on the queue, and makes a tensor that holds this view until its deleter is
 * called. That may be on any thread, after every handle has been released, or at exit.
 *
 * info is from mqy_checkpoint_loaded_tensor, or for a plain load from mqy_checkpoint_tensor; only
 * its type_name, shape and rank are used, and they are copied.
 *
 * The consumer may write only if access has MQY_ACCESS_WRITE, which the tensor cannot tell it. DISCARD is
 * invalid. As with any view, conflicting commands get MQY_ERROR_BUSY meanwhile.
 *
 * The tensor is ready for work on the queue's native stream, and the deleter ends the view behind that work.
 * For the host or another stream, finish the queue before the first use, and let the last use complete
 * before the deleter is called.
 *
 * A device that DLPack cannot name gives MQY_ERROR_UNSUPPORTED. */
MQY_API mqy_result mqy_dlpack_export(mqy_queue *queue, mqy_buffer *buffer, const mqy_tensor_info *info,
                                     mqy_access access, struct DLManagedTensor **exported);

#ifdef __cplusplus
}
#endif

#endif
