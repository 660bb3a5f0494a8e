/* Borrowed memory at exit. Handlers that were registered before the library's first use, as the destructors
 * of C++ globals are, run after the drivers' own, and may still release it. So the bytes that it lacks are
 * rescued from the devices first. They go to memory of ours, since the caller's may be gone if it is never
 * released. */
#include "coherence/validity.h"
#include "migration/fetch.h"
#include "objects/wrapping/state.h"
#include "planner/open_range.h"
#include "pool/host_memory.h"
#include "queue/callers_code.h"

/* A step of bringing the memory up to date. */
typedef struct rescue {
    struct rescue *next;
    command *command;
    footprint bytes;
    pool_block *block;    /* where the command puts them; NULL if it uses the memory itself */
    uint64_t block_begin; /* the root's byte at its start */
    bool owns_block;
} rescue;

static latch lock = {.rank = RANK_WRAPS};
static wrap *borrowed;

/* ---- While the devices are open ---- */

static mqy_result add_rescue(wrap *self, rescue added)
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

static mqy_result submit_rescue(plan *work, wrap *self, rescue *added, mqy_queue *job)
{
    TRY(command_create(job, ROLE_SUPPORT, &added->command));
    TRY(fetch_into_block(self->root, &added->bytes, added->block, added->block_begin, added->command,
                         &work->spare));
    TRY(queue_submit(added->command));
    return add_rescue(self, *added);
}

/* Each fragment goes by itself, so that a writer that fails or stalls costs no others. */
static mqy_result rescue_fragment(plan *work, wrap *self, rescue added)
{
    mqy_queue *job = NULL;
    mqy_result result = queue_create_job(space_background_for(self->root->space, PLACE_HOST), NULL, &job);
    if (result == MQY_OK)
        result = submit_rescue(work, self, &added, job);
    if (result != MQY_OK && added.owns_block)
        supply_give_back(&work->spare, added.block);
    command_release(added.command);
    mqy_queue_release(job);
    return result;
}

/* Fragments whose spans overlap, as those of rects side by side do, share a block. They are in order. */
static mqy_result rescue_sorted(plan *work, wrap *self, const fragment *parts, size_t count)
{
    if (!residency_home_address(self->root->residency))
        return FAIL(MQY_ERROR_DEVICE_LOST, "the process is exiting, and the memory is a device's");
    for (size_t first = 0, next = 0; first < count; first = next) {
        uint64_t begin = parts[first].bytes.begin;
        uint64_t end = parts[first].bytes.end;
        for (; next < count && parts[next].bytes.begin < end; next++)
            end = max_u64(end, parts[next].bytes.end);
        pool_block *block = NULL;
        TRY(pool_allocate(self->root->space->tiers[PLACE_HOST].pool,
                          &(pool_request){end - begin, &block, .may_pass_limit = true}, 1));
        for (size_t i = first; i < next; i++)
            TRY(rescue_fragment(work, self, (rescue){.bytes = parts[i].bytes, block, begin, i == first}));
    }
    return MQY_OK;
}

static int by_begin(const void *a, const void *b)
{
    return compare_u64(((const fragment *)a)->bytes.begin, ((const fragment *)b)->bytes.begin);
}

static mqy_result rescue_missing(plan *work, wrap *self, uint64_t begin, uint64_t end)
{
    fragment_list missing = {0};
    footprint run = footprint_linear(begin, end);
    mqy_result result =
        begin < end ? survey_missing(self->root->coherence, self->home, &run, &missing) : MQY_OK;
    if (result == MQY_OK && missing.count > 0) {
        qsort(missing.items, missing.count, sizeof(fragment), by_begin);
        result = rescue_sorted(work, self, missing.items, missing.count);
    }
    fragment_list_free(&missing);
    return result;
}

static const open_use *next_open_writer(const root_buffer *root, const open_use *after)
{
    return open_uses_next_writer(root->coherence, after, 0, root->size);
}

/* Nothing more can be written under a view once the devices have closed, while what is mapped for writing is
 * the caller's already. */
static mqy_result start_rescues(plan *work, wrap *self)
{
    root_buffer *root = self->root;
    const memory_extent *home = residency_whole(root->residency, self->home);
    if (root->size == 0)
        return MQY_OK;
    for (const open_use *open = NULL; (open = next_open_writer(root, open));) {
        if (open->queue)
            TRY(open_range_close_view(work, (const open_range *)open));
    }
    TRY(validity_undo_failed_fetches(root->coherence, self->home, 0, root->size));
    for (size_t i = 0; i < home->block->users.count; i++)
        TRY(add_rescue(self, (rescue){.command = home->block->users.links[i].command}));
    (void)root_unfinished_user(root); /* the fewer writers are pending, the fewer fragments there are */
    uint64_t at = 0;
    for (const open_use *open = NULL; (open = next_open_writer(root, open));) {
        if (open->queue)
            continue;
        TRY(rescue_missing(work, self, at, open->bytes.begin));
        at = max_u64(at, open->bytes.end);
    }
    return rescue_missing(work, self, at, root->size);
}

/* Returns whether nothing is left to wait for. */
static bool advance(wrap *self)
{
    if (self->is_ending)
        return self->awaited && command_awaits_caller(self->awaited); /* its own write-back is under way */
    if (!self->is_rescued) {
        plan work;
        buffer_use all = {.root = self->root};
        if (!plan_try_begin(&work, "exit", &all)) /* this very thread may have called exit with the lock */
            return false;
        mqy_result result = start_rescues(&work, self);
        self->rescue_failure = result == MQY_OK ? NULL : failure_capture(result);
        self->is_rescued = true;
        plan_end(&work, MQY_OK);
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
    for (wrap *self = borrowed; self; self = self->next)
        is_over &= advance(self);
    latch_unlock(&lock);
    return is_over ? EXIT_DONE : EXIT_WAITING;
}

void wrap_list(wrap *self)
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

void wrap_note_ending(wrap *self)
{
    latch_lock(&lock);
    self->is_ending = true;
    latch_unlock(&lock);
}

void wrap_note_awaited(wrap *self, command *awaited)
{
    latch_lock(&lock);
    command *before = self->awaited;
    self->awaited = awaited;
    latch_unlock(&lock);
    command_release(before);
}

void wrap_unlist(wrap *self)
{
    latch_lock(&lock);
    *self->link = self->next;
    if (self->next)
        self->next->link = self->link;
    latch_unlock(&lock);
    for (rescue *step; (step = self->rescues); free(step)) {
        self->rescues = step->next;
        if (step->owns_block)
            pool_free(step->block);
        command_release(step->command);
    }
    failure_release(self->rescue_failure);
}

/* ---- After that ---- */

static void copy_home(const wrap *self, const rescue *step)
{
    char *home = residency_home_address(self->root->residency);
    for (range_entry run = {0}; footprint_next(&step->bytes, run.end, &run);)
        memcpy(home + run.begin, host_block_address(step->block) + (run.begin - step->block_begin),
               run.end - run.begin);
}

static void apply_rescues(wrap *self)
{
    for (rescue *step; (step = self->rescues); process_abandon(step)) {
        self->rescues = step->next;
        bool is_complete = command_is_complete(step->command);
        if (is_complete && !step->command->failure && step->block)
            copy_home(self, step);
        else if (!self->rescue_failure && (!is_complete || step->command->failure))
            self->rescue_failure = is_complete ? step->command->failure : failure_capture(process_check());
    }
}

/* Any release shows that the memory is still there. The one that would have been the last gives it back. */
bool wrap_release_at_exit(root_buffer *root, mqy_buffer *buffer)
{
    wrap *self = object_of(root)->wrap_state;
    if (process_is_usable() || process_is_forked() || !self->is_rescued)
        return false;
    process_abandon(buffer);
    latch_lock(&lock);
    apply_rescues(self);
    latch_unlock(&lock);
    if ((!buffer || --buffer->object.references == 0) && --object_of(root)->object.references == 0 &&
        self->released)
        self->released(self->user, failure_raise(self->rescue_failure));
    return true;
}
