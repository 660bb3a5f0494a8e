#include "intel/device/queries.h"

#include "intel/device/batch.h"
#include "intel/device/settings.h"

#include <stdlib.h>

enum {
    LONGEST_ANSWER = 4096,
    MMAP_OFFSET_VERSION = 4, /* the first with DRM_IOCTL_I915_GEM_MMAP_OFFSET */
    /* No kernel runs, so one small slice does for every profile. */
    SUBSLICES = 4,
    UNITS_PER_SUBSLICE = 8
};

int get_version(struct drm_version *version)
{
    static const char name[] = "i915";
    if (version->name)
        memcpy(version->name, name, min_u64(version->name_len, strlen(name)));
    version->name_len = strlen(name);
    return 0;
}

int get_parameter(const struct drm_i915_getparam *request)
{
    const struct {
        int parameter, value;
    } known[] = {
        {I915_PARAM_CHIPSET_ID, settings()->profile.pci_id},
        {I915_PARAM_REVISION, settings()->profile.revision},
        {I915_PARAM_HAS_EXEC_SOFTPIN, true},
        {I915_PARAM_HAS_SCHEDULER,
         I915_SCHEDULER_CAP_ENABLED | I915_SCHEDULER_CAP_PRIORITY | I915_SCHEDULER_CAP_PREEMPTION},
        {I915_PARAM_MMAP_GTT_VERSION, MMAP_OFFSET_VERSION},
        {I915_PARAM_CS_TIMESTAMP_FREQUENCY, TICKS_PER_SECOND},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].parameter == request->param) {
            *request->value = known[i].value;
            return 0;
        }
    }
    return EINVAL;
}

int get_context_parameter(struct drm_i915_gem_context_param *request)
{
    if (request->param == I915_CONTEXT_PARAM_GTT_SIZE)
        request->value = GPU_ADDRESS_MASK + 1;
    else if (request->param == I915_CONTEXT_PARAM_PERSISTENCE || request->param == I915_CONTEXT_PARAM_VM)
        request->value = 1;
    else
        return EINVAL;
    return 0;
}

static void add_engines(struct drm_i915_query_engine_info *answer, uint16_t class, uint16_t count)
{
    for (uint16_t i = 0; i < count; i++)
        answer->engines[answer->num_engines++].engine = (struct i915_engine_class_instance){class, i};
}

static size_t describe_engines(struct drm_i915_query_engine_info *answer)
{
    add_engines(answer, I915_ENGINE_CLASS_RENDER, 1);
    add_engines(answer, I915_ENGINE_CLASS_COPY, settings()->profile.copy_engines);
    add_engines(answer, I915_ENGINE_CLASS_COMPUTE, settings()->profile.compute_engines);
    return sizeof *answer + answer->num_engines * sizeof answer->engines[0];
}

static void add_region(struct drm_i915_query_memory_regions *answer, uint16_t class, uint64_t size,
                       uint64_t unallocated)
{
    struct drm_i915_memory_region_info *added = &answer->regions[answer->num_regions++];
    added->region.memory_class = class;
    added->probed_size = added->probed_cpu_visible_size = size;
    added->unallocated_size = added->unallocated_cpu_visible_size = unallocated;
}

static size_t describe_memory(struct drm_i915_query_memory_regions *answer)
{
    add_region(answer, I915_MEMORY_CLASS_SYSTEM, SYSTEM_MEMORY, SYSTEM_MEMORY);
    if (settings()->profile.memory > 0)
        add_region(answer, I915_MEMORY_CLASS_DEVICE, settings()->profile.memory, free_device_memory());
    return sizeof *answer + answer->num_regions * sizeof answer->regions[0];
}

/* Its data are masks: a byte of slices, one of subslices, and one of execution units for each subslice. */
static size_t describe_topology(struct drm_i915_query_topology_info *answer)
{
    answer->max_slices = 1;
    answer->max_subslices = SUBSLICES;
    answer->max_eus_per_subslice = UNITS_PER_SUBSLICE;
    answer->subslice_offset = 1;
    answer->eu_offset = 2;
    answer->subslice_stride = answer->eu_stride = 1;
    answer->data[0] = 1;
    answer->data[answer->subslice_offset] = (1 << SUBSLICES) - 1;
    memset(answer->data + answer->eu_offset, (1 << UNITS_PER_SUBSLICE) - 1, SUBSLICES);
    return sizeof *answer + answer->eu_offset + SUBSLICES;
}

/* A length of zero asks for the length. A refusal is a negative one. */
static void answer_query(struct drm_i915_query_item *item)
{
    void *answer = engine_new(LONGEST_ANSWER);
    int32_t size = 0;
    if (item->query_id == DRM_I915_QUERY_ENGINE_INFO)
        size = (int32_t)describe_engines(answer);
    else if (item->query_id == DRM_I915_QUERY_MEMORY_REGIONS)
        size = (int32_t)describe_memory(answer);
    else if (item->query_id == DRM_I915_QUERY_TOPOLOGY_INFO)
        size = (int32_t)describe_topology(answer);
    bool is_refused = size == 0 || (item->length != 0 && item->length < size);
    if (!is_refused && item->length != 0)
        memcpy((void *)(uintptr_t)item->data_ptr, answer, (size_t)size);
    item->length = is_refused ? -EINVAL : size;
    free(answer);
}

int answer_queries(const struct drm_i915_query *request)
{
    struct drm_i915_query_item *items = (void *)(uintptr_t)request->items_ptr;
    for (uint32_t i = 0; i < request->num_items; i++)
        answer_query(&items[i]);
    return 0;
}
