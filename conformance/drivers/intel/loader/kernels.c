/* Launches of Memquay's portable kernels. Intel's compiler builds them, but their host build is what runs. */
#include "intel/loader/loader.h"
#include "level_zero/portable_kernels.h"

#include <stdlib.h>

enum {
    ARGUMENT_TO,
    ARGUMENT_FROM,
    ARGUMENT_JOB,
    ARGUMENT_LIST,
    ARGUMENT_COUNT
};

typedef struct kernel {
    const portable_kernel *code; /* NULL for a kernel that is not Memquay's */
    uint32_t group_size;
    uintptr_t pointers[ARGUMENT_COUNT];
    portable_job job;
} kernel;

typedef struct launch {
    effect base;
    kernel state; /* as it was at the call */
    uint64_t groups;
} launch;

/* Where the pointer's bytes live. All that the job touches through it must be in one object of the batch, or
 * on its pages. There only the first and the last byte are checked, since the job may skip holes. If it
 * touches one, the process dies. */
static unsigned char *translate(const batch *within, const kernel *state, int argument, extent touched,
                                uint64_t padding)
{
    if (extent_span(&touched) == 0)
        return NULL;
    uint64_t reach = touched.address + extent_span(&touched) + padding;
    extent all = extent_of_range(state->pointers[argument], reach);
    unsigned char *imported = batch_find_pages(within, all.address, all.width);
    if (imported)
        return imported;
    if (batch_has_page_at(within, all.address))
        all = (extent){all.address, 1, 2, 1, reach - 1, 0};
    return batch_reach(within, all, state->code->name_in_record).bytes;
}

static void run_launch(const effect *base, const batch *within)
{
    const launch *self = (const launch *)base;
    const kernel *state = &self->state;
    portable_job job = state->job;
    if (state->code->takes_list)
        job.list.words =
            (const void *)translate(within, state, ARGUMENT_LIST, extent_of_list(&job.list.job), 0);
    job_footprint touched = state->code->footprint(&job);
    state->code->run(translate(within, state, ARGUMENT_TO, touched.to, touched.to_padding),
                     translate(within, state, ARGUMENT_FROM, touched.from, touched.from_padding), &job,
                     self->groups * state->group_size);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
ze_result_t zeKernelCreate(ze_module_handle_t module, const ze_kernel_desc_t *description,
                           ze_kernel_handle_t *handle)
{
    ze_result_t result = NEXT(zeKernelCreate)(module, description, handle);
    if (result == ZE_RESULT_SUCCESS) {
        kernel *self = engine_new(sizeof *self);
        self->code = portable_kernel_named(description->pKernelName);
        record_add(*handle, self);
    }
    return result;
}

ze_result_t zeKernelDestroy(ze_kernel_handle_t handle)
{
    free(record_remove(handle));
    return NEXT(zeKernelDestroy)(handle);
}

ze_result_t zeKernelSetGroupSize(ze_kernel_handle_t handle, uint32_t x, uint32_t y, uint32_t z)
{
    kernel *self = record_of(handle);
    self->group_size = x;
    return NEXT(zeKernelSetGroupSize)(handle, x, y, z);
}

ze_result_t zeKernelSetArgumentValue(ze_kernel_handle_t handle, uint32_t index, size_t size,
                                     const void *value)
{
    kernel *self = record_of(handle);
    if (value && index == ARGUMENT_JOB)
        memcpy(&self->job, value, min_u64(size, sizeof self->job));
    else if (value && index < ARGUMENT_COUNT)
        memcpy(&self->pointers[index], value, min_u64(size, sizeof(uintptr_t)));
    return NEXT(zeKernelSetArgumentValue)(handle, index, size, value);
}

ze_result_t zeCommandListAppendLaunchKernel(ze_command_list_handle_t list, ze_kernel_handle_t handle,
                                            const ze_group_count_t *groups, ze_event_handle_t signal,
                                            uint32_t wait_count, ze_event_handle_t *waits)
{
    const kernel *self = record_of(handle);
    if (!self->code)
        violation("unknown-kernel", "only Memquay's own kernels can run");
    launch *work = engine_new(sizeof *work);
    work->base.run = run_launch;
    work->state = *self;
    work->groups = groups->groupCountX;
    return APPEND_WITH(&work->base, zeCommandListAppendLaunchKernel, list, handle, groups, signal, wait_count,
                       waits);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
