/* Giving the memory back, after the root's last release. */
#include "base/log.h"
#include "coherence/hazards.h"
#include "coherence/validity.h"
#include "objects/wrapping/reservations.h"
#include "objects/wrapping/state.h"
#include "planner/plan.h"
#include "queue/callers_code.h"
#include "residency/pages.h"
#include "residency/wide_uses.h"

/* The bytes go with the root, so a write-back that fails gets a second try. */
#define MOST_WRITE_BACKS 2

/* The first of its memory's users for which the function gives other than NULL gives the result. */
static void *find_among_users(root_buffer *root, void *(*test)(command *user))
{
    void *found = NULL;
    latch_lock(&root->lock);
    for (place where = PLACE_HOST; where < space_place_count(root->space); where++) {
        if (pages_prepared_size(root->residency, where) > 0)
            wide_uses_hand_on_all(root->residency, where);
        for (const memory_extent *each = residency_first(root->residency, where); each; each = each->next) {
            for (size_t i = 0; i < each->block->users.count && !found; i++)
                found = test(each->block->users.links[i].command);
            if (!found && each->block->is_page && each->block->last_use) /* handed on without heap */
                found = test(each->block->last_use);
        }
    }
    latch_unlock(&root->lock);
    return found;
}

static void *retain_if_unfinished(command *user)
{
    return command_poll(user) ? NULL : command_retain(user);
}

static void *find_obstacle(command *user)
{
    return obstacle_to_wait(user);
}

static bool is_up_to_date(const wrap *self)
{
    root_buffer *root = self->root;
    footprint all = root_bytes(root);
    latch_lock(&root->lock);
    bool is = root->size == 0 ||
              (!hazards_forget_settled(root->coherence) &&
               validity_covers(root->coherence, self->home, &all) && residency_pins(root->residency) == 0);
    latch_unlock(&root->lock);
    return is;
}

/* A command that reads all of it at home fetches what is missing there, and fails if any of it is lost. */
static mqy_result start_write_back(wrap *self)
{
    root_buffer *root = self->root;
    if (is_up_to_date(self))
        return MQY_OK;
    mqy_queue *job;
    TRY(queue_create_job(space_background_for(root->space, self->home), NULL, &job));
    buffer_use all = {root, root_bytes(root), self->home, .reads = true};
    mqy_result result = command_create(job, ROLE_SUPPORT, &self->reader);
    if (result == MQY_OK)
        result = plan_and_submit("a write-back", self->reader, &all, 1, NULL);
    mqy_queue_release(job);
    return result;
}

/* Once the root is idle. */
static bool needs_write_back(wrap *self)
{
    if (!self->cause && self->reader)
        self->cause = failure_retain(self->reader->failure);
    return !self->owned && (self->write_backs == 0 || (self->cause && self->write_backs < MOST_WRITE_BACKS));
}

static void try_write_back(wrap *self)
{
    command_release(self->reader);
    self->reader = NULL;
    failure_release(self->cause);
    mqy_result result = start_write_back(self);
    self->cause = result == MQY_OK ? NULL : failure_capture(result);
    self->write_backs++;
}

/* The callback comes last, so that it may destroy a borrowed context too. */
static void give_back(wrap *self)
{
    if (!process_begin_teardown()) {
        process_abandon(self);
        return;
    }
    if (self->cause && !self->released) /* nobody else would tell */
        log_always("error", "%s was not written back whole: %s", self->root->label, self->cause->message);
    command_release(self->reader);
    if (!self->owned)
        wrap_unlist(self);
    object *context = object_retain(&self->root->space->object);
    root_free(self->root);
    object_release((object *)self->pointer); /* only now is it unpinned */
    object_release(context);
    if (self->deferring_queue)
        queue_end_deferred_release(self->deferring_queue);
    process_end_teardown();
    if (self->released && process_is_usable())
        self->released(self->user, failure_raise(self->cause));
    failure_release(self->cause);
    free(self);
}

/* The write-back starts only after the last use, when it is known which bytes are lost and must stay behind.
 * Returns NULL once the memory can go back. */
static command *next_to_await(wrap *self)
{
    command *user;
    while (!(user = find_among_users(self->root, retain_if_unfinished)) && needs_write_back(self))
        try_write_back(self);
    wrap_note_awaited(self, user);
    return user;
}

static void resume(command_waiter *waiter)
{
    wrap *self = (wrap *)waiter;
    command *user = next_to_await(self);
    if (user)
        command_notify(user, waiter);
    else
        give_back(self);
}

void wrap_end(root_buffer *root)
{
    wrap *self = object_of(root)->wrap_state;
    self->waiter.notify = resume;
    if (!self->owned)
        wrap_note_ending(self);
    if (!self->owned && self->reservation)
        reservation_note_ending(self->reservation);
    if (self->released || self->owned) {
        command_notify(NULL, &self->waiter);
        return;
    }
    for (backoff wait = {0}; next_to_await(self); end_wait()) {
        if (!process_is_usable()) {
            process_abandon(self);
            return;
        }
        self->deferring_queue = find_among_users(root, find_obstacle);
        if (self->deferring_queue) {
            queue_begin_deferred_release(self->deferring_queue);
            command_notify(NULL, &self->waiter);
            return;
        }
        backoff_pause(&wait);
    }
    give_back(self);
}
