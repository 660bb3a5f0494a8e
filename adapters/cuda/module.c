/* Loading and launching our kernels. */
#include "device.h"
#include "kernels.h"

/* Machine code for each architecture, and PTX for later ones. The build names the file. */
EMBED_FILE(kernel_image, KERNEL_IMAGE);

/* Loading can wait for all of the device's work, so it is not left to a command, which must not block. */
void cuda_load_kernels(cuda_device *device)
{
    static const char *const names[KERNEL_COUNT] = {"convert", "scatter", "fill", "copy_rect", "copy_rows"};
    CUresult result = cuda.cuModuleLoadData(&device->module, kernel_image);
    for (size_t i = 0; i < KERNEL_COUNT && result == CUDA_SUCCESS; i++)
        result = cuda.cuModuleGetFunction(&device->kernels[i], device->module, names[i]);
    device->module_result = result;
}

mqy_result cuda_launch(const mqy_port *port, kernel_name kernel, uint64_t blocks, void *stream,
                       void **arguments)
{
    const cuda_device *device = port->state;
    TRY(cuda_result("loading Memquay's kernels", device->module_result));
    return CUDA(cuLaunchKernel, device->kernels[kernel], (unsigned)blocks, 1, 1, BLOCK_THREADS, 1, 1, 0,
                stream, arguments, NULL);
}
