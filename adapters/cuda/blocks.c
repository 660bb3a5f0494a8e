/* Lists of blocks. One kernel reads the list from pinned memory, and moves them all. */
#include "device.h"
#include "kernels.h"
#include "kernels/block_list.h"

enum {
    SMALLEST_SHARE = BLOCK_WARPS * ROW_PIECE_SIZE,
    MOST_BLOCKS_ON_LINK = 64, /* they fill it, and leave the rest of the device to the caller's kernels */
    MOST_BLOCKS_ON_DEVICE = 1024
};

_Static_assert(sizeof(mqy_listed_block) == 3 * sizeof(uint64_t) && 3 * (LIST_BATCH + 1) <= BLOCK_THREADS,
               "a block reads a batch with one word a thread");

static mqy_adapter_table defaults;

/* The offset may have wrapped, so a host address is looked up at the first block. */
static bool find_start(mqy_location at, uint64_t first, bool is_host, uint64_t *start)
{
    CUdeviceptr found = cuda_pointer(at) + first;
    if (is_host && cuda.cuMemHostGetDevicePointer(&found, (void *)(uintptr_t)found, 0) != CUDA_SUCCESS)
        return false;
    *start = found - first;
    return true;
}

/* MQY_NOT_READY if the kernel does not reach it all. */
static mqy_result launch_list(const mqy_port *port, void *stream, const mqy_block_copy *copy)
{
    list_job job = {.count = copy->count};
    if (!find_start(copy->to, copy->blocks->to, copy->flags & MQY_BLOCKS_TO_HOST, &job.to) ||
        !find_start(copy->from, copy->blocks->from, copy->flags & MQY_BLOCKS_FROM_HOST, &job.from) ||
        !find_start((mqy_location){(void *)copy->blocks, 0}, 0, true, &job.list))
        return MQY_NOT_READY;
    uint64_t weight = blocks_size(copy) + copy->count * ROW_PIECE_SIZE;
    uint64_t most = blocks_cross_link(copy) ? MOST_BLOCKS_ON_LINK : MOST_BLOCKS_ON_DEVICE;
    job.share = max_u64(divide_up(weight, most), SMALLEST_SHARE);
    return cuda_launch(port, KERNEL_LIST, divide_up(weight, job.share), stream, (void *[]){&job});
}

static mqy_result copy_blocks(mqy_port *port, void *stream, const mqy_block_copy *copy)
{
    mqy_result result = blocks_suit_kernel(copy) && cuda_has_kernels(port)
                            ? IN_CONTEXT(port, launch_list(port, stream, copy))
                            : MQY_NOT_READY;
    return result == MQY_NOT_READY ? defaults.copy_blocks(port, stream, copy) : result;
}

void cuda_attach_blocks(mqy_adapter_table *table)
{
    if (!MQY_HAS_MEMBER(mqy_adapter_table, table, copy_blocks))
        return;
    defaults.copy_blocks = table->copy_blocks;
    table->copy_blocks = copy_blocks;
}
