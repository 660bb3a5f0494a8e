/* Writing a safetensors file. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_WRITER_H
#define MEMQUAY_TOOLS_MEMQUAY_WRITER_H

#include "base/support.h"

#include <stdio.h>

/* A file that has a temporary name until it is whole. */
typedef struct writer {
    const char *path; /* the name that it is to get */
    char *temporary;
    int descriptor;
    char *header; /* its JSON so far, which is open */
    size_t header_size, header_capacity;
    bool is_in_metadata;
    uint64_t written; /* by the functions below */
    uint64_t data_size;
} writer;

/* Close it whatever the result. */
mqy_result writer_open(const char *path, writer *out);
/* Removes the file unless it was committed. */
void writer_close(writer *out);

/* First declare the metadata and the tensors, in the order of their data. */
mqy_result writer_declare_metadata(writer *out, const char *key, const char *value);
mqy_result writer_declare_tensor(writer *out, const char *name, const char *type, const uint64_t *shape,
                                 size_t rank, uint64_t size);
mqy_result writer_write_header(writer *out);
mqy_result writer_write(writer *out, const void *data, uint64_t size);
mqy_result writer_sync(writer *out);
/* Syncs it, closes it, and gives it its name, in place of any file that had it. */
mqy_result writer_commit(writer *out);

#endif
