/* Kernels and their launches. */
#include "level_zero/lists.h"
#include "level_zero/modules.h"
#include "level_zero/pages.h"
#include "level_zero/portable_kernels.h"

enum {
    ARGUMENT_TO,
    ARGUMENT_FROM,
    ARGUMENT_JOB,
    ARGUMENT_LIST, /* only some have it */
    ARGUMENT_COUNT
};

typedef struct kernel {
    module *parent;
    const portable_kernel *code;
    uint32_t group_size; /* zero until it is set */
    bool is_set[ARGUMENT_COUNT];
    void *pointers[ARGUMENT_COUNT];
    portable_job job;
    size_t pending_launches;
} kernel;

typedef struct launch_command {
    command base;
    const portable_kernel *code;
    unsigned char *to, *from; /* the arguments, translated to where the bytes live */
    portable_job job;
    uint64_t items;
} launch_command;

static const handle_type kernel_type = {"kernel"};

static uint32_t argument_count(const kernel *self)
{
    return self->code->takes_list ? ARGUMENT_COUNT : ARGUMENT_LIST;
}

static ze_result_t create_kernel(ze_module_handle_t module_handle, const ze_kernel_desc_t *description,
                                 ze_kernel_handle_t *handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    check_structure(description->stype, ZE_STRUCTURE_TYPE_KERNEL_DESC);
    module *parent = module_of(module_handle);
    const portable_kernel *code = portable_kernel_named(description->pKernelName);
    if (!code || !module_has_entry_point(parent, description->pKernelName))
        return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
    kernel *created = engine_new(sizeof *created);
    created->parent = parent;
    created->code = code;
    parent->kernels++;
    *handle = handle_create(&kernel_type, created);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_kernel(ze_kernel_handle_t handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    kernel *self = handle_object(&kernel_type, handle);
    if (self->pending_launches > 0)
        violation("kernel-in-use", "%s is destroyed with %zu launches pending", self->code->name,
                  self->pending_launches);
    self->parent->kernels--;
    handle_destroy(&kernel_type, handle);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t set_group_size(ze_kernel_handle_t handle, uint32_t x, uint32_t y, uint32_t z)
{
    LOCK_ENGINE_UNTIL_RETURN();
    kernel *self = handle_claim(&kernel_type, handle);
    if (x == 0 || x > LARGEST_WORK_GROUP || y != 1 || z != 1)
        violation("kernel-groups", "%s cannot have groups of %" PRIu32 " x %" PRIu32 " x %" PRIu32,
                  self->code->name, x, y, z);
    self->group_size = x;
    handle_unclaim(&kernel_type, handle);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t set_argument(ze_kernel_handle_t handle, uint32_t index, size_t size, const void *value)
{
    LOCK_ENGINE_UNTIL_RETURN();
    kernel *self = handle_claim(&kernel_type, handle);
    bool is_job = index == ARGUMENT_JOB;
    if (index >= argument_count(self) || size != (is_job ? self->code->job_size : sizeof(void *)))
        violation("kernel-argument", "%s has no argument %" PRIu32 " of %zu bytes", self->code->name, index,
                  size);
    if (value)
        memcpy(is_job ? (void *)&self->job : (void *)&self->pointers[index], value, size);
    self->is_set[index] = value != NULL;
    handle_unclaim(&kernel_type, handle);
    return ZE_RESULT_SUCCESS;
}

static void check_launch(const command_list *list, const kernel *self, const ze_group_count_t *groups)
{
    const char *name = self->code->name;
    if (!list->group->computes)
        violation("kernel-engine", "%s is launched on the %s copy engine", name, list->group->engine);
    check_same_context(list->owner, self->parent->owner, "kernel");
    if (!(self->parent->device->family & list->device->self))
        violation("kernel-device", "%s was built for device %s, but is launched on device %s", name,
                  self->parent->device->name, list->device->name);
    for (int i = 0; i < (int)argument_count(self); i++)
        if (!self->is_set[i])
            violation("kernel-argument", "argument %d of %s is not set", i, name);
    if (self->group_size == 0)
        violation("kernel-groups", "the group size of %s is not set", name);
    if (groups->groupCountX == 0 || groups->groupCountY != 1 || groups->groupCountZ != 1)
        violation("kernel-groups", "%s cannot run as %" PRIu32 " x %" PRIu32 " x %" PRIu32 " groups", name,
                  groups->groupCountX, groups->groupCountY, groups->groupCountZ);
}

/* Checks a pointer argument, even one that the job does not use, and finds where its bytes live. */
static unsigned char *translate_argument(const command_list *list, const kernel *self, int index)
{
    const void *pointer = self->pointers[index];
    if ((uintptr_t)pointer % ITEM_SIZE != 0)
        violation("alignment", "argument %d of %s, %p, is not aligned to %d bytes", index, self->code->name,
                  pointer, ITEM_SIZE);
    operand first = reach_known_memory(list, pointer, extent_of_range((uintptr_t)pointer, 1), "kernel");
    if (first.kind == MEMORY_IMPORTED && the_driver.release >= RELEASE_23_30)
        violation("kernel-import", "%s would get the host's address of the import at %p", self->code->name,
                  pointer);
    if (first.memory->size > 4 * GIB && !self->parent->takes_large_buffers)
        violation("large-buffer", "%s uses an allocation of %" PRIu64 " bytes, but was built without %s",
                  self->code->name, first.memory->size, LARGE_BUFFER_FLAG);
    return first.bytes;
}

static operand reach_from_argument(const command_list *list, const void *pointer, extent area,
                                   uint64_t padding)
{
    area.address += (uintptr_t)pointer;
    extent padded = area;
    padded.width += padding;
    /* A scatter's padding is all that lies between its pieces, which may have no pages. */
    bool is_paged = is_reservation(memory_at((uintptr_t)pointer));
    operand reached = reach_known_memory(list, pointer, is_paged ? area : padded, "kernel");
    reached.area.width = area.width; /* padding can neither overlap nor race */
    return reached;
}

static void run_launch(operation *work)
{
    const launch_command *launch = (launch_command *)work;
    launch->code->run(launch->to, launch->from, &launch->job, launch->items);
}

static ze_result_t append_launch(ze_command_list_handle_t list_handle, ze_kernel_handle_t handle,
                                 const ze_group_count_t *groups, ze_event_handle_t signal,
                                 uint32_t wait_count, ze_event_handle_t *waits)
{
    LOCK_ENGINE_UNTIL_RETURN();
    command_list *list = list_claim(list_handle);
    kernel *self = handle_claim(&kernel_type, handle);
    check_launch(list, self, groups);
    if (self->code->takes_list) {
        self->job.list.words = (const void *)translate_argument(list, self, ARGUMENT_LIST);
        reach_from_argument(list, self->pointers[ARGUMENT_LIST], extent_of_list(&self->job.list.job), 0);
    }
    job_footprint touched = self->code->footprint(&self->job);

    launch_command *launch = engine_new(sizeof *launch);
    launch->code = self->code;
    launch->to = translate_argument(list, self, ARGUMENT_TO);
    launch->from = translate_argument(list, self, ARGUMENT_FROM);
    launch->job = self->job;
    launch->items = (uint64_t)groups->groupCountX * self->group_size;
    operation *work = &launch->base.work;
    work->run = run_launch;
    work->name = self->code->name_in_record;
    work->to = reach_from_argument(list, self->pointers[ARGUMENT_TO], touched.to, touched.to_padding);
    work->from = reach_from_argument(list, self->pointers[ARGUMENT_FROM], touched.from, touched.from_padding);
    launch->base.kernel_launches = &self->pending_launches;
    self->pending_launches++;
    handle_unclaim(&kernel_type, handle);
    return list_append(list, &launch->base, (command_events){signal, wait_count, waits});
}

void enter_launch_function(ze_command_list_dditable_t *table)
{
    table->pfnAppendLaunchKernel = append_launch;
}

void enter_kernel_functions(ze_kernel_dditable_t *table)
{
    table->pfnCreate = create_kernel;
    table->pfnDestroy = destroy_kernel;
    table->pfnSetGroupSize = set_group_size;
    table->pfnSetArgumentValue = set_argument;
}
