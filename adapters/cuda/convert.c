/* Conversion by our kernel. */
#include "device.h"
#include "kernels.h"
#include "transfer/convert_kernel.h"

/* Machine code for each architecture, and PTX for later ones. The build names the file. */
__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        "kernel_image:\n"
        ".incbin \"" KERNEL_IMAGE "\"\n"
        ".popsection");
extern const unsigned char kernel_image[] __attribute__((visibility("hidden")));

static mqy_result load_kernel(cuda_device *device)
{
    if (!device->module)
        TRY(CUDA(cuModuleLoadData, &device->module, kernel_image));
    return device->convert_kernel
               ? MQY_OK
               : CUDA(cuModuleGetFunction, &device->convert_kernel, device->module, "convert");
}

static mqy_result launch_each(cuda_device *device, const mqy_slot *slot, const mqy_convert_segment *segments,
                              size_t count)
{
    pthread_mutex_lock(&device->module_lock);
    mqy_result loaded = load_kernel(device);
    pthread_mutex_unlock(&device->module_lock);
    TRY(loaded);
    for (const mqy_convert_segment *segment = segments; segment < segments + count; segment++) {
        CUdeviceptr to = cuda_pointer(segment->to);
        CUdeviceptr from = cuda_pointer((mqy_location){slot->pin, slot->pin_offset + segment->slot_offset});
        uint64_t size = segment->size;
        int conversion = CONVERSION_KEY(segment->from_type, segment->to_type);
        void *arguments[] = {&to, &from, &size, &conversion};
        unsigned blocks = (unsigned)divide_up(size, CONVERT_TILE_SIZE);
        TRY(CUDA(cuLaunchKernel, device->convert_kernel, blocks, 1, 1, CONVERT_THREADS, 1, 1, 0, slot->stream,
                 arguments, NULL));
    }
    return MQY_OK;
}

static mqy_result convert(mqy_port *port, const mqy_slot *slot, const mqy_convert_segment *segments,
                          size_t count)
{
    return IN_CONTEXT(port, launch_each(port->state, slot, segments, count));
}

void cuda_attach_conversion(mqy_adapter_table *table)
{
    table->convert = convert;
}
