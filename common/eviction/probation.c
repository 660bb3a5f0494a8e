#include "eviction/probation.h"

enum {
    HARMLESS_SHARE = 8 /* a probation of up to this part of the tier is granted at once */
};

/* A longer one lets a scan push out as many bytes. So it must first have been missed for that many, which no
 * single change of working set does. */
void probation_note_regret(probation *self, uint64_t capacity, uint64_t size, absence gone)
{
    if (gone.from > self->regretted_at + (gone.until - gone.from) / 2)
        self->regret = self->risk = 0;
    self->regretted_at = gone.until;
    self->regret = min_u64(self->regret + size, 2 * capacity);
    self->risk = min_u64(max_u64(self->risk, gone.distance), capacity);
    if (self->risk > capacity / HARMLESS_SHARE && self->regret <= self->risk + self->risk / 8)
        return;
    self->length = max_u64(self->length, gone.distance);
    self->need = max_u64(self->need, gone.distance);
}

void probation_note_long_absence(probation *self, uint64_t size)
{
    self->regret -= min_u64(self->regret, size / 4);
}

void probation_note_end(probation *self, uint64_t capacity, uint64_t size, uint64_t span)
{
    self->need = max_u64(self->need, span + span / 4);
    self->ended += size;
    if (self->ended < capacity / 2)
        return;
    self->length = min_u64(self->length, self->need);
    self->ended = self->need = 0;
}
