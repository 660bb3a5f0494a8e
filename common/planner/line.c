#include "planner/line.h"

/* With NULL, the line's end. */
static line_waiter **link_to(line *self, const line_waiter *waiter)
{
    assert_held(&self->lock);
    line_waiter **link = &self->first;
    while (*link != waiter)
        link = &(*link)->next;
    return link;
}

/* Those after the first that is asleep are waiting for that one too. */
static void wake_next(line_waiter *after)
{
    for (line_waiter *next = after; next; next = next->next) {
        if (next->may_go.waiters > 0) {
            condition_signal(&next->may_go);
            return;
        }
    }
}

void line_join(line *self, line_waiter *waiter)
{
    *waiter = (line_waiter){.stalled_from_ns = NO_DEADLINE};
    latch_lock(&self->lock);
    *link_to(self, NULL) = waiter;
    self->tier->pool->waiters++;
    latch_unlock(&self->lock);
}

static uint64_t all_stalled_from_ns(const line *self, const line_waiter *before)
{
    uint64_t latest = 0;
    for (const line_waiter *each = self->first; each != before; each = each->next)
        latest = max_u64(latest, each->stalled_from_ns);
    return latest;
}

bool line_is_served(line *self, const line_waiter *waiter)
{
    latch_lock(&self->lock);
    bool is_served = all_stalled_from_ns(self, waiter) <= process_now_ns();
    latch_unlock(&self->lock);
    return is_served;
}

static void begin_service(line_waiter *waiter, uint64_t stalled_from_ns, bool has_slept)
{
    if (has_slept || waiter->stalled_from_ns == NO_DEADLINE)
        wake_next(waiter->next);
    if (waiter->stalled_from_ns != 0)
        waiter->stalled_from_ns = stalled_from_ns;
}

bool line_try_service(line *self, line_waiter *waiter, uint64_t patience_ns)
{
    latch_lock(&self->lock);
    uint64_t now_ns = process_now_ns();
    bool is_served = all_stalled_from_ns(self, waiter) <= now_ns;
    if (is_served)
        begin_service(waiter, now_ns + patience_ns, false);
    latch_unlock(&self->lock);
    return is_served;
}

void line_await_service(line *self, line_waiter *waiter, uint64_t patience_ns)
{
    latch_lock(&self->lock);
    bool has_slept = false;
    uint64_t now_ns;
    for (uint64_t from_ns; (from_ns = all_stalled_from_ns(self, waiter)) > (now_ns = process_now_ns());) {
        condition_wait(&waiter->may_go, &self->lock, from_ns);
        has_slept = true;
    }
    begin_service(waiter, now_ns + patience_ns, has_slept);
    latch_unlock(&self->lock);
}

void line_set_stalled_from(line *self, line_waiter *waiter, uint64_t time_ns)
{
    latch_lock(&self->lock);
    if (time_ns < waiter->stalled_from_ns)
        wake_next(waiter->next);
    waiter->stalled_from_ns = time_ns;
    latch_unlock(&self->lock);
}

void line_leave(line *self, line_waiter *waiter)
{
    latch_lock(&self->lock);
    *link_to(self, waiter) = waiter->next;
    self->tier->pool->waiters--;
    wake_next(waiter->next);
    latch_unlock(&self->lock);
}
