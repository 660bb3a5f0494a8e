/* Giving the memory back, after the root's last release. */
#include "base/log.h"
#include "memory/loans/reservations.h"
#include "memory/loans/terms.h"
#include "memory/tracking/backlog.h"
#include "memory/tracking/hazards.h"
#include "memory/tracking/plan.h"
#include "memory/tracking/validity.h"
#include "queue/callers_code.h"

/* The bytes go with the root, so a write-back that fails gets a second try. */
#define MOST_WRITE_BACKS 2

/* NULL if the root is idle. */
static command *unfinished_user(const root_buffer *root)
{
    for (place where = 0; where < place_count(root); where++) {
        const pool_block *block = root->replicas[where].block;
        for (size_t i = 0; block && i < block->users.count; i++) {
            if (!command_poll(block->users.links[i].command))
                return block->users.links[i].command;
        }
    }
    return NULL;
}

background *loan_background(const root_buffer *root)
{
    unsigned device = root->home < PLACE_FIRST_DEVICE ? space_working_device(root->space, 0)
                                                      : root->home - PLACE_FIRST_DEVICE;
    return root->space->backgrounds[device];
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
    mqy_queue *job;
    TRY(queue_create_job(loan_background(root), NULL, &job));
    mqy_result result = command_create(job, ROLE_SUPPORT, &self->reader);
    if (result == MQY_OK)
        result = plan_and_enqueue("a write-back", self->reader, &all, 1);
    mqy_queue_release(job);
    return result;
}

static void forget_reader(loan *self)
{
    command_release(self->reader);
    self->reader = NULL;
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
    if (self->cause && !self->released) /* nobody else would tell */
        log_always("error", "%s was not written back whole: %s", root_label(self->root),
                   self->cause->message);
    forget_reader(self);
    if (!self->owned)
        loan_unlist(self);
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
 */
static command *next_to_await(loan *self)
{
    command *user;
    while (!(user = unfinished_user(self->root)) && needs_write_back(self))
        try_write_back(self);
    loan_note_awaited(self, user);
    return user;
}

static void finish(loan *self)
{
    if (process_begin_teardown())
        give_back(self);
    else
        process_abandon(self);
}

static void resume(command_waiter *waiter)
{
    loan *self = (loan *)waiter;
    command *user = next_to_await(self);
    if (user)
        command_notify(user, waiter);
    else
        finish(self);
}

/* The queue whose function or capture one of the root's users is held behind, as by obstacle_to_wait. */
static mqy_queue *find_obstacle(const root_buffer *root)
{
    mqy_queue *obstacle = NULL;
    for (place where = 0; where < place_count(root) && !obstacle; where++) {
        const pool_block *block = root->replicas[where].block;
        for (size_t i = 0; block && i < block->users.count && !obstacle; i++)
            obstacle = obstacle_to_wait(block->users.links[i].command);
    }
    return obstacle;
}

void loan_end(root_buffer *root)
{
    loan *self = root->loan;
    self->waiter.notify = resume;
    if (!self->owned)
        loan_note_ending(self);
    if (!self->owned && root->whole.size > 0)
        reservation_note_ending(root->replicas[root->home].block->reservation);
    if (self->released || self->owned) {
        command_notify(NULL, &self->waiter);
        return;
    }
    for (backoff wait = {0}; next_to_await(self); end_wait()) {
        if (!process_is_usable()) {
            process_abandon(self);
            return;
        }
        self->deferring_queue = find_obstacle(root);
        if (self->deferring_queue) {
            queue_begin_deferred_release(self->deferring_queue);
            command_notify(NULL, &self->waiter);
            return;
        }
        backoff_pause(&wait);
    }
    finish(self);
}
