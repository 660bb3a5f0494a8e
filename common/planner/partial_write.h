/* A write that stops early leaves the rest of its range as it was: lost, if the earlier writer fails. A tail
 * is a command that follows such a write and carries that fate on. It moves no bytes. */
#ifndef MEMQUAY_PLANNER_PARTIAL_WRITE_H
#define MEMQUAY_PLANNER_PARTIAL_WRITE_H

#include "planner/use.h"

/* Lists a tail for each part of the use whose present writer has failed, or still may. It adds the runs that
 * they write, which the hazards need reserved. */
mqy_result partial_write_create_tails(command *write, const buffer_use *use, command_list *tails,
                                      size_t *runs);
/* After the write is submitted and recorded. */
void partial_write_submit_tails(const command_list *tails);

#endif
