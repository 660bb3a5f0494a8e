/* A write that stops early leaves the rest of its range as it was: lost, if the earlier writer fails.
 * A remnant is a command that follows such a write and carries that fate on. It moves no bytes. */
#ifndef MEMQUAY_MEMORY_TRACKING_REMNANTS_H
#define MEMQUAY_MEMORY_TRACKING_REMNANTS_H

#include "memory/tracking/plan.h"

/* Lists a remnant for each part of the use whose present writer has failed, or still may. */
mqy_result remnants_create(command *partial_write, const buffer_use *use, command_list *remnants);

/* After the write is submitted and recorded. Each remnant needs a write in hazards_reserve. */
void remnants_submit(const command_list *remnants);

#endif
