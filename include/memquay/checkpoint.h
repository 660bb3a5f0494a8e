/* libmemquay-checkpoint: loads safetensors checkpoints. It follows the conventions in memquay.h. */
#ifndef MEMQUAY_CHECKPOINT_H
#define MEMQUAY_CHECKPOINT_H

#include <memquay/memquay.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct mqy_checkpoint mqy_checkpoint;

/* Opens a .safetensors file, an index file (*.json), a model folder or a pattern such as
 * "model-*-of-00002.safetensors", and checks every header against its file. The path may start with "~/".
 * With a NULL context, the checkpoint can be listed but not loaded. The caller releases it.
 * MQY_ERROR_NOT_FOUND for a missing path or shard; MQY_ERROR_FORMAT for a file that is malformed, truncated
 * or of another kind, and for a folder with several models; MQY_ERROR_IO for a file that cannot be read. Once
 * a file has been overwritten, reads of its tensors fail with MQY_ERROR_IO. */
MQY_API mqy_result mqy_checkpoint_open(mqy_context *context, const char *path, mqy_checkpoint **checkpoint);
/* Adds a reference, or drops one. Loaded buffers and pending reads outlive the checkpoint. */
MQY_API void mqy_checkpoint_retain(mqy_checkpoint *checkpoint);
MQY_API void mqy_checkpoint_release(mqy_checkpoint *checkpoint);

typedef struct mqy_checkpoint_info {
    size_t struct_size;
    size_t file_count;
    size_t tensor_count;
    size_t metadata_count;
    uint64_t size;       /* of all tensors, in the files */
    uint64_t bytes_read; /* as in mqy_file_info, over all its files */
    const char *route;   /* as in mqy_file_info */
} mqy_checkpoint_info;

/* Fills in info, whose struct_size the caller has set. */
MQY_API mqy_result mqy_checkpoint_describe(const mqy_checkpoint *checkpoint, mqy_checkpoint_info *info);

/* Its pointers last as long as the checkpoint. In names and in metadata, which are UTF-8, the bytes C0 80
 * stand for a NUL. */
typedef struct mqy_tensor_info {
    size_t struct_size;
    const char *name;
    const char *type_name; /* as in the file: "BF16", "I64" */
    const uint64_t *shape;
    size_t rank;
    const char *path; /* the file that holds it */
    uint64_t file_offset;
    uint64_t file_size;
    mqy_dtype type; /* MQY_DTYPE_BYTES for a type that is never converted */
    uint32_t element_bits;
} mqy_tensor_info;

/* Describes a tensor. Tensors are numbered from 0, in the order in which they lie in the files. Past the
 * last: MQY_ERROR_OUT_OF_RANGE. */
MQY_API mqy_result mqy_checkpoint_tensor(const mqy_checkpoint *checkpoint, size_t index,
                                         mqy_tensor_info *info);
/* A tensor's number, or MQY_ERROR_NOT_FOUND. The name may be in another Unicode normal form. */
MQY_API mqy_result mqy_checkpoint_find(const mqy_checkpoint *checkpoint, const char *name, size_t *index);
/* An entry of the files' __metadata__, or of the index's metadata. Where files disagree, the key has the
 * first one's value, and the key "KEY@FILE" each other one's. The strings last as long as the checkpoint.
 * Past the last entry: MQY_ERROR_OUT_OF_RANGE. */
MQY_API mqy_result mqy_checkpoint_metadata(const mqy_checkpoint *checkpoint, size_t index, const char **key,
                                           const char **value);

/* Reads nothing yet: each buffer has its tensor, or its slice, in the file as its source (see mqy_source). So
 * a model larger than the device streams through it. */
#define MQY_CHECKPOINT_FILE_BACKED 1u
/* The tensors are sub-buffers of one buffer with MQY_BUFFER_FIXED_ADDRESS, the model, and so share pages.
 * They lie there in the files' order, aligned to 256 bytes, with zeros between them. The files are the
 * model's source, with or without MQY_CHECKPOINT_FILE_BACKED: unchanged bytes are evicted for free, and read
 * again from there. MQY_ERROR_UNSUPPORTED where fixed addresses are. */
#define MQY_CHECKPOINT_FIXED_ADDRESSES 2u

typedef struct mqy_checkpoint_load_desc {
    size_t struct_size;
    const size_t *tensors; /* the numbers of the tensors to load; NULL: all, in order */
    size_t tensor_count;   /* of tensors; 0 when that is NULL */
    /* Tensors of the six floating types become this; MQY_DTYPE_BYTES: none do. Quantized weights and their
     * scales keep their types, which mqy_checkpoint_loaded_tensor gives. */
    mqy_dtype type;
    uint32_t flags; /* MQY_CHECKPOINT_* */
    /* With a slice_count above 1, each tensor is cut along that dimension into so many slices, and only the
     * one with slice_index is read. Where they cannot be equal, the first ones are longer by one, as with
     * numpy.array_split. A tensor that lacks the dimension is loaded whole, but if all of the checkpoint's
     * do, that is MQY_ERROR_INVALID_ARGUMENT. A scale that all slices of a quantized weight share is whole
     * too. MQY_ERROR_UNSUPPORTED is for a slice that would split a byte of F4 or F6 or a scale's block. */
    size_t slice_index, slice_count, slice_dimension;
    /* Optional, as in mqy_file_transfer_desc. Once it has cancelled, it must go on doing so, since a load is
     * several commands. */
    mqy_progress_function *progress;
    void *user;
    /* Optional, with MQY_CHECKPOINT_FIXED_ADDRESSES. It gets the model, which the caller releases. One view,
     * eviction or prefetch of that covers all the tensors. */
    mqy_buffer **model;
} mqy_checkpoint_load_desc;

/* Makes a buffer for each chosen tensor, and queues the reads. A NULL desc loads all, unconverted.
 * buffers has room for one a tensor, and the caller releases them. They may be used at once, and
 * mqy_queue_finish tells whether the reads succeeded. On failure, no buffer is returned; reads that
 * were queued before it still run, and call progress until the queue has been finished. A load that is larger
 * than the device or its limit evicts earlier tensors as it goes, so the call then waits for most of the
 * reads. */
MQY_API mqy_result mqy_checkpoint_load(mqy_queue *queue, mqy_checkpoint *checkpoint,
                                       const mqy_checkpoint_load_desc *desc, mqy_buffer **buffers);

/* Describes a tensor as a load with that desc leaves it in its buffer, or fails as that load would; it needs
 * no context. The type is the converted one. file_offset is that of the first byte that is read, and
 * file_size counts those read. For a slice, info->shape is the caller's shape, which has room for capacity
 * dimensions; else that is not used. */
MQY_API mqy_result mqy_checkpoint_loaded_tensor(const mqy_checkpoint *checkpoint, size_t index,
                                                const mqy_checkpoint_load_desc *desc, uint64_t *shape,
                                                size_t capacity, mqy_tensor_info *info);

#ifdef __cplusplus
}
#endif

#endif
