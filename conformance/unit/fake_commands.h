/* Commands that do nothing, on queues that are only names. They stand in for the queue layer, and complete or
 * fail when a test says so. */
#ifndef MEMQUAY_UNIT_FAKE_COMMANDS_H
#define MEMQUAY_UNIT_FAKE_COMMANDS_H

#include "queue/command.h"

enum {
    FAKE_QUEUES = 3
};

mqy_queue *fake_queue(size_t index);
/* With one reference. Its memory stays until fake_commands_end, and its links hold no references. */
command *fake_create(mqy_queue *queue, command_role role);
void fake_submit(command *self);
/* A writer_join. */
mqy_result fake_join(mqy_queue *queue, const command_link *writers, size_t count, command **joined);
bool fake_is_join(const command *self);

/* Whether links and the queues' order put the one behind the other. Both are submitted. */
bool fake_follows(command *later, const command *earlier);
/* Completes it, and all that it follows. A join inherits its writers' failures. */
void fake_complete(command *self);
/* For one that is not complete, and has not failed. */
void fake_fail(command *self, uint64_t intact_below);

/* The submitted commands, by their sequence numbers, which count from 0 across all queues. */
size_t fake_count(void);
command *fake_at(size_t sequence);
/* Calls of command_depend, since the first of those was created. */
size_t fake_depend_calls(void);
size_t fake_retain_calls(void); /* likewise */
/* Checks that no reference is left, and frees them all. */
void fake_commands_end(void);

#endif
