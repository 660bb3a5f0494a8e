#include "objects/buffer.h"

#include "base/sized_struct.h"
#include "objects/contents.h"
#include "objects/formats/kinds.h"
#include "objects/policy.h"
#include "residency/pages.h"

static mqy_result check_fixed_address(const memory_space *space)
{
    for (unsigned device = 0; device < space->device_count; device++) {
        if (!(space->with_paging & device_bit(device)))
            return FAIL(MQY_ERROR_UNSUPPORTED, "mqy_buffer_create: a fixed address needs paging on %s, %s",
                        space->selectors[device],
                        space->tiers[PLACE_FIRST_DEVICE + device].pool->source == &callers_memory
                            ? "where the context's allocator gives all memory"
                            : "which has none");
    }
    return MQY_OK;
}

static mqy_result check_desc(const memory_space *space, const mqy_buffer_desc *desc)
{
    if (desc->flags & ~(MQY_BUFFER_KERNEL_READ_ONLY | MQY_BUFFER_HOST_ALLOCATED |
                        MQY_BUFFER_SKIP_SYSTEM_MEMORY | MQY_BUFFER_FIXED_ADDRESS))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_buffer_create: 0x%x is no set of flags", desc->flags);
    if ((desc->page_size & (desc->page_size - 1)) != 0 || desc->page_size > LARGEST_CHOSEN_PAGE)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "mqy_buffer_create: the page size is %" PRIu64 "; give a power of two up to 1 GiB, or 0",
                    desc->page_size);
    if (desc->flags & MQY_BUFFER_FIXED_ADDRESS)
        TRY(check_fixed_address(space));
    return policy_check("mqy_buffer_create", space, desc->name, desc->policy);
}

static mqy_result set_up(root_buffer *root, const mqy_buffer_desc *desc)
{
    object_of(root)->kernel_read_only = (desc->flags & MQY_BUFFER_KERNEL_READ_ONLY) != 0;
    root->skips_system_memory = (desc->flags & MQY_BUFFER_SKIP_SYSTEM_MEMORY) != 0;
    pages_choose(root->residency,
                 (paging_choice){true, (desc->flags & MQY_BUFFER_FIXED_ADDRESS) != 0, desc->page_size});
    TRY(contents_start_in_source("mqy_buffer_create", root, desc->source,
                                 desc->initial_data || (desc->flags & MQY_BUFFER_HOST_ALLOCATED)));
    if (desc->size > 0 && (desc->flags & MQY_BUFFER_HOST_ALLOCATED))
        TRY(contents_allocate_home(root, desc->initial_data));
    else if (desc->size > 0 && desc->initial_data)
        TRY(contents_copy(root,
                          (move){.from = host_end(desc->initial_data), .extent = linear_extent(desc->size)}));
    return policy_apply("mqy_buffer_create", root, desc->policy);
}

mqy_result buffer_create(memory_space *space, const mqy_buffer_desc *desc, mqy_buffer **created)
{
    mqy_buffer_desc ours;
    TRY(STRUCT_READ(mqy_buffer_desc, &ours, desc));
    TRY(check_desc(space, &ours));
    root_buffer *root;
    TRY(root_create(space, ours.size, ours.name, NULL, &root));
    return root_open(root, set_up(root, &ours), created);
}

mqy_result mqy_sub_buffer_create(mqy_buffer *parent, uint64_t offset, uint64_t size, mqy_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    TRY(process_check());
    TRY(buffer_check_bounds(__func__, parent, offset, size));
    TRY(root_create_window(parent->root, parent->offset + offset, size, buffer));
    (*buffer)->is_sub_buffer = true;
    return MQY_OK;
}

mqy_result buffer_check_bounds(const char *what, const mqy_buffer *buffer, uint64_t offset, uint64_t size)
{
    if (!buffer)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the buffer is NULL", what);
    if (offset > buffer->size || size > buffer->size - offset)
        return FAIL(MQY_ERROR_OUT_OF_RANGE,
                    "%s: %" PRIu64 " bytes at offset %" PRIu64 " do not fit in %s%s, of %" PRIu64 " bytes",
                    what, size, offset, buffer->is_sub_buffer ? "a sub-buffer of " : "", buffer->root->label,
                    buffer->size);
    return MQY_OK;
}

mqy_result buffer_check_range(const char *what, const mqy_queue *queue, const mqy_buffer *buffer,
                              uint64_t offset, uint64_t size)
{
    if (buffer && buffer->root->space != space_of(queue))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %s belongs to another context than the queue", what,
                    buffer->root->label);
    if (buffer && buffer->root->image &&
        !(object_of(buffer->root)->image_devices & device_bit(queue->device)))
        TRY(image_check_device(what, space_of(queue), queue->device, buffer->root->image));
    return buffer_check_bounds(what, buffer, offset, size);
}

mqy_result buffer_check_access(const char *what, const mqy_queue *queue, const mqy_view_desc *desc,
                               buffer_use *use)
{
    if (desc->image && (desc->buffer || desc->offset || desc->size))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: a view of an image takes no buffer, offset or size",
                    what);
    const mqy_buffer *buffer = desc->image ? image_buffer(desc->image) : desc->buffer;
    uint64_t size = desc->image ? buffer->size : desc->size;
    TRY(buffer_check_range(what, queue, buffer, desc->offset, size));
    mqy_access access = desc->access;
    mqy_access known = MQY_ACCESS_READ | MQY_ACCESS_WRITE | MQY_ACCESS_DISCARD;
    if (access == 0 || (access & ~known) || ((access & MQY_ACCESS_DISCARD) && !(access & MQY_ACCESS_WRITE)))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the access is 0x%x; give READ, WRITE or both, and DISCARD only with WRITE", what,
                    access);
    if (desc->flags != 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: 0x%x is no set of flags", what, desc->flags);
    /* In place: a copy of what has only just been written would stall the processor. */
    zero_small(use, sizeof *use);
    use->root = buffer->root;
    use->bytes.begin = buffer->offset + desc->offset;
    use->bytes.end = use->bytes.begin + size;
    use->place = place_of(queue);
    use->discards = (access & MQY_ACCESS_DISCARD) != 0;
    use->reads = !use->discards;
    use->writes = (access & MQY_ACCESS_WRITE) != 0;
    return MQY_OK;
}

uint64_t mqy_buffer_size(const mqy_buffer *buffer)
{
    return buffer ? buffer->size : 0;
}

void mqy_buffer_retain(mqy_buffer *buffer)
{
    object_retain((object *)buffer);
}

void mqy_buffer_release(mqy_buffer *buffer)
{
    if (buffer && !root_release_at_exit(buffer->root, buffer))
        object_release(&buffer->object);
}
