#include "busy.h"
#include "cuda/driver.h"

#define CUDA(function, ...) check(#function, cuda.function(__VA_ARGS__))

enum {
    BLOCK_SIZE = 256
};

/* The trap is never reached, but the compiler cannot know. */
static const char source[] = ".version 6.0\n"
                             ".target sm_50\n"
                             ".address_size 64\n"
                             ".visible .entry busy(.param .u32 rounds)\n"
                             "{\n"
                             "    .reg .pred %more;\n"
                             "    .reg .u32 %left;\n"
                             "    .reg .f32 %x;\n"
                             "    ld.param.u32 %left, [rounds];\n"
                             "    cvt.rn.f32.u32 %x, %left;\n"
                             "again:\n"
                             "    fma.rn.f32 %x, %x, 0f3F7FF000, 0f3F800000;\n"
                             "    sub.u32 %left, %left, 1;\n"
                             "    setp.ne.u32 %more, %left, 0;\n"
                             "    @%more bra again;\n"
                             "    setp.lt.f32 %more, %x, 0f00000000;\n"
                             "    @%more trap;\n"
                             "    ret;\n"
                             "}\n";

static cuda_driver cuda;
static CUmodule module;
static CUfunction kernel;
static unsigned blocks;

static mqy_result check(const char *function, CUresult result)
{
    return result == CUDA_SUCCESS ? MQY_OK
                                  : FAIL(MQY_ERROR_DRIVER, "%s: CUDA error %d", function, (int)result);
}

/* The baseline has made the device's context current. */
static mqy_result open_kernel(void *stream)
{
    (void)stream;
    const char *missing = cuda_driver_open(&cuda);
    if (missing)
        return FAIL(MQY_ERROR_NOT_FOUND, "%s", missing);
    TRY(CUDA(cuModuleLoadData, &module, source));
    TRY(CUDA(cuModuleGetFunction, &kernel, module, "busy"));
    CUdevice device;
    int processors;
    int threads;
    TRY(CUDA(cuCtxGetDevice, &device));
    TRY(CUDA(cuDeviceGetAttribute, &processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
    TRY(CUDA(cuDeviceGetAttribute, &threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, device));
    blocks = (unsigned)(processors * (threads / BLOCK_SIZE));
    return MQY_OK;
}

static void close_kernel(void)
{
    if (module)
        cuda.cuModuleUnload(module);
    module = NULL;
}

static mqy_result launch(void *stream, uint32_t rounds)
{
    return CUDA(cuLaunchKernel, kernel, blocks, 1, 1, BLOCK_SIZE, 1, 1, 0, stream, (void *[]){&rounds}, NULL);
}

const busy_kernel busy_cuda = {"cuda", open_kernel, close_kernel, launch};
