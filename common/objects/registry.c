#include "objects/registry.h"

static latch lock = {.rank = RANK_CONTEXTS};
static registry *first;

void registry_open(registry *self, memory_space *space)
{
    self->space = space;
    self->catalog_lock.rank = RANK_CATALOG;
    space->registry = self;
    latch_lock(&lock);
    self->next = first;
    first = self;
    latch_unlock(&lock);
}

void registry_unlist(const registry *self)
{
    latch_lock(&lock);
    registry **link = &first;
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    latch_unlock(&lock);
}

memory_space *spaces_find(bool (*is_wanted)(memory_space *space, void *argument), void *argument)
{
    latch_lock(&lock);
    registry *each = first;
    while (each && !is_wanted(each->space, argument))
        each = each->next;
    memory_space *found = each ? each->space : NULL;
    latch_unlock(&lock);
    return found;
}
