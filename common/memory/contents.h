/* A new root's first contents. All of it needs the root's lock. */
#ifndef MEMQUAY_MEMORY_CONTENTS_H
#define MEMQUAY_MEMORY_CONTENTS_H

#include "memory/buffer.h"

/* Gives it host memory, into which the caller copies them. */
mqy_result contents_start_on_host(root_buffer *root, char **address);
/* source may be NULL. other_contents says that the descriptor has those too. */
mqy_result contents_start_in_source(const char *what, root_buffer *root, const mqy_source *desc,
                                    bool other_contents);
/* If the root has a producer that the use needs, queues it beside the queue. */
mqy_result contents_produce_for(mqy_queue *queue, const buffer_use *use);

#endif
