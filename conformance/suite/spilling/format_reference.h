/* Persistent files in plain C, from the words of docs/cache-folder.md. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SPILLING_FORMAT_REFERENCE_H
#define MEMQUAY_CONFORMANCE_SUITE_SPILLING_FORMAT_REFERENCE_H

#include "support.h"

enum {
    VERSION_OFFSET = 8,
    FIELDS_END = 72
};

uint64_t reference_key(const char *name);
/* Of the object's file, in the test's cache folder. */
const char *reference_path(const char *name);
/* image is NULL for a buffer. */
file_bytes reference_file(const char *name, const void *contents, uint64_t size, const mqy_image_desc *image);

#endif
