#include "support.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

cuda_driver cuda;
CUdevice ordinal;

static atomic_bool streams_may_go_on;

void open_driver(void)
{
    mqy_device_info info = {.struct_size = sizeof info};
    assert_null(cuda_driver_open(&cuda));
    OK(mqy_device_describe(the.device, &info));
    CUDA(cuDeviceGet, &ordinal, (int)info.index);
}

CUcontext enter_primary_context(void)
{
    CUcontext primary;
    open_driver();
    CUDA(cuDevicePrimaryCtxRetain, &primary, ordinal);
    CUDA(cuCtxPushCurrent, primary);
    return primary;
}

void leave_primary_context(CUcontext primary)
{
    CUcontext popped;
    CUDA(cuCtxPopCurrent, &popped);
    assert_ptr_equal(popped, primary);
    CUDA(cuDevicePrimaryCtxRelease, ordinal);
}

CUstream native_stream(mqy_queue *queue)
{
    void *stream;
    OK(mqy_queue_native(queue, &stream));
    return stream;
}

bool is_standin(void)
{
    void (*own_function)(void) = NULL;
    symbol_table_load(CUDA_DRIVER_FILE, (const char *[]){"cuda_standin_fail", NULL}, &own_function);
    return own_function != NULL;
}

FILE *follow_record(void)
{
    const char *path = getenv("MEMQUAY_DRIVER_RECORD");
    FILE *lines = path && is_standin() ? fopen(path, "re") : NULL;
    if (lines)
        fseek(lines, 0, SEEK_END);
    return lines;
}

/* By their versioned names, since cuda.h has changed what the plain ones mean. */
static void find_function(const char *name, void *function)
{
    void *symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), name);
    assert_non_null(symbol);
    memcpy(function, &symbol, sizeof symbol);
}

CUcontext create_own_context(void)
{
    CUresult (*create)(CUcontext *, unsigned, CUdevice);
    CUcontext context;
    open_driver();
    find_function("cuCtxCreate_v2", &create);
    assert_int_equal(create(&context, 0, ordinal), CUDA_SUCCESS);
    CUDA(cuCtxPopCurrent, &context);
    return context;
}

void destroy_own_context(CUcontext context)
{
    CUresult (*destroy)(CUcontext);
    find_function("cuCtxDestroy_v2", &destroy);
    assert_int_equal(destroy(context), CUDA_SUCCESS);
}

/* It gives up in the end, so that a call that wrongly waits fails its test, and does not hang. */
static void CUDA_CB wait_to_go_on(void *unused)
{
    (void)unused;
    for (int tries = 0; !streams_may_go_on && tries < 20000; tries++)
        usleep(200);
}

void hold_stream(CUstream stream)
{
    streams_may_go_on = false;
    CUDA(cuLaunchHostFunc, stream, wait_to_go_on, NULL);
}

void let_streams_go(void)
{
    streams_may_go_on = true;
}
