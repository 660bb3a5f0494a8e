#include "coherence/summaries.h"
#include "coherence/validity.h"

static void retain_command(uint64_t value)
{
    command_retain(command_at(value));
}

static void release_command(uint64_t value)
{
    command_release(command_at(value));
}

const range_value_ops command_values = {retain_command, release_command};

size_t coherence_size(place place_count)
{
    return sizeof(coherence) + place_count * sizeof(place_maps);
}

coherence *coherence_init(void *memory, const latch *lock, uint64_t size, place place_count)
{
    coherence *self = memory;
    self->lock = lock;
    self->size = size;
    self->place_count = place_count;
    for (place where = 0; where < place_count; where++)
        self->places[where].writers.runs.ops = &command_values;
    return self;
}

void coherence_drop_deferred_loss(coherence *self)
{
    deferred_loss *first = self->deferred_losses;
    self->deferred_losses = first->next;
    command_release(first->writer);
    object_release((object *)first->bytes.list);
    free(first);
}

void coherence_clear(coherence *self)
{
    while (self->deferred_losses)
        coherence_drop_deferred_loss(self);
    summaries_clear(self);
    stride_map_clear(&self->origins);
    for (place where = 0; where < self->place_count; where++) {
        stride_map_clear(&self->places[where].valid);
        stride_map_clear(&self->places[where].writers);
        range_map_clear(&self->places[where].unchecked);
    }
    for (size_t i = 0; i < self->track_count; i++)
        stride_map_clear(&self->tracks[i].readers);
    free(self->tracks);
}
