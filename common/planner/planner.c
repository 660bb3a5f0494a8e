#include "planner/planner.h"

struct planner {
    latch closing_lock;
    condition has_closed;
    atomic_uint_least64_t closings;
    atomic_uint closing_waiters;
    line lines[]; /* from PLACE_HOST on */
};

mqy_result planner_create(memory_space *space, planner **created)
{
    planner *self = calloc(1, sizeof *self + (space_place_count(space) - PLACE_HOST) * sizeof(line));
    if (!self)
        return FAIL_NO_MEMORY("a context");
    for (place where = PLACE_HOST; where < space_place_count(space); where++)
        self->lines[where - PLACE_HOST].tier = &space->tiers[where];
    *created = self;
    return MQY_OK;
}

line *planner_line(planner *self, const tier *of)
{
    return &self->lines[of->place - PLACE_HOST];
}

uint64_t planner_closings(const planner *self)
{
    return self->closings;
}

void planner_note_closing(planner *self)
{
    self->closings++;
    if (self->closing_waiters == 0)
        return;
    latch_lock(&self->closing_lock);
    condition_broadcast(&self->has_closed);
    latch_unlock(&self->closing_lock);
}

bool planner_await_closing(planner *self, uint64_t before, uint64_t deadline_ns)
{
    bool is_in_time = process_now_ns() < deadline_ns;
    latch_lock(&self->closing_lock);
    self->closing_waiters++;
    while (is_in_time && self->closings == before)
        is_in_time = condition_wait(&self->has_closed, &self->closing_lock, deadline_ns);
    self->closing_waiters--;
    latch_unlock(&self->closing_lock);
    return is_in_time;
}
