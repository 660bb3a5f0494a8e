#include "memory/buffer.h"

#include "base/sized_struct.h"
#include "memory/access/mapping.h"
#include "memory/commands/transfers.h"
#include "memory/contents.h"
#include "memory/images/kinds.h"
#include "memory/loans/loan.h"
#include "memory/tiers/policy.h"
#include "memory/tracking/validity.h"

static void buffer_destroy(object *self)
{
    mqy_buffer *buffer = (mqy_buffer *)self;
    root_buffer *root = buffer->root;
    mappings_close_all(buffer);
    if (buffer != &root->whole)
        free(buffer);
    object_release(&root->object);
}

void buffer_init(mqy_buffer *self, root_buffer *root, uint64_t offset, uint64_t size)
{
    *self = (mqy_buffer){.root = root, .offset = offset, .size = size};
    object_init(&self->object, buffer_destroy);
}

static mqy_result check_desc(const memory_space *space, const mqy_buffer_desc *desc)
{
    if (desc->flags &
        ~(MQY_BUFFER_KERNEL_READ_ONLY | MQY_BUFFER_HOST_ALLOCATED | MQY_BUFFER_SKIP_SYSTEM_MEMORY))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_buffer_create: 0x%x is no set of flags", desc->flags);
    return policy_check("mqy_buffer_create", space, desc->name, desc->policy);
}

/* An integrated device's memory is host memory already. */
static mqy_result allocate_home(root_buffer *root)
{
    memory_space *space = root->space;
    root->home = PLACE_HOST;
    for (unsigned device = 0; device < space->device_count && root->home == PLACE_HOST; device++) {
        if ((space->integrated & device_bit(device)) && !port_is_lost(space->ports[device]))
            root->home = PLACE_FIRST_DEVICE + device;
    }
    TRY(root_allocate(root, root->home, &space->tiers[root->home == PLACE_HOST ? PLACE_PINNED : root->home],
                      false));
    move_end start = root_end(root, root->home);
    return end_address(&start, (void **)&root->home_address);
}

static mqy_result allocate_and_initialise(root_buffer *root, const mqy_buffer_desc *desc)
{
    if (desc->flags & MQY_BUFFER_HOST_ALLOCATED)
        TRY(allocate_home(root));
    if (!desc->initial_data)
        return MQY_OK;
    char *address = root->home_address;
    TRY(address ? validity_start(root, root->home) : contents_start_on_host(root, &address));
    memcpy(address, desc->initial_data, desc->size);
    return MQY_OK;
}

static mqy_result set_up(root_buffer *root, const mqy_buffer_desc *desc)
{
    root->kernel_read_only = (desc->flags & MQY_BUFFER_KERNEL_READ_ONLY) != 0;
    root->skips_system_memory = (desc->flags & MQY_BUFFER_SKIP_SYSTEM_MEMORY) != 0;
    TRY(contents_start_in_source("mqy_buffer_create", root, desc->source,
                                 desc->initial_data || (desc->flags & MQY_BUFFER_HOST_ALLOCATED)));
    if (desc->size > 0)
        TRY(allocate_and_initialise(root, desc));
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

static mqy_result create_window(root_buffer *root, uint64_t offset, uint64_t size, mqy_buffer **window)
{
    *window = malloc(sizeof **window);
    if (!*window)
        return FAIL_NO_MEMORY("a buffer");
    buffer_init(*window, root, offset, size);
    object_retain(&root->object);
    return MQY_OK;
}

/* Its first buffer may have gone, while a sub-buffer or a view keeps the root. */
mqy_result root_handle(root_buffer *root, mqy_buffer **handle)
{
    if (!object_try_retain(&root->whole.object))
        return create_window(root, 0, root->whole.size, handle);
    *handle = &root->whole;
    return MQY_OK;
}

mqy_result mqy_sub_buffer_create(mqy_buffer *parent, uint64_t offset, uint64_t size, mqy_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    TRY(process_check());
    TRY(buffer_check_bounds(__func__, parent, offset, size));
    TRY(create_window(parent->root, parent->offset + offset, size, buffer));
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
                    what, size, offset, buffer->is_sub_buffer ? "a sub-buffer of " : "",
                    root_label(buffer->root), buffer->size);
    return MQY_OK;
}

mqy_result buffer_check_range(const char *what, const mqy_queue *queue, const mqy_buffer *buffer,
                              uint64_t offset, uint64_t size)
{
    if (buffer && buffer->root->space != space_of(queue))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %s belongs to another context than the queue", what,
                    root_label(buffer->root));
    if (buffer && buffer->root->image && !(buffer->root->image_devices & device_bit(queue->device)))
        TRY(image_check_device(what, space_of(queue), queue->device, buffer->root->image));
    return buffer_check_bounds(what, buffer, offset, size);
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
    if (buffer && !loan_release_at_exit(buffer->root, buffer))
        object_release(&buffer->object);
}
