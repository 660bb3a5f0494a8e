/* libmemquay-checkpoint: lends loaded tensors to frameworks, by DLPack and with no copy. */
#ifndef MEMQUAY_DLPACK_H
#define MEMQUAY_DLPACK_H

#include <memquay/checkpoint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Of <dlpack/dlpack.h>. */
struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* Acquires all of the buffer on the queue, and makes a tensor of DLPack 1 that holds this view until its
 * deleter is called. That may be on any thread, after every handle has been released, under a graph capture,
 * or at exit.
 *
 * info is from mqy_checkpoint_loaded_tensor, or for a plain load from mqy_checkpoint_tensor; only
 * its type_name, shape and rank are used, and they are copied.
 *
 * access is MQY_ACCESS_READ, MQY_ACCESS_WRITE or both. Without MQY_ACCESS_WRITE the tensor has the read-only
 * flag. For a consumer that ignores the flag, as PyTorch does, add MQY_ACCESS_MAY_WRITE. As with any view,
 * conflicting commands get MQY_ERROR_BUSY meanwhile.
 *
 * A kDLCPU tensor is complete when the call returns, and so is any with MQY_ACCESS_BLOCKING. Others are ready
 * for work on the queue's native stream. The deleter ends the view behind the work on that stream, so a use
 * on another stream has to complete before it.
 *
 * A device that DLPack cannot name gives MQY_ERROR_UNSUPPORTED. */
MQY_API mqy_result mqy_dlpack_export_versioned(mqy_queue *queue, mqy_buffer *buffer,
                                               const mqy_tensor_info *info, mqy_access access,
                                               struct DLManagedTensorVersioned **exported);

/* The same with the older struct. That cannot say read-only, so MQY_ACCESS_MAY_WRITE is implied. */
MQY_API mqy_result mqy_dlpack_export(mqy_queue *queue, mqy_buffer *buffer, const mqy_tensor_info *info,
                                     mqy_access access, struct DLManagedTensor **exported);

#ifdef __cplusplus
}
#endif

#endif
