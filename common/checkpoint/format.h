/* Facts of the safetensors format, and the limits in docs/checkpoints.md. */
#ifndef MEMQUAY_CHECKPOINT_FORMAT_H
#define MEMQUAY_CHECKPOINT_FORMAT_H

#include <stdint.h>

/* The format's limit on a header. An index file has the same. */
#define LARGEST_JSON UINT64_C(100000000)
#define METADATA_KEY "__metadata__"
#define WEIGHT_MAP_KEY "weight_map"
#define WEIGHTS_SUFFIX ".safetensors"
#define INDEX_SUFFIX WEIGHTS_SUFFIX ".index.json"

enum {
    MOST_TENSORS = 1000000,
    MOST_DIMENSIONS = 64,
    DEEPEST_JSON = 64,
    MOST_VALUES_IN_ENTRY = 100000
};

#endif
