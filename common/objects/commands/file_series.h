/* What the pieces of a long file command share. They run in order. */
#ifndef MEMQUAY_OBJECTS_COMMANDS_FILE_SERIES_H
#define MEMQUAY_OBJECTS_COMMANDS_FILE_SERIES_H

#include "transfer/files/file.h"

typedef struct segment_outcome {
    uint64_t *callers; /* the segment's `transferred`, or NULL */
    uint64_t bytes;    /* so far */
} segment_outcome;

typedef struct file_series {
    object object;
    mqy_file *file;
    file_watch watch; /* of a read, from its first piece on */
    bool is_cancelled;
    size_t count;
    /* A copy of the caller's, with references to the buffers, since a progress function may let go of both
     * while later pieces are being queued. Their `transferred` leads to the outcomes. */
    mqy_segment *segments;
    segment_outcome outcomes[];
} file_series;

/* The descriptor's segments have been checked. */
mqy_result file_series_create(mqy_file *file, const mqy_file_transfer_desc *desc, file_series **created);
/* Once no more pieces will be queued. It drops the creator's reference, and accepts NULL. */
void file_series_close(file_series *self);

/* Gives the caller the bytes so far: zeros before the first piece, and the sums after the last. */
void file_series_report(const file_series *self);

#endif
