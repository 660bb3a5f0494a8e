#include "objects/wrapping/wrap.h"

#include "coherence/hazards.h"
#include "objects/contents.h"
#include "objects/wrapping/reservations.h"
#include "objects/wrapping/state.h"
#include "planner/admission.h"
#include "pool/host_memory.h"

/* Pinning less would cost more than it saves. */
#define LARGEST_UNPINNED MIB

static mqy_result check_desc(const mqy_wrap_desc *desc)
{
    uint64_t known = MQY_BUFFER_KERNEL_READ_ONLY | MQY_BUFFER_SKIP_SYSTEM_MEMORY | MQY_NATIVE_OWNED;
    if (desc->flags & ~known)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_buffer_wrap: 0x%" PRIx64 " is no set of flags",
                    desc->flags);
    if (!desc->memory && (desc->size > 0 || desc->device))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_buffer_wrap: the memory for %" PRIu64 " bytes is NULL",
                    desc->size);
    if (desc->offset > LARGEST_BUFFER)
        return FAIL(MQY_ERROR_OUT_OF_RANGE, "mqy_buffer_wrap: the offset %" PRIu64 " is beyond any memory",
                    desc->offset);
    return MQY_OK;
}

static pool *pool_at(const root_buffer *root, place where)
{
    return root->space->tiers[where].pool;
}

/* Nothing can fail once the adapter has taken the memory over. */
static mqy_result adopt_native(root_buffer *root, const mqy_wrap_desc *desc, unsigned device,
                               memory_extent **taken)
{
    place where = PLACE_FIRST_DEVICE + device;
    pool_block *block;
    TRY(pool_adopt(pool_at(root, where), (mqy_location){desc->memory, desc->offset}, desc->size, RELEASE_KEEP,
                   &block));
    TRY(contents_add_block(root, where, block, true, taken));
    void *handle = desc->memory;
    return PORT_CALL(adopt, root->space->ports[device],
                     desc->flags & MQY_NATIVE_OWNED ? MQY_NATIVE_OWNED_MEMORY : MQY_NATIVE_BORROWED_MEMORY,
                     desc->memory, desc->offset + desc->size, &handle);
}

static mqy_result adopt_image(root_buffer *root, const mqy_wrap_desc *desc, unsigned device,
                              memory_extent **taken)
{
    mqy_port *port = root->space->ports[device];
    place where = PLACE_FIRST_DEVICE + device;
    native_image *native;
    pool_block *block;
    TRY(PORT_CALL(image_adopt, port, root->image, desc->memory));
    TRY(native_image_create(port, root->image, desc->memory, &native));
    mqy_result result =
        pool_adopt(pool_at(root, where), (mqy_location){native, 0}, root->size, RELEASE_KEEP, &block);
    if (result != MQY_OK) {
        native_image_destroy(native, false);
        return result;
    }
    block->is_image = true;
    return contents_add_block(root, where, block, true, taken);
}

/* NULL if the device cannot use the memory in place. */
static pool_block *import_on(const root_buffer *root, char *address, unsigned device)
{
    mqy_port *port = root->space->ports[device];
    void *memory = NULL;
    pool_block *block;
    if (!(root->space->integrated & device_bit(device)) || (uintptr_t)address % BLOCK_ALIGNMENT != 0 ||
        PORT_CALL(import_host, port, address, root->size, &memory) != MQY_OK)
        return NULL;
    if (pool_adopt(pool_at(root, PLACE_FIRST_DEVICE + device), (mqy_location){memory, 0}, root->size,
                   RELEASE_UNIMPORT, &block) == MQY_OK)
        return block;
    (void)PORT_CALL(unimport_host, port, memory);
    return NULL;
}

static mqy_result borrow_host(root_buffer *root, char *address, memory_extent **taken)
{
    pool_block *block;
    for (unsigned device = 0; device < root->space->device_count && !root->image; device++) {
        block = import_on(root, address, device);
        if (block)
            return contents_add_block(root, PLACE_FIRST_DEVICE + device, block, true, taken);
    }
    TRY(host_memory_borrow(pool_at(root, root->size > LARGEST_UNPINNED ? PLACE_PINNED : PLACE_HOST), address,
                           root->size, &block));
    return contents_add_block(root, PLACE_HOST, block, true, taken);
}

static mqy_result adopt_host(root_buffer *root, const mqy_wrap_desc *desc, memory_extent **taken)
{
    pool_block *block;
    TRY(host_memory_borrow(pool_at(root, PLACE_HOST), desc->memory, root->size, &block));
    block->location.offset = desc->offset;
    return contents_add_block(root, PLACE_HOST, block, true, taken);
}

/* The memory is still the caller's after this. Adopted host memory is no home: once it has been evicted,
 * nothing is special about it. */
static mqy_result take_memory(wrap *self, const mqy_wrap_desc *desc, unsigned device, memory_extent **taken)
{
    root_buffer *root = self->root;
    char *address = desc->device || root->size == 0 ? NULL : (char *)desc->memory + desc->offset;
    if (!desc->device && self->owned)
        return adopt_host(root, desc, taken);
    if (!desc->device && !address)
        return MQY_OK;
    TRY(address ? borrow_host(root, address, taken)
                : (root->image ? adopt_image : adopt_native)(root, desc, device, taken));
    self->home = (*taken)->place;
    latch_lock(&root->lock);
    residency_set_home(root->residency, self->home, address);
    latch_unlock(&root->lock);
    return MQY_OK;
}

static mqy_result locate(const root_buffer *root, const mqy_wrap_desc *desc, unsigned device,
                         wrapped_range *range)
{
    mqy_port *port = root->space->ports[device];
    void *address = desc->device ? NULL : desc->memory;
    if (desc->device && !root->image)
        TRY(PORT_CALL(address, port, desc->memory, &address));
    uint64_t begin = (uintptr_t)address + desc->offset;
    *range = (wrapped_range){address ? NULL : port->table, address ? NULL : desc->memory, begin,
                             begin + root->size};
    if (range->end < (uintptr_t)address)
        return FAIL(MQY_ERROR_OUT_OF_RANGE, "%s: its bytes from %p overflow the addresses", root->label,
                    address);
    return MQY_OK;
}

/* Keeps others from wrapping the memory, and from reusing it if it is a plain allocation. */
static mqy_result reserve(wrap *self, const mqy_wrap_desc *desc, unsigned device)
{
    root_buffer *root = self->root;
    wrapped_range range;
    if (root->size == 0)
        return MQY_OK;
    TRY(locate(root, desc, device, &range));
    if (!range.handle)
        TRY(allocation_find(root->space, range.begin, &self->pointer));
    if (self->pointer && self->owned)
        return FAIL(
            MQY_ERROR_INVALID_ARGUMENT,
            "%s: its memory is from one of Memquay's pools, and cannot be owned. Wrap it borrowed, and free "
            "it at once",
            root->label);
    return reservation_create(root->label, range, &self->reservation);
}

static mqy_result submit_first_writer(const memory_extent *home, const command_list *earlier, command *marker)
{
    root_buffer *root = root_of(home);
    footprint all = root_bytes(root);
    for (size_t i = 0; i < earlier->count; i++)
        TRY(command_depend(marker, earlier->links[i].command, 0));
    TRY(command_list_reserve(&home->block->users));
    TRY(hazards_reserve(root->coherence, marker->queue, (change_count){0}, home->place, one_change(&all)));
    TRY(queue_submit(marker));
    command_list_keep_latest(&home->block->users, marker);
    hazards_set_writer(root->coherence, home->place, &all, marker);
    return MQY_OK;
}

/* A plain allocation's pending commands may be what gives it its first contents. */
static mqy_result follow_pending_commands(const wrap *self, const memory_extent *home)
{
    root_buffer *root = self->root;
    command_list earlier = {0};
    mqy_queue *job = NULL;
    command *marker = NULL;
    mqy_result result = allocation_list_users(self->pointer, &earlier);
    if (result == MQY_OK && !command_list_poll(&earlier))
        result = queue_create_job(space_background_for(root->space, self->home), NULL, &job);
    if (job)
        result = command_create(job, ROLE_SUPPORT, &marker);
    if (marker) {
        latch_lock(&root->lock);
        result = submit_first_writer(home, &earlier, marker);
        latch_unlock(&root->lock);
    }
    command_release(marker);
    mqy_queue_release(job);
    command_list_free(&earlier);
    return result;
}

/* The memory is in use already, so it is taken even where no room can be made. */
static void take_ownership(memory_extent *taken)
{
    root_buffer *root = root_of(taken);
    tier *into = &root->space->tiers[taken->place];
    if (taken->place == PLACE_HOST)
        host_memory_take_over(taken->block);
    else
        taken->block->release = RELEASE_NATIVE_FREE;
    admit_adopted(root->space, into, taken->block);
    latch_lock(&root->lock);
    extent_enter(taken, into, root->size > 0);
    latch_unlock(&root->lock);
    into->reserved -= root->size;
}

static mqy_result prepare(wrap *self, const mqy_wrap_desc *desc, unsigned device, memory_extent **taken)
{
    TRY(reaper_start());
    TRY(space_prepare_write_backs(self->root->space, !self->owned));
    TRY(reserve(self, desc, device));
    TRY(take_memory(self, desc, device, taken));
    return follow_pending_commands(self, *taken); /* an allocation is never owned, so this may still fail */
}

mqy_result wrap_start(root_buffer *root, const mqy_wrap_desc *desc, unsigned device)
{
    static const wrap_calls calls = {wrap_end, wrap_release_at_exit};
    wrap *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("a buffer");
    *self = (wrap){.root = root,
                   .released = desc->released,
                   .user = desc->user,
                   .owned = (desc->flags & MQY_NATIVE_OWNED) != 0};
    memory_extent *taken = NULL;
    mqy_result result = prepare(self, desc, device, &taken);
    if (result != MQY_OK) {
        object_release(self->reservation);
        object_release((object *)self->pointer);
        free(self);
        return result;
    }
    if (taken)
        taken->block->reservation = self->reservation;
    object_of(root)->wrap = &calls;
    object_of(root)->wrap_state = self;
    if (taken && self->owned)
        take_ownership(taken);
    else
        wrap_list(self);
    return MQY_OK;
}

mqy_result wrap_create_buffer(memory_space *space, const mqy_wrap_desc *desc, unsigned device,
                              mqy_buffer **created)
{
    TRY(check_desc(desc));
    root_buffer *root;
    TRY(root_create(space, desc->size, desc->name, NULL, &root));
    object_of(root)->kernel_read_only = (desc->flags & MQY_BUFFER_KERNEL_READ_ONLY) != 0;
    root->skips_system_memory = (desc->flags & MQY_BUFFER_SKIP_SYSTEM_MEMORY) != 0;
    return root_open(root, wrap_start(root, desc, device), created);
}
