/* Loading and launching our kernels. */
#include "device.h"
#include "kernels.h"

/* Machine code for each architecture, and PTX for any other. The build names the files. */
EMBED_FILE(kernel_image, KERNEL_IMAGE);
/* For a driver that is older than the toolkit, and so can read neither of those. */
EMBED_FILE(kernel_text, KERNEL_TEXT);

static CUresult load(cuda_device *device, const void *image)
{
    static const char *const names[KERNEL_COUNT] = {"convert",   "scatter",   "fill",
                                                    "copy_rect", "copy_rows", "copy_list"};
    CUmodule module;
    CUresult result = cuda.cuModuleLoadData(&module, image);
    if (result != CUDA_SUCCESS)
        return result;
    for (size_t i = 0; i < KERNEL_COUNT && result == CUDA_SUCCESS; i++)
        result = cuda.cuModuleGetFunction(&device->kernels[i], module, names[i]);
    if (result == CUDA_SUCCESS)
        device->module = module;
    else
        cuda.cuModuleUnload(module);
    return result;
}

/* Loading can wait for all of the device's work, so it is not left to a command, which must not block. */
void cuda_load_kernels(cuda_device *device)
{
    CUresult result = load(device, kernel_image);
    if (result != CUDA_SUCCESS)
        result = load(device, kernel_text);
    if (result != CUDA_SUCCESS)
        services->log(
            MQY_LOG_WARNING,
            "Memquay's kernels cannot be loaded, so conversions, fills and rects go slower: CUDA error %d",
            (int)result);
}

mqy_result cuda_launch(const mqy_port *port, kernel_name kernel, uint64_t blocks, void *stream,
                       void **arguments)
{
    const cuda_device *device = port->state;
    return CUDA(cuLaunchKernel, device->kernels[kernel], (unsigned)blocks, 1, 1, BLOCK_THREADS, 1, 1, 0,
                stream, arguments, NULL);
}
