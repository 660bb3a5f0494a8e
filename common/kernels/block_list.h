/* Reading the list that the copy_blocks slot gets. */
#ifndef MEMQUAY_KERNELS_BLOCK_LIST_H
#define MEMQUAY_KERNELS_BLOCK_LIST_H

#include "base/support.h"

#include <memquay/adapter.h>

static inline uint64_t listed_block_start(const mqy_listed_block *blocks, size_t index)
{
    return index > 0 ? blocks[index - 1].packed_end : 0;
}

static inline uint64_t listed_block_size(const mqy_listed_block *blocks, size_t index)
{
    return blocks[index].packed_end - listed_block_start(blocks, index);
}

static inline uint64_t blocks_size(const mqy_block_copy *copy)
{
    return copy->blocks[copy->count - 1].packed_end;
}

static inline bool blocks_cross_link(const mqy_block_copy *copy)
{
    return (copy->flags & (MQY_BLOCKS_TO_HOST | MQY_BLOCKS_FROM_HOST)) != 0;
}

/* Whether an adapter that has a kernel for lists is to use it. */
static inline bool blocks_suit_kernel(const mqy_block_copy *copy)
{
    return (copy->flags & MQY_BLOCKS_PINNED) && copy->engine.kind == MQY_ENGINE_COMPUTE;
}

/* For the host, and for a driver whose memory handles are addresses. */
static inline void *location_address(mqy_location at)
{
    return (void *)((uintptr_t)at.memory + at.offset);
}

#endif
