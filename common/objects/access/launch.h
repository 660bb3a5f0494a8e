/* The command that calls the caller's launch function. */
#ifndef MEMQUAY_OBJECTS_ACCESS_LAUNCH_H
#define MEMQUAY_OBJECTS_ACCESS_LAUNCH_H

#include "objects/access/view.h"

typedef struct launch_request {
    const mqy_view_desc *descs;
    size_t count;
    mqy_launch_function *function;
    void *user;
    const mqy_view *last_view; /* optional: one more, which is copied */
    command *its_writer;       /* optional */
} launch_request;

mqy_result launch_submit(const char *what, mqy_queue *queue, const launch_request *request,
                         command **submitted);
/* Follows it, once the caller holds no lock, and drops its references to the command and the queue. */
void launch_run_if_left(command *submitted);

#endif
