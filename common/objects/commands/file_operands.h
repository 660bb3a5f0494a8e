/* Checking a caller's segments, and turning them into what a file command keeps and uses. */
#ifndef MEMQUAY_OBJECTS_COMMANDS_FILE_OPERANDS_H
#define MEMQUAY_OBJECTS_COMMANDS_FILE_OPERANDS_H

#include "objects/buffer.h"
#include "objects/commands/file_series.h"
#include "objects/pointers/pointers.h"
#include "transfer/files/file.h"

typedef struct file_entry {
    mqy_file_segment segment;
    unsigned device; /* a position in the context, or NO_DEVICE */
    bool follows;    /* in its buffer, the entry before it. They are one use, which locates only the first */
    uint64_t *transferred; /* the caller's, or NULL */
    uint64_t device_bytes; /* that a read has written, once it has run */
} file_entry;

typedef struct file_command {
    object object;
    mqy_file *file;
    bool writes;
    bool is_from_source; /* see MQY_TRANSFER_FROM_SOURCE */
    uint64_t cancels;    /* the file's count at the call */
    mqy_progress_function *progress;
    void *user;
    file_series *series; /* with a reference; NULL unless it is a piece */
    bool is_first_piece, is_last_piece;
    uint64_t devices;          /* a bit for each device of the entries */
    size_t count;              /* of segments that are not empty */
    mqy_file_segment *request; /* room for that many */
    written_range *targets;    /* for a write, one for each of them, sorted; else NULL */
    file_entry entries[];
} file_command;

/* Needed only until the command has been submitted. */
typedef struct file_operands {
    buffer_use *uses;
    allocation **pointers;  /* each with a reference */
    written_range *targets; /* what is written outside buffers: addresses, or else bytes of the file */
    size_t use_count, pointer_count, target_count;
    buffer_use *open_use; /* the last entry's, unless that has none or may end early */
} file_operands;

/* For a whole call with MQY_TRANSFER_FROM_SOURCE, and not for its pieces. */
mqy_result file_operands_check_sources(const mqy_file *file, const mqy_file_transfer_desc *desc);

/* Both outputs start zeroed, and are to be released whatever the result. */
mqy_result file_command_create(mqy_queue *queue, mqy_file *file, const mqy_file_transfer_desc *desc,
                               file_command **created, file_operands *operands);
void file_operands_free(const file_operands *operands);

#endif
