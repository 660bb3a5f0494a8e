#include "intel/device/ioctls.h"

#include "intel/device/contexts.h"
#include "intel/device/dma_bufs.h"
#include "intel/device/queries.h"
#include "intel/device/settings.h"

static int create_in_system(struct drm_i915_gem_create *request)
{
    return object_create(OBJECT_IN_SYSTEM, request->size, &request->handle);
}

/* An object that may lie in system memory too does not count against the device. */
static object_kind kind_among(const struct drm_i915_gem_create_ext_memory_regions *allowed)
{
    const struct drm_i915_gem_memory_class_instance *regions = (void *)(uintptr_t)allowed->regions;
    for (uint32_t i = 0; i < allowed->num_regions; i++)
        if (regions[i].memory_class == I915_MEMORY_CLASS_SYSTEM)
            return OBJECT_IN_SYSTEM;
    return OBJECT_ON_DEVICE;
}

static int create_in_regions(struct drm_i915_gem_create_ext *request)
{
    object_kind kind = OBJECT_IN_SYSTEM;
    for (uintptr_t next = request->extensions; next != 0;) {
        const struct i915_user_extension *extension = (void *)next;
        if (extension->name == I915_GEM_CREATE_EXT_MEMORY_REGIONS)
            kind = kind_among((void *)next);
        next = extension->next_extension;
    }
    return object_create(kind, request->size, &request->handle);
}

static int wrap_pages(struct drm_i915_gem_userptr *request)
{
    if (request->flags & I915_USERPTR_READ_ONLY)
        violation("not-modelled", "the driver asks for user pages as read-only");
    return object_wrap_pages(request->user_ptr, request->user_size, &request->handle);
}

static int give_mapping_offset(struct drm_i915_gem_mmap_offset *request)
{
    const object *mapped = object_of(request->handle);
    if (!mapped)
        return ENOENT;
    if (mapped->kind == OBJECT_OF_USER_PAGES)
        return ENODEV;
    request->offset = object_offset_in_file(mapped);
    return 0;
}

/* The rest of a request's code is the size of its struct, which grows with the driver's headers. */
#define NUMBER(name) _IOC_NR(DRM_IOCTL_##name)

int serve_ioctl(unsigned long request, void *argument)
{
    LOCK_ENGINE_UNTIL_RETURN();
    switch (_IOC_NR(request)) {
    case NUMBER(VERSION):
        return get_version(argument);
    case NUMBER(I915_GETPARAM):
        return get_parameter(argument);
    case NUMBER(I915_GEM_CONTEXT_GETPARAM):
        return get_context_parameter(argument);
    case NUMBER(I915_QUERY):
        return answer_queries(argument);
    case NUMBER(I915_REG_READ): /* i915 lets only the clock be read */
        ((struct drm_i915_reg_read *)argument)->val = ticks_now();
        return 0;

    case NUMBER(I915_GEM_CREATE):
        return create_in_system(argument);
    case NUMBER(I915_GEM_CREATE_EXT):
        return create_in_regions(argument);
    case NUMBER(I915_GEM_USERPTR):
        return wrap_pages(argument);
    case NUMBER(I915_GEM_MMAP_OFFSET):
        return give_mapping_offset(argument);
    case NUMBER(PRIME_HANDLE_TO_FD):
        return dma_buf_export(argument);
    case NUMBER(PRIME_FD_TO_HANDLE):
        return dma_buf_import(argument);
    case NUMBER(GEM_CLOSE):
        return object_close(((struct drm_gem_close *)argument)->handle);

    case NUMBER(I915_GEM_VM_CREATE): /* all contexts share one address space */
        ((struct drm_i915_gem_vm_control *)argument)->vm_id = 1;
        return 0;
    case NUMBER(I915_GEM_CONTEXT_CREATE_EXT):
        ((struct drm_i915_gem_context_create *)argument)->ctx_id = context_create();
        return 0;
    case NUMBER(I915_GEM_EXECBUFFER2):
        return context_submit(argument);
    case NUMBER(I915_GEM_WAIT):
        return await_object(argument);
    case NUMBER(I915_GET_RESET_STATS):
        return context_report_resets(argument);

    case NUMBER(I915_GEM_CONTEXT_SETPARAM):
    case NUMBER(I915_GEM_CONTEXT_DESTROY):
    case NUMBER(I915_GEM_VM_DESTROY):
    case NUMBER(I915_GEM_SET_DOMAIN):
    case NUMBER(I915_GEM_SET_TILING):
        return 0;
    default: /* the driver tries many that a kernel need not have */
        return EINVAL;
    }
}
