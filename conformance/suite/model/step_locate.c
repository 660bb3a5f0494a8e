/* Walks a range with mqy_buffer_locate, and compares each byte's answer with the oracle's. */
#include "trial.h"

static mqy_range_info describe(const trial *self, unsigned buffer, byte_state byte)
{
    mqy_range_info info = {.last_writer = byte.origin < DEVICES ? self->devices[byte.origin] : NULL};
    if (byte.lost) {
        info.flags = MQY_RANGE_LOST;
        return info;
    }
    /* A buffer's host memory may be an integrated device's too. */
    unsigned host = self->homes[buffer] == NOWHERE ? ON_HOST : self->homes[buffer];
    info.devices = byte.valid & ((1U << DEVICES) - 1);
    info.flags =
        (byte.valid >> host & 1 ? MQY_RANGE_ON_HOST : 0) | (byte.origin == NOWHERE ? MQY_RANGE_UNWRITTEN : 0);
    return info;
}

/* Under limits, written bytes may lie anywhere, but must lie somewhere. */
static bool is_plausible(byte_state byte, const mqy_range_info *got)
{
    bool said_unwritten = (got->flags & MQY_RANGE_UNWRITTEN) != 0;
    if ((got->flags & MQY_RANGE_LOST) || said_unwritten != (byte.origin == NOWHERE))
        return false;
    if ((got->flags & MQY_RANGE_IN_PINNED) && !(got->flags & MQY_RANGE_ON_HOST))
        return false;
    return got->devices != 0 || got->flags != 0;
}

static bool agrees(const trial *self, unsigned buffer, byte_state byte, const mqy_range_info *got)
{
    bool said_lost = got->flags == MQY_RANGE_LOST && got->devices == 0;
    if (byte.lost)
        return said_lost || !self->is_settled;
    if (byte.unsure)
        return !said_lost;
    if (is_tight(self->source))
        return is_plausible(byte, got);
    mqy_range_info wanted = describe(self, buffer, byte);
    return got->devices == wanted.devices && got->flags == wanted.flags &&
           got->last_writer == wanted.last_writer;
}

static bool check_part(trial *self, const region *use, uint64_t begin, const mqy_range_info *got)
{
    if (got->size == 0 || got->size > use->width - begin) {
        trial_complain(self, "the part at byte %" PRIu64 " has %" PRIu64 " bytes", begin, got->size);
        return false;
    }
    const byte_state *states = self->model.states[use->window] + use->offset;
    for (uint64_t at = begin; at < begin + got->size; at++) {
        if (agrees(self, use->window, states[at], got))
            continue;
        mqy_range_info wanted = describe(self, use->window, states[at]);
        trial_complain(
            self, "byte %" PRIu64 " has devices 0x%x and flags 0x%x%s, and should have 0x%x and 0x%x", at,
            got->devices, got->flags, got->last_writer == wanted.last_writer ? "" : ", the wrong last writer",
            wanted.devices, wanted.flags);
        return false;
    }
    return true;
}

void step_locate(trial *self, const step *next, trial_queue *queue)
{
    (void)queue;
    const region *range = next->regions;
    region use = region_in_buffer(self->source, *range);
    mqy_range_info info = {.struct_size = sizeof info};
    for (uint64_t at = 0; at < range->width; at += info.size) {
        mqy_result result =
            mqy_buffer_locate(self->windows[range->window], range->offset + at, range->width - at, &info);
        if (!trial_check_result(self, "the call", result, MQY_OK) || !check_part(self, &use, at, &info))
            return;
    }
}
