#include "planner/partial_write.h"

#include "coherence/hazards.h"

typedef struct tail {
    coherence *maps; /* valid only until it is submitted */
    place place;
    footprint bytes;
    uint64_t write_begin;
    const uint64_t *written;
    const command *write;
} tail;

typedef struct tail_search {
    command *write;
    const buffer_use *use;
    command_list *tails;
    size_t runs;
} tail_search;

_Static_assert(sizeof(tail) <= COMMAND_ARGUMENTS_SIZE, "a tail must fit in its command");

/* Its dependencies, the write and the earlier writer, are complete by now. */
static void find_intact_bytes(command *self)
{
    const tail *part = command_arguments(self);
    if (part->write->failure)
        return;
    self->intact_below = part->write_begin + *part->written;
    if (self->intact_below >= part->bytes.end)
        return;
    for (size_t i = 0; i < self->dependencies.count; i++) {
        const command *earlier = self->dependencies.links[i].command;
        self->intact_below = max_u64(self->intact_below, earlier->intact_below);
        /* Nobody else reports a fetch's own failure, and here it loses bytes. */
        if (earlier->role == ROLE_FETCH && earlier->failure && !earlier->failure->inherited)
            self->role = ROLE_WORK;
    }
}

static mqy_result add_tail(void *argument, const footprint *bytes, command *earlier)
{
    tail_search *search = argument;
    const buffer_use *use = search->use;
    if (command_is_settled(earlier, bytes->end))
        return MQY_OK;
    command *self;
    TRY(command_list_reserve(search->tails));
    TRY(command_create(search->write->queue, ROLE_SUPPORT, &self));
    command_list_append(search->tails, self, 0);
    command_release(self);

    *(tail *)command_arguments(self) =
        (tail){use->root->coherence, use->place, *bytes, use->bytes.begin, use->written, search->write};
    search->runs += footprint_runs(bytes);
    self->mode = RUN_WHEN_IDLE;
    self->prepare = find_intact_bytes;
    self->kept = object_retain(search->write->kept);
    TRY(command_depend(self, search->write, UINT64_MAX));
    return command_depend(self, earlier, bytes->end);
}

mqy_result partial_write_create_tails(command *write, const buffer_use *use, command_list *tails,
                                      size_t *runs)
{
    tail_search search = {write, use, tails, 0};
    TRY(hazards_visit_writers(use->root->coherence, use->place, &use->bytes, add_tail, &search));
    *runs += search.runs;
    return MQY_OK;
}

void partial_write_submit_tails(const command_list *tails)
{
    for (size_t i = 0; i < tails->count; i++) {
        command *self = tails->links[i].command;
        const tail *part = command_arguments(self);
        (void)queue_submit(self); /* never refused: see queue_submit */
        for (range_entry run = {0}; footprint_next(&part->bytes, run.end, &run);)
            hazards_set_writer(part->maps, part->place, &(footprint){.begin = run.begin, run.end}, self);
    }
}
