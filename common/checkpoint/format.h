/* Facts of the safetensors format, and the limits in docs/checkpoints.md. */
#ifndef MEMQUAY_CHECKPOINT_FORMAT_H
#define MEMQUAY_CHECKPOINT_FORMAT_H

#include <stdint.h>

/* The format's limit on a header. An index file has the same. */
#define LARGEST_JSON UINT64_C(100000000)
#define METADATA_KEY "__metadata__"
#define WEIGHT_MAP_KEY "weight_map"
#define WEIGHTS_SUFFIX ".safetensors"
#define WEIGHTS_PATTERN "*" WEIGHTS_SUFFIX
#define INDEX_PATTERN                                                                     \
    "*" WEIGHTS_SUFFIX "*.index*.json" /* a variant's name goes on either side of "index" \
                                        */

/* What stands for U+0000 in a C string, as in Java's modified UTF-8. No valid text has these bytes. */
#define NUL_IN_TEXT "\xc0\x80"

enum {
    MOST_TENSORS = 1000000,
    MOST_DIMENSIONS = 64,
    DEEPEST_JSON = 64,
    MOST_VALUES_IN_ENTRY = 100000
};

#endif
