#include "memory/loan.h"

#include "base/log.h"
#include "base/reaper.h"
#include "memory/commands/transfers.h"
#include "memory/tiers/room.h"
#include "memory/tracking/backlog.h"
#include "memory/tracking/hazards.h"
#include "memory/tracking/plan.h"
#include "memory/tracking/validity.h"
#include "pool/host_memory.h"

/* Pinning less would cost more than it saves. */
#define LARGEST_UNPINNED MIB

/* The bytes go with the root, so a write-back that fails gets a second try. */
#define MOST_WRITE_BACKS 2

typedef struct loan {
    reaper_job job;
    root_buffer *root;
    mqy_release_function *released;
    void *user;
    bool owned;
    unsigned write_backs; /* that have been tried; the rest is of the latest */
    mqy_queue *queue;
    command *reader;
    failure *cause;
} loan;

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
    if (desc->released || (desc->flags & MQY_NATIVE_OWNED))
        TRY(reaper_start());
    if (desc->device)
        return root->image ? adopt_image(root, desc, device) : adopt_native(root, desc, device);
    if (desc->flags & MQY_NATIVE_OWNED)
        return adopt_host(root, desc);
    return root->whole.size > 0 ? borrow_host(root, (char *)desc->memory + desc->offset) : MQY_OK;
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
    loan *terms = malloc(sizeof *terms);
    mqy_result result = terms ? take_memory(root, desc, device) : FAIL_NO_MEMORY("a buffer");
    if (result != MQY_OK) {
        free(terms);
        return result;
    }
    bool owned = (desc->flags & MQY_NATIVE_OWNED) != 0;
    *terms = (loan){.root = root, .released = desc->released, .user = desc->user, .owned = owned};
    root->loan = terms;
    if (owned)
        count_adopted(root, desc->device ? root->home : PLACE_HOST);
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

static bool is_idle(const root_buffer *root)
{
    for (place where = 0; where < place_count(root); where++) {
        const pool_block *block = root->replicas[where].block;
        if (block && !command_list_poll(&block->users))
            return false;
    }
    return true;
}

/* A command that reads all of it at home fetches what is missing there, and fails if any of it is lost. */
static mqy_result start_write_back(loan *self)
{
    root_buffer *root = self->root;
    buffer_use all = {root, footprint_linear(0, root->whole.size), root->home, .reads = true};
    TRY(backlog_flush(root));
    if (!hazards_forget_settled(root, &all.bytes) && validity_covers(root, root->home, &all.bytes) &&
        !root_has_claims(root))
        return MQY_OK;
    unsigned device =
        root->home == PLACE_HOST ? space_working_device(root->space, 0) : root->home - PLACE_FIRST_DEVICE;
    queue_site site = space_site(root->space, device);
    TRY(queue_create(&site, NULL, &self->queue));
    TRY(command_create(self->queue, ROLE_SUPPORT, &self->reader));
    return plan_and_enqueue("a write-back", self->reader, &all, 1);
}

static void forget_reader(loan *self)
{
    command_release(self->reader);
    mqy_queue_release(self->queue);
    self->reader = NULL;
    self->queue = NULL;
}

/* Once the root is idle. */
static bool needs_write_back(loan *self)
{
    if (!self->cause && self->reader)
        self->cause = failure_retain(self->reader->failure);
    return !self->owned && (self->write_backs == 0 || (self->cause && self->write_backs < MOST_WRITE_BACKS));
}

static void try_write_back(loan *self)
{
    forget_reader(self);
    failure_release(self->cause);
    mqy_result result = start_write_back(self);
    self->cause = result == MQY_OK ? NULL : failure_capture(result);
    self->write_backs++;
}

/* The callback comes last, so that it may destroy a borrowed context too. It ends the teardown. */
static void give_back(loan *self)
{
    if (self->cause)
        log_line(MQY_LOG_ERROR, "%s was not written back whole: %s", root_label(self->root),
                 self->cause->message);
    forget_reader(self);
    root_free(self->root);
    process_end_teardown();
    if (self->released && process_is_usable())
        self->released(self->user, failure_raise(self->cause));
    failure_release(self->cause);
    free(self);
}

/* The write-back starts only after the last use, when it is known which bytes are lost and must stay behind.
 */
static bool step(reaper_job *job)
{
    loan *self = (loan *)job;
    bool is_over;
    while ((is_over = is_idle(self->root)) && needs_write_back(self))
        try_write_back(self);
    if (!is_over || !process_begin_teardown())
        return false;
    give_back(self);
    return true;
}

void loan_end(root_buffer *root)
{
    loan *self = root->loan;
    self->job.step = step;
    if (self->released || self->owned) {
        reaper_add(&self->job);
        return;
    }
    for (backoff wait = {0}; !step(&self->job); backoff_pause(&wait)) {
        if (!process_is_usable()) {
            process_abandon(self);
            return;
        }
    }
}
