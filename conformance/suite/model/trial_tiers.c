/* What only programs with limits have: sources, freezing, and the evidence of evictions. */
#include "trial.h"

#include "suite/spilling/support.h"

static mqy_result produce(void *user, void *to, uint64_t size)
{
    producer *self = user;
    self->calls++;
    memcpy(to, self->contents, size);
    return MQY_OK;
}

const mqy_source *trial_source(trial *self, unsigned index, const uint8_t *contents, mqy_source *storage)
{
    buffer_kind kind = self->source->buffers[index].kind;
    *storage = (mqy_source){.struct_size = sizeof *storage};
    if (kind == BUFFER_FILE_BACKED) {
        storage->file = self->file;
        storage->file_offset = (uint64_t)(contents - self->bed->noise);
    } else if (kind == BUFFER_PRODUCED) {
        self->producers[index].contents = contents;
        storage->produce = produce;
        storage->user = &self->producers[index];
    }
    return storage->file || storage->produce ? storage : NULL;
}

mqy_wrap_desc trial_donation(const trial *self, unsigned index, const uint8_t *contents)
{
    return (mqy_wrap_desc){.struct_size = sizeof(mqy_wrap_desc),
                           .memory = donation(contents, self->source->windows[index].size),
                           .flags = MQY_NATIVE_OWNED};
}

bool trial_writes_frozen(const trial *self, const step *next)
{
    for (const region *use = next->regions; use < next->regions + next->count; use++) {
        unsigned root = region_in_buffer(self->source, *use).window;
        if (root != HOST_WINDOW && region_writes(use) && self->is_frozen[root])
            return true;
    }
    return false;
}

/* The largest open view or mapping that writes it, or NULL. */
static const region *open_writer(const trial *self, unsigned root)
{
    const region *largest = NULL;
    for (const open_access *open = self->slots; open < self->slots + SLOTS; open++) {
        for (size_t i = 0; open->opener && i < open->opener->count; i++) {
            const region *use = &open->uses[i];
            if (use->window == root && region_writes(use) && (!largest || use->width > largest->width))
                largest = use;
        }
    }
    return largest;
}

void step_freeze(trial *self, const step *next, trial_queue *queue)
{
    (void)queue;
    unsigned root = next->regions->window;
    const region *writer = open_writer(self, root);
    /* Whether an empty view is in the way is left open. */
    if (writer && writer->width == 0)
        return;
    mqy_result result = is_image(root) ? mqy_image_set_policy(self->images[root], MQY_POLICY_IMMUTABLE)
                                       : mqy_buffer_set_policy(self->windows[root], MQY_POLICY_IMMUTABLE);
    self->is_frozen[root] = trial_check_result(self, "the call", result, writer ? MQY_ERROR_BUSY : MQY_OK);
}

/* Initial data starts in host memory, so only what a device wrote shows that eviction got there. */
static void note_tiers(trial *self, unsigned buffer)
{
    uint64_t size = self->source->windows[buffer].size;
    mqy_range_info info = {.struct_size = sizeof info};
    for (uint64_t at = 0, parts = 0; at < size && parts < 16; at += info.size, parts++) {
        OK(mqy_buffer_locate(self->windows[buffer], at, size - at, &info));
        if (info.devices != 0 || self->model.states[buffer][at].origin >= DEVICES)
            continue;
        for (tier where = 0; where < TIERS; where++)
            self->outcome->seen.reached[where] |= info.flags == flags_in(where);
    }
}

void trial_note_pressure(trial *self, const step *done)
{
    if (!is_tight(self->source))
        return;
    pressure *seen = &self->outcome->seen;
    mqy_stats before = self->stats;
    self->stats = stats_of(self->context);
    seen->spilled_bytes = self->stats.spilled_bytes;
    if (done->count == 0 || done->kind == STEP_LOCATE || done->kind == STEP_FREEZE ||
        done->kind == STEP_SET_PRIORITY)
        return;
    seen->commands++;
    if (self->stats.evicted_bytes == before.evicted_bytes) {
        seen->growing += self->stats.device_bytes > before.device_bytes;
        return;
    }
    seen->evicting++;
    for (unsigned i = 0; i < BUFFERS; i++) {
        if (self->homes[i] == NOWHERE)
            note_tiers(self, i);
    }
}

uint64_t bytes_in_tiers(mqy_context *context)
{
    mqy_stats stats = stats_of(context);
    return stats.device_bytes + stats.pinned_bytes + stats.system_bytes;
}

void trial_check_tiers_are_empty(trial *self)
{
    if (!is_tight(self->source))
        return;
    trial_check_result(self, "the sync", mqy_context_sync(self->context), MQY_OK);
    WAIT_UNTIL(bytes_in_tiers(self->context) == 0);
    if (bytes_in_tiers(self->context) > 0)
        trial_complain(self, "the tiers still count %" PRIu64 " bytes", bytes_in_tiers(self->context));
}

void trial_check_producers(trial *self)
{
    for (unsigned i = 0; i < ROOTS; i++) {
        if (self->producers[i].calls > 1)
            trial_complain(self, "a producer was called %u times", self->producers[i].calls);
    }
}

void trial_check_folder_is_empty(trial *self)
{
    if (!self->source->limits.has_folder)
        return;
    WAIT_UNTIL(count_entries("*") == 0);
    if (count_entries("*") > 0)
        trial_complain(self, "%s outlives the context", first_entry("*"));
}
