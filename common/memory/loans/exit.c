/* Borrowed memory at exit. Handlers that were registered before the library's first use, as the destructors
 * of C++ globals are, run after the drivers' own, and may still release it. So the bytes that it lacks are
 * rescued from the devices first. They go to memory of ours, since the caller's may be gone if it is never
 * released. */
#include "memory/access/view.h"
#include "memory/loans/terms.h"
#include "memory/tracking/backlog.h"
#include "memory/tracking/claims.h"
#include "memory/tracking/fetch.h"
#include "memory/tracking/hazards.h"
#include "memory/tracking/validity.h"
#include "pool/host_memory.h"
#include "queue/callers_code.h"

/* A step of bringing the memory up to date. */
typedef struct rescue {
    struct rescue *next;
    command *command;
    uint64_t offset, size;
    pool_block *block; /* that the command fills; NULL if it uses the memory itself */
} rescue;

static latch lock;
static loan *borrowed;

/* ---- While the devices are open ---- */

static mqy_result add_rescue(loan *self, rescue added)
{
    rescue *kept = malloc(sizeof *kept);
    if (!kept)
        return FAIL_NO_MEMORY("a write-back");
    *kept = added;
    kept->next = self->rescues;
    self->rescues = kept;
    command_retain(added.command);
    return MQY_OK;
}

static mqy_result rescue_stretch(loan *self, range_entry stretch)
{
    root_buffer *root = self->root;
    if (!root->home_address)
        return FAIL(MQY_ERROR_DEVICE_LOST, "the process is exiting, and the memory is a device's");
    rescue added = {.offset = stretch.begin, .size = stretch.end - stretch.begin};
    buffer_use use = {root, footprint_linear(stretch.begin, stretch.end), PLACE_ZERO, .reads = true};
    mqy_queue *job = NULL;
    TRY(pool_allocate(&root->space->system_pool,
                      &(pool_request){added.size, &added.block, .never_waits = true}, 1));
    mqy_result result = space_create_job(root->space, space_working_device(root->space, 0), &job);
    if (result == MQY_OK)
        result = command_create(job, ROLE_SUPPORT, &added.command);
    if (result == MQY_OK)
        result = fetch_into_block(&use, added.block, added.command);
    if (result == MQY_OK)
        result = queue_submit(added.command);
    if (result == MQY_OK)
        result = add_rescue(self, added);
    if (result != MQY_OK)
        pool_free(added.block);
    command_release(added.command);
    mqy_queue_release(job);
    return result;
}

/* It may shorten the stretch. */
static bool is_mapped_for_writing(const root_buffer *root, range_entry *stretch)
{
    range_entry claimed = range_map_stretch(&root->claims, stretch->begin, stretch->end);
    const claim *open = (const claim *)(uintptr_t)claimed.value;
    stretch->end = claimed.end;
    return open && !open->queue && open->use.writes;
}

/* Nothing more can be written under a view once the devices have closed. */
static mqy_result count_writes_of(const claim *open)
{
    return open->queue && open->use.writes ? view_submit_closing(open) : MQY_OK;
}

static mqy_result count_open_views(const root_buffer *root)
{
    for (range_entry entry = {0}; range_map_find(&root->claims, entry.end, UINT64_MAX, &entry);)
        TRY(count_writes_of((const claim *)(uintptr_t)entry.value));
    for (const claim *open = root->overlapping_claims; open; open = open->next)
        TRY(count_writes_of(open));
    return MQY_OK;
}

static mqy_result start_rescues(loan *self)
{
    root_buffer *root = self->root;
    footprint all = footprint_linear(0, root->whole.size);
    const pool_block *home = root->replicas[root->home].block;
    TRY(count_open_views(root));
    TRY(backlog_flush(root));
    TRY(validity_undo_failed_fetches(root, root->home, &all));
    for (size_t i = 0; home && i < home->users.count; i++)
        TRY(add_rescue(self, (rescue){.command = home->users.links[i].command}));
    for (range_entry stretch = {0}; stretch.end < all.end;) {
        stretch = range_map_stretch(&root->validity, stretch.end, all.end);
        if ((stretch.value & place_bit(root->home)) || is_mapped_for_writing(root, &stretch))
            continue;
        /* Each writer's bytes go by themselves, so that one that fails or stalls costs no others. */
        (void)hazards_doubtful_writer(root, origin_of(stretch.value), stretch.begin, &stretch.end);
        TRY(rescue_stretch(self, stretch));
    }
    return MQY_OK;
}

/* Returns whether nothing is left to wait for. */
static bool advance(loan *self)
{
    root_buffer *root = self->root;
    if (self->is_ending)
        return self->awaited && command_awaits_caller(self->awaited); /* its own write-back is under way */
    if (!self->is_rescued) {
        if (!latch_try(&root->lock)) /* this very thread may have called exit with it */
            return false;
        mqy_result result = start_rescues(self);
        self->rescue_failure = result == MQY_OK ? NULL : failure_capture(result);
        self->is_rescued = true;
        latch_unlock(&root->lock);
    }
    for (const rescue *step = self->rescues; step; step = step->next) {
        if (!command_poll(step->command) && !command_awaits_caller(step->command))
            return false;
    }
    return true;
}

static exit_progress advance_all(void)
{
    bool is_over = true;
    latch_lock(&lock);
    for (loan *self = borrowed; self; self = self->next)
        is_over &= advance(self);
    latch_unlock(&lock);
    return is_over ? EXIT_DONE : EXIT_WAITING;
}

void loan_list(loan *self)
{
    static exit_duty duty = {.step = advance_all};
    process_add_exit_duty(&duty);
    latch_lock(&lock);
    self->link = &borrowed;
    self->next = borrowed;
    if (borrowed)
        borrowed->link = &self->next;
    borrowed = self;
    latch_unlock(&lock);
}

void loan_note_ending(loan *self)
{
    latch_lock(&lock);
    self->is_ending = true;
    latch_unlock(&lock);
}

void loan_note_awaited(loan *self, command *awaited)
{
    latch_lock(&lock);
    command *before = self->awaited;
    self->awaited = awaited ? command_retain(awaited) : NULL;
    latch_unlock(&lock);
    command_release(before);
}

void loan_unlist(loan *self)
{
    latch_lock(&lock);
    *self->link = self->next;
    if (self->next)
        self->next->link = self->link;
    latch_unlock(&lock);
    for (rescue *step; (step = self->rescues); free(step)) {
        self->rescues = step->next;
        pool_free(step->block);
        command_release(step->command);
    }
    failure_release(self->rescue_failure);
}

/* ---- After that ---- */

static void write_back(loan *self)
{
    for (rescue *step; (step = self->rescues); process_abandon(step)) {
        self->rescues = step->next;
        bool is_complete = command_is_complete(step->command);
        if (is_complete && !step->command->failure && step->block)
            memcpy(self->root->home_address + step->offset, host_block_address(step->block), step->size);
        else if (!self->rescue_failure && (!is_complete || step->command->failure))
            self->rescue_failure = is_complete ? step->command->failure : failure_capture(process_check());
    }
}

/* Any release shows that the memory is still there. The one that would have been the last gives it back. */
bool loan_release_at_exit(root_buffer *root, mqy_buffer *buffer)
{
    if (process_is_usable() || process_is_forked() || !root->loan || !root->loan->is_rescued)
        return false;
    loan *self = root->loan;
    process_abandon(buffer);
    latch_lock(&lock);
    write_back(self);
    latch_unlock(&lock);
    if ((!buffer || --buffer->object.references == 0) && --root->object.references == 0 && self->released)
        self->released(self->user, failure_raise(self->rescue_failure));
    return true;
}
