#include "eviction/recency.h"

void recency_unlist(recency *self, use_record *record)
{
    if (record->listed_as)
        range_map_assign(&self->order, record->listed_as, record->listed_as + 1, 0);
    record->listed_as = 0;
}

bool recency_list(recency *self, use_record *record)
{
    if (range_map_reserve(&self->order, 1) != MQY_OK)
        return false;
    recency_unlist(self, record);
    record->listed_as = record->last_used;
    range_map_assign(&self->order, record->listed_as, record->listed_as + 1, (uintptr_t)record);
    return true;
}

bool recency_condemn(recency *self, use_record *record)
{
    record->last_used = ++self->condemnations;
    return recency_list(self, record);
}

recency_walk recency_walk_all(atomic_uint_least64_t *clock)
{
    return (recency_walk){.end = ++*clock}; /* so that even the latest gets a new stamp at its next use */
}

recency_walk recency_walk_condemned(void)
{
    return (recency_walk){.end = FIRST_STAMP};
}

use_record *recency_next(recency *self, recency_walk *walk)
{
    for (range_entry entry; range_map_find(&self->order, walk->next, walk->end, &entry);) {
        use_record *record = (use_record *)(uintptr_t)entry.value;
        walk->next = entry.end;
        if (record->last_used == entry.begin || !recency_list(self, record))
            return record;
        walk->has_left_out |= record->listed_as >= walk->end;
    }
    return NULL;
}

void recency_step_back(recency_walk *walk)
{
    walk->next--;
}
