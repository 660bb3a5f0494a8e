/* An index file: {"metadata": {...}, "weight_map": {tensor: file}}. */
#ifndef MEMQUAY_CHECKPOINT_INDEX_H
#define MEMQUAY_CHECKPOINT_INDEX_H

#include "checkpoint/model.h"

#include <limits.h>

typedef struct index_file {
    char *path;
    json_t *weight_map, *metadata;
    json_t *error;      /* what a server sends in place of the file */
    const char **files; /* those that it names, each once, in order */
    size_t file_count;
} index_file;

/* Free it whatever the result. */
mqy_result index_read(const char *path, index_file *index);
void index_free(index_file *index);

/* Where one of its files is, or would be. */
mqy_result index_locate(const index_file *index, const char *name, char path[PATH_MAX]);

mqy_result index_add(mqy_checkpoint *checkpoint, const index_file *index);

#endif
