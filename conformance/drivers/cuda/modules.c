/* Modules and launches. Any fat binary or PTX is taken to hold Memquay's kernels and those of its tests. */
#include "cuda/kernels.h"
#include "kernel_models.h"

#define FAT_BINARY_MAGIC UINT32_C(0xBA55ED50)

typedef struct module {
    resource base;
    CUfunction functions[KERNEL_MODEL_COUNT];
    size_t pending_launches;
} module;

typedef struct function {
    module *parent;
    const kernel_model *model;
} function;

static const handle_type function_type = {"function"};

static void clean_up_module(resource *self)
{
    const module *ended = (module *)self;
    if (ended->pending_launches > 0)
        violation("kernel-in-use", "a module is unloaded with %zu launches pending", ended->pending_launches);
    for (size_t i = 0; i < KERNEL_MODEL_COUNT; i++)
        handle_destroy(&function_type, ended->functions[i]);
}

static const resource_type module_type = {{"module"}, .clean_up = clean_up_module};

static CUresult check_image(const char *image)
{
    if (memcmp(image, &(uint32_t){FAT_BINARY_MAGIC}, sizeof(uint32_t)) == 0)
        return the_profile.is_old ? CUDA_ERROR_INVALID_IMAGE : CUDA_SUCCESS;
    if (strncmp(image, "//", 2) != 0 || !strstr(image, "\n.target sm_"))
        return CUDA_ERROR_INVALID_IMAGE;
    return the_profile.is_old && !strstr(image, "\n.version 8.0\n") ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION
                                                                    : CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module_handle, const void *image)
{
    ENTER_DRIVER();
    context *owner;
    CHECK(find_current_context(&owner));
    CHECK(check_no_capture());
    CHECK(check_image(image));
    module *loaded = resource_create(&module_type, sizeof *loaded, owner);
    for (size_t i = 0; i < KERNEL_MODEL_COUNT; i++) {
        function *kernel = engine_new(sizeof *kernel);
        *kernel = (function){loaded, &kernel_models[i]};
        loaded->functions[i] = handle_create(&function_type, kernel);
    }
    *module_handle = loaded->base.handle;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    ENTER_DRIVER();
    return resource_destroy_in_context(&module_type, hmod);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    ENTER_DRIVER();
    const module *loaded = resource_of(&module_type, hmod);
    CHECK(check_current(loaded->base.owner, "module"));
    for (size_t i = 0; i < KERNEL_MODEL_COUNT; i++) {
        if (strcmp(kernel_models[i].name, name) == 0) {
            *hfunc = loaded->functions[i];
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                        CUstream hStream, void **kernelParams, void **extra)
{
    ENTER_DRIVER();
    (void)sharedMemBytes;
    stream *queue;
    CHECK(find_stream(hStream, &queue));
    const function *kernel = handle_object(&function_type, f);
    const kernel_model *model = kernel->model;
    CHECK(check_current(kernel->parent->base.owner, "kernel"));
    if (gridDimX == 0 || gridDimX > INT32_MAX || !kernelParams || extra)
        return CUDA_ERROR_INVALID_VALUE;
    if (gridDimY != 1 || gridDimZ != 1 || blockDimX != BLOCK_THREADS || blockDimY != 1 || blockDimZ != 1)
        violation("kernel-grid", "%s takes one row of blocks, each a row of %d threads", model->name,
                  BLOCK_THREADS);
    command *run = model->prepare(&(launch){model->name, queue->base.owner, gridDimX, kernelParams});
    for (const char *name = model->name_in_record; run; name = "piece") {
        command *next = run->next_piece;
        run->work.name = name;
        run->module_launches = &kernel->parent->pending_launches;
        stream_append(queue, run, "compute");
        run = next;
    }
    return CUDA_SUCCESS;
}
