/* Contexts, and which memory a device may use in one. */
#include "level_zero/images.h"
#include "level_zero/pages.h"

#include <stdlib.h>

static const handle_type context_type = {"context"};

context *context_of(ze_context_handle_t handle)
{
    return handle_object(&context_type, handle);
}

void check_same_context(const context *expected, const context *found, const char *what)
{
    if (found != expected)
        violation("other-context", "the %s belongs to another context", what);
}

void check_no_children(const char *parent, size_t count, const char *children)
{
    if (count > 0)
        violation("live-children", "a %s is destroyed before %zu of its %s", parent, count, children);
}

static void check_peer_access(const device *user, const device *holder)
{
    if (!the_driver.profile->has_peer_access)
        violation("peer-access", "device %s cannot reach the memory of device %s", user->name, holder->name);
    if (!(user->root->peers_asked & holder->root->self))
        violation("peer-unasked", "device %s uses the memory of device %s without zeDeviceCanAccessPeer",
                  user->name, holder->name);
}

operand reach_memory(const context *owner, const device *user, const void *pointer, extent area)
{
    operand reached = operand_resolve(pointer, area);
    if (!reached.memory || reached.kind == MEMORY_IMPORTED)
        return reached;
    check_same_context(owner, reached.memory->context, "memory");
    check_pages(user, &reached);
    const device *holder = reached.memory->device;
    if (holder && holder->root != user->root) {
        check_peer_access(user, holder);
        if (reached.kind == MEMORY_DEVICE)
            reached.kind = MEMORY_PEER;
    }
    return reached;
}

static ze_result_t create_context(ze_driver_handle_t driver_handle, const ze_context_desc_t *description,
                                  ze_context_handle_t *handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    check_driver(driver_handle);
    check_structure(description->stype, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
    context *created = engine_new(sizeof *created);
    created->handle = handle_create(&context_type, created);
    *handle = created->handle;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t destroy_context(ze_context_handle_t handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    const context *self = context_of(handle);
    check_no_children("context", self->allocations, "allocations");
    check_no_children("context", self->lists, "command lists");
    check_no_children("context", self->pools, "event pools");
    check_no_children("context", self->modules, "modules");
    check_no_children("context", self->images, "images");
    check_no_children("context", self->samplers, "samplers");
    check_no_children("context", self->reservations, "reservations");
    check_no_children("context", self->pages, "physical memory objects");
    handle_destroy(&context_type, handle);
    return ZE_RESULT_SUCCESS;
}

static ze_result_t get_status(ze_context_handle_t handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    context_of(handle);
    return ZE_RESULT_SUCCESS;
}

bool kernel_binds_memory(void)
{
    return getenv("MEMQUAY_ZE_BINDS_MEMORY") != NULL;
}

static bool fits_its_device(allocation *memory)
{
    return memory->kind != MEMORY_DEVICE || is_reservation(memory) ||
           memory_charge(memory, &((device *)memory->device)->memory);
}

void commit_memory(allocation *memory)
{
    if (memory && !fits_its_device(memory))
        violation("device-full", "work needs %" PRIu64 " bytes that device %s promised, but does not have",
                  memory->size, ((const device *)memory->device)->name);
}

/* Unless the kernel binds it, resident memory is a part of every thread's submissions. */
void release_memory(allocation *memory)
{
    if (memory->is_resident && !kernel_binds_memory())
        violation("resident-free", "memory that was made resident is freed, and the kernel does not bind it");
    memory_release(memory);
}

static ze_result_t keep_resident(allocation *memory)
{
    if (kernel_binds_memory() && !fits_its_device(memory))
        return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
    memory->is_resident = true;
    return ZE_RESULT_SUCCESS;
}

static ze_result_t make_resident(ze_context_handle_t handle, ze_device_handle_t user, void *pointer,
                                 size_t size)
{
    LOCK_ENGINE_UNTIL_RETURN();
    operand reached =
        reach_memory(context_of(handle), device_of(user), pointer, extent_of_range((uintptr_t)pointer, size));
    return reached.memory ? keep_resident(reached.memory) : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

static ze_result_t make_image_resident(ze_context_handle_t handle, ze_device_handle_t user,
                                       ze_image_handle_t resident)
{
    LOCK_ENGINE_UNTIL_RETURN();
    return keep_resident(reach_image(context_of(handle), device_of(user), resident)->pixels);
}

void enter_context_functions(ze_context_dditable_t *table)
{
    table->pfnCreate = create_context;
    table->pfnDestroy = destroy_context;
    table->pfnGetStatus = get_status;
    table->pfnMakeMemoryResident = make_resident;
    table->pfnEvictMemory = evict_page;
    table->pfnMakeImageResident = make_image_resident;
}
