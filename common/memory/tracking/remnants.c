#include "memory/tracking/remnants.h"

#include "memory/tracking/hazards.h"

typedef struct remnant {
    root_buffer *root; /* valid only until it is submitted */
    place place;
    uint64_t begin, end;
    uint64_t write_begin;
    const uint64_t *written;
    const command *partial_write;
} remnant;

_Static_assert(sizeof(remnant) <= COMMAND_ARGUMENTS_SIZE, "a remnant must fit in its command");

/* Its dependencies, the write and the earlier writer, are complete by now. */
static void find_intact_bytes(command *self)
{
    const remnant *part = command_arguments(self);
    if (part->partial_write->failure)
        return;
    self->intact_below = part->write_begin + *part->written;
    if (self->intact_below >= part->end)
        return;
    for (size_t i = 0; i < self->dependencies.count; i++) {
        const command *earlier = self->dependencies.links[i].command;
        self->intact_below = max_u64(self->intact_below, earlier->intact_below);
        /* Nobody else reports a fetch's own failure, and here it loses bytes. */
        if (earlier->role == ROLE_FETCH && earlier->failure && !earlier->failure->inherited)
            self->role = ROLE_WORK;
    }
}

static mqy_result add_remnant(command *partial_write, const buffer_use *use, range_entry earlier,
                              command_list *remnants)
{
    command *self;
    TRY(command_list_reserve(remnants));
    TRY(command_create(partial_write->queue, ROLE_SUPPORT, &self));
    command_list_append(remnants, self, 0);
    command_release(self);

    remnant part = {use->root,
                    use->place,
                    max_u64(earlier.begin, use->bytes.begin),
                    min_u64(earlier.end, use->bytes.end),
                    use->bytes.begin,
                    use->written,
                    partial_write};
    *(remnant *)command_arguments(self) = part;
    self->mode = RUN_WHEN_IDLE;
    self->prepare = find_intact_bytes;
    self->kept = object_retain(partial_write->kept);
    TRY(command_depend(self, partial_write, UINT64_MAX));
    return command_depend(self, hazard_command(earlier), part.end);
}

mqy_result remnants_create(command *partial_write, const buffer_use *use, command_list *remnants)
{
    const range_map *writers = &use->root->replicas[use->place].writers;
    range_entry entry;
    for (uint64_t at = use->bytes.begin; range_map_find(writers, at, use->bytes.end, &entry);
         at = entry.end) {
        if (!command_is_settled(hazard_command(entry), entry.end))
            TRY(add_remnant(partial_write, use, entry, remnants));
    }
    return MQY_OK;
}

void remnants_submit(const command_list *remnants)
{
    for (size_t i = 0; i < remnants->count; i++) {
        command *self = remnants->links[i].command;
        const remnant *part = command_arguments(self);
        (void)queue_submit(self); /* never refused: see queue_submit */
        hazards_set_writer(part->root, part->place, part->begin, part->end, self);
    }
}
