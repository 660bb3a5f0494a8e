/* The live contexts, for what concerns them all. */
#ifndef MEMQUAY_MEMORY_SPACES_H
#define MEMQUAY_MEMORY_SPACES_H

#include "memory/space.h"

void spaces_add(memory_space *space);
void spaces_remove(const memory_space *space);
/* The first for which the function returns true, or NULL. It is called under a lock that comes before all of
 * a context's own, and may meet one whose last release has begun. */
memory_space *spaces_find(bool (*is_wanted)(memory_space *space, void *argument), void *argument);

#endif
