/* Tells the trace layer why bytes move. All of it needs the layer. */
#ifndef MEMQUAY_MIGRATION_REASONS_H
#define MEMQUAY_MIGRATION_REASONS_H

#include "migration/hops.h"
#include "queue/command_trace.h"

enum {
    REASON_SIZE = 384
};

const char *place_name(const memory_space *space, place where);
void explain_object(trace_arguments *arguments, const root_buffer *root);
/* For the copy of a batch. */
void explain_migration(command_trace *copy, const root_buffer *root, const hop *first, place where,
                       bool is_write_back);

#endif
