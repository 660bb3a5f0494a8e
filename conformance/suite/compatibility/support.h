/* Callers that were built against older or newer headers, whose structs have other sizes than ours. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_COMPATIBILITY_SUPPORT_H
#define MEMQUAY_CONFORMANCE_SUITE_COMPATIBILITY_SUPPORT_H

#include "suite/checkpoints/support.h"

#include <memquay/checkpoint.h>

enum {
    SEEN_SIZE = 64
};

/* Calls the library with the struct. Where that succeeds, it stores in seen what has come of it. */
typedef mqy_result struct_reader(const void *given, void *seen);
/* Has the library fill in the struct. */
typedef mqy_result struct_writer(void *given);

/* At each shorter size, the struct must do what it does with the rest zeroed. A longer one must work while
 * its tail is zero, and only then. An array has count of them. Returns what the whole struct has led to. */
const void *check_read_at_every_size(struct_reader *call, const void *whole, size_t count);
/* A shorter struct must get the start of what a whole one gets, and a longer one zeros after it. whole
 * arrives with what the call needs, which lies within the first needed bytes, and is filled in. */
void check_written_at_every_size(struct_writer *call, void *whole, size_t needed);

/* A 4 by 2 image of bytes. The test is unsupported on a device without such images. */
mqy_image_desc small_image_desc(void);

/* A part of the topic "struct-sizes". */
int run_description_sizes(void);

#endif
