#include "eviction/blockers.h"

#include "queue/callers_code.h"

void blockers_note_own_copy(blockers *self, command *copy)
{
    command *before = self->own_copy;
    self->own_copy = command_retain(copy);
    command_release(before);
}

/* A stall costs one wait, however many calls meet it. */
bool blockers_note_user(blockers *self, command *user, bool has_patience)
{
    if (self->user && self->user->queue == user->queue && self->user->sequence >= user->sequence)
        return true;
    if (has_patience && !queue_is_overdue(user->queue) && !command_awaits_caller(user)) {
        if (!self->user)
            self->user = command_retain(user);
        return true;
    }
    if (!self->is_stalled_on_device)
        *(command_may_await_caller(user) ? &self->is_stalled_behind_caller : &self->is_stalled_on_device) =
            true;
    return false;
}

void blockers_forget(blockers *self)
{
    command_release(self->own_copy);
    command_release(self->user);
    *self = (blockers){0};
}
