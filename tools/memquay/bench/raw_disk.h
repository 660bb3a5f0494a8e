/* What the disk itself can do: threads that read or write with O_DIRECT, and no device. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_RAW_DISK_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_RAW_DISK_H

#include "scratch.h"

#define DIRECT_ALIGNMENT (4 * KIB)

typedef struct disk_setting {
    unsigned threads;
    uint64_t piece_size;
} disk_setting;

typedef struct disk_transfer {
    char *memory; /* it and the size are aligned */
    uint64_t size;
    bool writes; /* to space that is allocated first; the time includes an fsync */
    disk_setting setting;
} disk_transfer;

/* MQY_ERROR_UNSUPPORTED where the file system refuses O_DIRECT. */
mqy_result raw_disk_time(const scratch *file, const disk_transfer *transfer, double *seconds);

#endif
