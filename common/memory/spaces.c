#include "memory/spaces.h"

static latch lock;
static memory_space *spaces;

void spaces_add(memory_space *space)
{
    latch_lock(&lock);
    space->next = spaces;
    spaces = space;
    latch_unlock(&lock);
}

void spaces_remove(const memory_space *space)
{
    latch_lock(&lock);
    memory_space **link = &spaces;
    while (*link != space)
        link = &(*link)->next;
    *link = space->next;
    latch_unlock(&lock);
}

memory_space *spaces_find(bool (*is_wanted)(memory_space *space, void *argument), void *argument)
{
    latch_lock(&lock);
    memory_space *space = spaces;
    while (space && !is_wanted(space, argument))
        space = space->next;
    latch_unlock(&lock);
    return space;
}
