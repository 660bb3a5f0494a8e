/* Chooses a program's limits, and the kinds of its buffers and images under them. */
#include "generator.h"

/* A tier of 1 byte is passed by; the others hold one object or two. */
static uint64_t pick_limit(generator *self, uint64_t size)
{
    const uint64_t limits[] = {1, size, size, 2 * size};
    return limits[below(self, COUNT_OF(limits))];
}

/* Only written bytes spill, so a host tier that is smaller than an object is used too. */
static uint64_t pick_host_limit(generator *self, uint64_t size)
{
    const uint64_t limits[] = {1, size / 2, size, 2 * size};
    return limits[below(self, COUNT_OF(limits))];
}

void generate_limits(generator *self, uint64_t size)
{
    static const buffer_kind movable[] = {BUFFER_PLAIN,       BUFFER_PLAIN,    BUFFER_INITIALISED,
                                          BUFFER_FILE_BACKED, BUFFER_PRODUCED, BUFFER_ADOPTED};
    program *made = self->made;
    made->limits.device = self->style.thrashes || one_in(self, 3) ? 1 : pick_limit(self, size);
    made->limits.pinned = pick_host_limit(self, size);
    made->limits.system = pick_host_limit(self, size);
    made->limits.has_folder = self->style.thrashes || !one_in(self, 10);
    for (unsigned i = 0; i < self->buffers + self->images; i++) {
        buffer_plan *plan = &made->buffers[i];
        if (self->style.thrashes || self->style.only_buffers || !one_in(self, 5))
            plan->kind = movable[below(self, COUNT_OF(movable))];
        plan->skips_system_memory = one_in(self, 5);
    }
}

/* Where commands may fail, none may go in pieces, so only what is asked for leaves the device. */
void generate_pages(generator *self)
{
    program *made = self->made;
    if (made->may_fail)
        made->limits.device = GIB;
    for (buffer_plan *plan = made->buffers; plan < made->buffers + BUFFERS; plan++) {
        plan->page_size = one_in(self, 4) ? 2 * MODEL_PAGE : MODEL_PAGE;
        plan->has_fixed_address = made->may_fail || one_in(self, 2);
    }
}

step_kind pick_paging_step(generator *self)
{
    if (one_in(self, 3))
        return self->made->may_fail || one_in(self, 2) ? STEP_SET_PRIORITY : STEP_SET_LIMIT;
    return self->made->count > MOST_STEPS / 2 && one_in(self, 6) ? STEP_SHARE : STEP_EVICT;
}
