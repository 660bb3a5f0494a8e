/* Facts of the safetensors format that the reader and the command's writer share. */
#ifndef MEMQUAY_CHECKPOINT_FORMAT_H
#define MEMQUAY_CHECKPOINT_FORMAT_H

#include <stdint.h>

/* The format's limit on a header. An index file has the same. */
#define LARGEST_JSON UINT64_C(100000000)
#define METADATA_KEY "__metadata__"

#endif
