/* Taking the caller's memory. */
#include "memory/commands/transfers.h"
#include "memory/loans/reservations.h"
#include "memory/loans/terms.h"
#include "memory/tiers/room.h"
#include "memory/tracking/hazards.h"
#include "memory/tracking/validity.h"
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

/* Nothing can fail once the adapter has taken the memory over. */
static mqy_result adopt_native(root_buffer *root, const mqy_wrap_desc *desc, unsigned device)
{
    memory_space *space = root->space;
    root->home = PLACE_FIRST_DEVICE + device;
    pool_block **block = &root->replicas[root->home].block;
    TRY(pool_adopt(&space->pools[device], (mqy_location){desc->memory, desc->offset}, desc->size,
                   RELEASE_KEEP, block));
    TRY(validity_start(root, root->home));
    bool owned = (desc->flags & MQY_NATIVE_OWNED) != 0;
    void *handle = desc->memory;
    TRY(PORT_CALL(adopt, space->ports[device], owned ? MQY_NATIVE_OWNED_MEMORY : MQY_NATIVE_BORROWED_MEMORY,
                  desc->memory, desc->offset + desc->size, &handle));
    if (owned)
        (*block)->release = RELEASE_NATIVE_FREE;
    return MQY_OK;
}

static mqy_result adopt_image(root_buffer *root, const mqy_wrap_desc *desc, unsigned device)
{
    memory_space *space = root->space;
    root->home = PLACE_FIRST_DEVICE + device;
    pool_block **block = &root->replicas[root->home].block;
    TRY(validity_start(root, root->home));
    TRY(PORT_CALL(image_adopt, space->ports[device], root->image, desc->memory));
    native_image *native;
    TRY(native_image_create(space->ports[device], root->image, desc->memory, &native));
    release_action release = desc->flags & MQY_NATIVE_OWNED ? RELEASE_NATIVE_FREE : RELEASE_KEEP;
    mqy_result result =
        pool_adopt(&space->pools[device], (mqy_location){native, 0}, root->whole.size, release, block);
    if (result == MQY_OK)
        (*block)->is_image = true;
    else
        native_image_destroy(native, false);
    return result;
}

static bool import_on(root_buffer *root, unsigned device)
{
    memory_space *space = root->space;
    mqy_port *port = space->ports[device];
    void *memory = NULL;
    if (!(space->integrated & device_bit(device)) || (uintptr_t)root->home_address % BLOCK_ALIGNMENT != 0 ||
        PORT_CALL(import_host, port, root->home_address, root->whole.size, &memory) != MQY_OK)
        return false;
    if (pool_adopt(&space->pools[device], (mqy_location){memory, 0}, root->whole.size, RELEASE_UNIMPORT,
                   &root->replicas[PLACE_FIRST_DEVICE + device].block) == MQY_OK)
        return true;
    (void)PORT_CALL(unimport_host, port, memory);
    return false;
}

static mqy_result borrow_host(root_buffer *root, char *address)
{
    memory_space *space = root->space;
    root->home_address = address;
    for (unsigned device = 0; device < space->device_count && !root->image; device++) {
        if (import_on(root, device)) {
            root->home = PLACE_FIRST_DEVICE + device;
            return validity_start(root, root->home);
        }
    }
    pool *kind = root->whole.size > LARGEST_UNPINNED ? &space->pinned_pool : &space->system_pool;
    root->home = PLACE_HOST;
    TRY(host_memory_borrow(kind, address, root->whole.size, &root->replicas[PLACE_HOST].block));
    return validity_start(root, PLACE_HOST);
}

/* It has no home: once it has been evicted, nothing is special about it. */
static mqy_result adopt_host(root_buffer *root, const mqy_wrap_desc *desc)
{
    TRY(validity_start(root, PLACE_HOST));
    return host_memory_adopt(&root->space->system_pool, desc->memory, desc->offset, root->whole.size,
                             &root->replicas[PLACE_HOST].block);
}

static mqy_result take_memory(root_buffer *root, const mqy_wrap_desc *desc, unsigned device)
{
    if (desc->device)
        return root->image ? adopt_image(root, desc, device) : adopt_native(root, desc, device);
    if (desc->flags & MQY_NATIVE_OWNED)
        return adopt_host(root, desc);
    return root->whole.size > 0 ? borrow_host(root, (char *)desc->memory + desc->offset) : MQY_OK;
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
                             begin + root->whole.size};
    if (range->end < (uintptr_t)address)
        return FAIL(MQY_ERROR_OUT_OF_RANGE, "%s: its bytes from %p overflow the addresses", root_label(root),
                    address);
    return MQY_OK;
}

/* Keeps others from wrapping the memory, and from reusing it if it is a plain allocation. */
static mqy_result reserve(loan *self, const mqy_wrap_desc *desc, unsigned device, object **reservation)
{
    root_buffer *root = self->root;
    wrapped_range range;
    if (root->whole.size == 0)
        return MQY_OK;
    TRY(locate(root, desc, device, &range));
    if (!range.handle)
        TRY(allocation_find(root->space, range.begin, &self->pointer));
    if (self->pointer && self->owned)
        return FAIL(
            MQY_ERROR_INVALID_ARGUMENT,
            "%s: its memory is from one of Memquay's pools, and cannot be owned. Wrap it borrowed, and free "
            "it at once",
            root_label(root));
    return reservation_create(root_label(root), range, reservation);
}

static mqy_result submit_first_writer(root_buffer *root, const command_list *earlier, command *marker)
{
    pool_block *home = root->replicas[root->home].block;
    for (size_t i = 0; i < earlier->count; i++)
        TRY(command_depend(marker, earlier->links[i].command, 0));
    TRY(command_list_reserve(&home->users));
    TRY(hazards_reserve(root, marker->queue, 0, root->home, 1));
    TRY(queue_submit(marker));
    command_list_keep_latest(&home->users, marker);
    hazards_set_writer(root, root->home, 0, root->whole.size, marker);
    return MQY_OK;
}

/* A plain allocation's pending commands may be what gives it its first contents. */
static mqy_result follow_pending_commands(const loan *self)
{
    command_list earlier = {0};
    mqy_queue *queue = NULL;
    command *marker = NULL;
    mqy_result result = allocation_list_users(self->pointer, &earlier);
    if (result == MQY_OK && !command_list_poll(&earlier))
        result = queue_create_job(loan_background(self->root), NULL, &queue);
    if (queue)
        result = command_create(queue, ROLE_SUPPORT, &marker);
    if (marker)
        result = submit_first_writer(self->root, &earlier, marker);
    command_release(marker);
    mqy_queue_release(queue);
    command_list_free(&earlier);
    return result;
}

/* The memory is in use already, so it is taken even where no room can be made. */
static void count_adopted(root_buffer *root, place where)
{
    tier *its_tier = &root->space->tiers[where];
    (void)room_reserve(its_tier, root->whole.size);
    tier_enter(its_tier, root, where, root->whole.size > 0);
    room_unreserve(its_tier, root->whole.size);
}

mqy_result loan_start(root_buffer *root, const mqy_wrap_desc *desc, unsigned device)
{
    TRY(reaper_start());
    loan *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("a buffer");
    *self = (loan){.root = root,
                   .released = desc->released,
                   .user = desc->user,
                   .owned = (desc->flags & MQY_NATIVE_OWNED) != 0};
    object *reservation = NULL;
    mqy_result result = reserve(self, desc, device, &reservation);
    if (result == MQY_OK)
        result = take_memory(root, desc, device);
    if (result == MQY_OK && !self->owned)
        result = background_prepare(loan_background(root)); /* for its write-back */
    if (result == MQY_OK)
        result = follow_pending_commands(self); /* an allocation is never owned, so this may still fail */
    if (result != MQY_OK) {
        object_release(reservation);
        object_release((object *)self->pointer);
        free(self);
        return result;
    }
    place where = root->home == PLACE_ZERO ? PLACE_HOST : root->home;
    if (reservation)
        root->replicas[where].block->reservation = reservation;
    root->loan = self;
    if (self->owned)
        count_adopted(root, where);
    else
        loan_list(self);
    return MQY_OK;
}

mqy_result loan_create_buffer(memory_space *space, const mqy_wrap_desc *desc, unsigned device,
                              mqy_buffer **created)
{
    TRY(check_desc(desc));
    root_buffer *root;
    TRY(root_create(space, desc->size, desc->name, NULL, &root));
    root->kernel_read_only = (desc->flags & MQY_BUFFER_KERNEL_READ_ONLY) != 0;
    root->skips_system_memory = (desc->flags & MQY_BUFFER_SKIP_SYSTEM_MEMORY) != 0;
    return root_open(root, loan_start(root, desc, device), created);
}
