/* An open view or mapping is a use in two commands. The opening waits for what conflicts, and records
 * nothing, since later conflicts are refused. The closing is recorded as the use. All of this needs the
 * root's lock. */
#ifndef MEMQUAY_PLANNER_OPEN_RANGE_H
#define MEMQUAY_PLANNER_OPEN_RANGE_H

#include "coherence/open_uses.h"
#include "planner/plan.h"

typedef struct open_range {
    open_use entry; /* its queue is a view's, from the start */
    buffer_use use;
    command *opening; /* with a reference; NULL for an empty one, which is never listed */
    bool is_listed;
    failure *loss; /* once it has been abandoned */
} open_range;

/* For a view's, where zeroing all of it would cost too much. It needs no lock. */
static inline void open_range_init(open_range *self, const buffer_use *use, mqy_queue *queue)
{
    self->entry.queue = queue;
    self->entry.long_command = NULL;
    self->use = *use;
    self->opening = NULL;
    self->is_listed = false;
    self->loss = NULL;
}

/* It pins the root. */
void open_range_list(open_range *self);
/* Does nothing if it is not listed. */
void open_range_unlist(open_range *self);
/* MQY_ERROR_BUSY if one conflicts with the use. For a long command's, the plan waits instead. */
mqy_result open_ranges_check(plan *work, const buffer_use *use, mqy_queue *exempt);

/* What the command that ends a view records. It needs no lock. */
static inline void open_range_closing_use(const open_range *self, buffer_use *use)
{
    *use = self->use;
    use->writes |= use->may_write;
}

/* Makes that command fail if the view's work does. It may end several views of its queue. */
mqy_result open_range_order_closing(const open_range *self, command *closing);
/* All of it for one view: records its use, behind the work now on its stream. */
mqy_result open_range_close_view(plan *work, const open_range *self);
/* For a mapping that writes, and whose owner could not close it: its bytes are lost for that reason. Where
 * not even that can be recorded, it stays for their next use to settle. It starts an allocation, which this
 * takes over. */
void open_range_abandon(plan *work, open_range *self, failure *loss);
/* For a root that nothing holds, so that all are abandoned ones. */
void open_ranges_drop_all(const root_buffer *root);

#endif
