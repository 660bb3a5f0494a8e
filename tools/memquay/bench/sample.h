/* The benchmark's file: a checkpoint shaped like a transformer, of random BF16 bits. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_SAMPLE_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_SAMPLE_H

#include "writer.h"

/* Writes whole layers until the data has at least that size. */
mqy_result sample_write(writer *out, uint64_t least_size);

/* The same bits for the same index, in every run. */
uint64_t sample_random_word(uint64_t index);

#endif
