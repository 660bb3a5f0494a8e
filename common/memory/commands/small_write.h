/* A command of its own costs a third as much as the driver's small write. So where nothing needs ordering,
 * a small write joins the one before it, whose fence and fate it would have shared anyway. */
#ifndef MEMQUAY_MEMORY_COMMANDS_SMALL_WRITE_H
#define MEMQUAY_MEMORY_COMMANDS_SMALL_WRITE_H

#include "memory/buffer.h"

/* The use is a write of one run, of at most MQY_SMALL_TRANSFER. Returns false if it needs a command. */
bool small_write_join(mqy_queue *queue, const buffer_use *use, const void *from);

#endif
