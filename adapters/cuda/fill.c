/* Fills. The copy engine is the driver's memset, and the compute engine is our kernel. */
#include "device.h"
#include "kernels.h"

enum {
    VECTORS_PER_THREAD = 8
};

static mqy_result (*default_fill)(mqy_port *port, void *stream, const mqy_fill_segment *segment);

static mqy_result set_by_driver(CUstream stream, const mqy_fill_segment *segment)
{
    CUdeviceptr to = cuda_pointer(segment->to);
    uint32_t value = 0;
    memcpy(&value, segment->pattern, segment->pattern_size);
    if (segment->pattern_size == 1)
        return CUDA(cuMemsetD8Async, to, (unsigned char)value, segment->size, stream);
    if (segment->pattern_size == 2)
        return CUDA(cuMemsetD16Async, to, (unsigned short)value, segment->size / 2, stream);
    return CUDA(cuMemsetD32Async, to, value, segment->size / 4, stream);
}

static mqy_result set_by_kernel(const mqy_port *port, CUstream stream, const mqy_fill_segment *segment)
{
    fill_job job = {cuda_pointer(segment->to), segment->size, (uint32_t)segment->pattern_size, {0}};
    memcpy(job.pattern, segment->pattern, segment->pattern_size);
    /* A block's bytes are a multiple of any power of two that is in the pattern's size. */
    uint64_t odd_part = segment->pattern_size >> __builtin_ctzll(segment->pattern_size);
    uint64_t blocks = divide_up(segment->size, BLOCK_THREADS * VECTOR_SIZE * VECTORS_PER_THREAD);
    return cuda_launch(port, KERNEL_FILL, round_up(blocks, odd_part), stream, (void *[]){&job});
}

static mqy_result fill(mqy_port *port, void *stream, const mqy_fill_segment *segment)
{
    uint64_t size = segment->pattern_size;
    if (segment->engine.kind == MQY_ENGINE_COMPUTE && size <= LONGEST_KERNEL_PATTERN &&
        cuda_has_kernels(port))
        return IN_CONTEXT(port, set_by_kernel(port, stream, segment));
    if ((size == 1 || size == 2 || size == 4) && cuda_pointer(segment->to) % size == 0)
        return IN_CONTEXT(port, set_by_driver(stream, segment));
    return default_fill(port, stream, segment);
}

void cuda_attach_fill(mqy_adapter_table *table)
{
    default_fill = table->fill;
    table->fill = fill;
}
