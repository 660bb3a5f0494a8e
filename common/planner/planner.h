/* This room's part of a context. */
#ifndef MEMQUAY_PLANNER_PLANNER_H
#define MEMQUAY_PLANNER_PLANNER_H

#include "planner/line.h"
#include "residency/space.h"

typedef struct planner planner;

/* The space's tiers have been set up. Free it with free. */
mqy_result planner_create(memory_space *space, planner **created);
line *planner_line(planner *self, const tier *of);

/* For threads that wait until a view or mapping has closed. */
uint64_t planner_closings(const planner *self);
void planner_note_closing(planner *self);
/* Waits until there have been more than before. Returns false once the deadline has passed. */
bool planner_await_closing(planner *self, uint64_t before, uint64_t deadline_ns);

#endif
