/* Writing persistent roots to the cache folder. A save is a command that reads all of a root there, and so
 * fetches what is missing; then it publishes the file. */
#ifndef MEMQUAY_OBJECTS_SAVING_H
#define MEMQUAY_OBJECTS_SAVING_H

#include "objects/root.h"
#include "planner/plan.h"

/* As a step of a plan that has only that root, and no queue. */
mqy_result saving_start(plan *work);
/* At a persistent root's last release. */
void saving_finish(root_buffer *root);
/* Waits for any save of that key. If a name is given, here and below, a save of another name does not count.
 */
mqy_result saving_await(const char *what, memory_space *space, uint64_t key, const char *name);
/* With the catalog's lock held. Returns whether there was a save of that key. */
bool saving_cancel(memory_space *space, uint64_t key, const char *name);
/* Waits for all, and tries those again that have failed. */
mqy_result saving_sync(memory_space *space);
/* Once the context's jobs have ended. */
void saving_forget_all(memory_space *space);

#endif
