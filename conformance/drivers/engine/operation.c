#include "engine/operation.h"

#include "engine/record.h"
#include "engine/scheduler.h"

#include <stdlib.h>

typedef struct waiter {
    struct waiter *next;
    operation *work;
} waiter;

void operation_await(operation *work, milestone *awaited)
{
    if (awaited->is_reached)
        return;
    waiter *entry = engine_new(sizeof *entry);
    *entry = (waiter){awaited->waiters, work};
    awaited->waiters = entry;
    work->blockers++;
}

/* Adds the operations that waited only for this milestone to a stack. */
static operation *unblock(milestone *point, operation *stack)
{
    point->is_reached = true;
    if (point->watchers > 0)
        scheduler_wake_hosts();
    while (point->waiters) {
        waiter *entry = point->waiters;
        point->waiters = entry->next;
        if (--entry->work->blockers == 0) {
            entry->work->next = stack;
            stack = entry->work;
        }
        free(entry);
    }
    return stack;
}

/* One start can allow any number of others, hence a stack in place of recursion. */
static void start_all(operation *stack)
{
    while (stack) {
        operation *work = stack;
        stack = unblock(&work->started, work->next);
        scheduler_add(work);
    }
}

void milestone_reach(milestone *point)
{
    start_all(unblock(point, NULL));
}

void operation_submit(operation *work)
{
    if (extents_overlap(&work->to.area, &work->from.area))
        violation("overlap", "the source at %#" PRIxPTR " and the destination at %#" PRIxPTR " share bytes",
                  work->from.area.address, work->to.area.address);
    if (work->to.memory && work->to.memory->is_read_only)
        violation("read-only", "the destination at %#" PRIxPTR " was pinned for reading",
                  work->to.area.address);
    if (work->to.memory)
        work->to.memory->users++;
    if (work->from.memory)
        work->from.memory->users++;
    if (work->blockers == 0)
        start_all(work);
}

void operation_run(operation *work)
{
    if (!work->run)
        return;
    engine_unlock();
    work->run(work);
    record_operation(work);
    engine_lock();
}

void operation_retire(operation *work)
{
    if (work->to.memory)
        work->to.memory->users--;
    if (work->from.memory)
        work->from.memory->users--;
    milestone_reach(&work->finished);
    work->retire(work);
    free(work);
}
