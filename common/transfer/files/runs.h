/* The system calls that move segments between a file and host memory. Neighbours share a call. */
#ifndef MEMQUAY_TRANSFER_FILES_RUNS_H
#define MEMQUAY_TRANSFER_FILES_RUNS_H

#include "transfer/files/transfer.h"

#include <unistd.h>

/* Copying this much takes about as long as another call. */
#define LONGEST_BUFFERED_GAP (4 * KIB)
/* A longer run is not worth a second copy, to save a buffered call. */
#define LONGEST_MERGED_RUN (16 * KIB)
/* A page must not be written both directly and through the cache. */
#define DIRECT_WRITE_ALIGNMENT ((uint64_t)getpagesize())

/* For workers. Only segments that follow each other in file order share a call. Their device locations are
 * addresses of the host's. direct is a descriptor with O_DIRECT, or -1; what it refuses goes through the
 * cache. */
mqy_result file_runs_move(file_transfer *transfer, int direct, const mqy_file_segment *segments,
                          size_t count);

#endif
