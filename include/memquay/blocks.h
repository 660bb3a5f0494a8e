/* Lists of blocks, as a KV cache moves them. A list is one command, and exactly its bytes are tracked. */
#ifndef MEMQUAY_BLOCKS_H
#define MEMQUAY_BLOCKS_H

#include <memquay/pointer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Offsets from the destination and the source, and a size: in bytes, of any alignment. This struct never
 * grows. */
typedef struct mqy_block {
    uint64_t to, from, size;
} mqy_block;

/* Blocks come in any order, and the list is copied at the call. Empty blocks are ignored, whatever their
 * offsets. Sources may overlap. Destinations that overlap each other or a source are
 * MQY_ERROR_INVALID_ARGUMENT, and a block that leaves its buffer is MQY_ERROR_OUT_OF_RANGE. Nothing is then
 * written. The bytes between the blocks are neither read nor changed. Otherwise each call is as the one
 * without "_blocks". */

/* From host memory, pinned or pageable. */
MQY_API mqy_result mqy_buffer_write_blocks(mqy_queue *queue, mqy_buffer *to, const void *from,
                                           const mqy_block *blocks, size_t count);
/* To host memory, pinned or pageable. */
MQY_API mqy_result mqy_buffer_read_blocks(mqy_queue *queue, mqy_buffer *from, void *to,
                                          const mqy_block *blocks, size_t count);
/* Between buffers, or within one. */
MQY_API mqy_result mqy_buffer_copy_blocks(mqy_queue *queue, mqy_buffer *to, mqy_buffer *from,
                                          const mqy_block *blocks, size_t count);
/* Between pointers of any kind. Blocks that leave the known allocation in which their side's lowest one lies
 * are MQY_ERROR_OUT_OF_RANGE. */
MQY_API mqy_result mqy_pointer_copy_blocks(mqy_queue *queue, void *to, const void *from,
                                           const mqy_block *blocks, size_t count);

#ifdef __cplusplus
}
#endif

#endif
