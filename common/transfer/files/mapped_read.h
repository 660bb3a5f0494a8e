/* Copies to a device from a file's pinned pages. Workers pin what is missing, ahead of the copies. */
#ifndef MEMQUAY_TRANSFER_FILES_MAPPED_READ_H
#define MEMQUAY_TRANSFER_FILES_MAPPED_READ_H

#include "pool/file_pages.h"
#include "transfer/files/segments.h"

/* Shorter runs would take too many mappings. */
#define SMALLEST_MAPPED_RUN MIB
#define MAPPED_PART_SIZE (32 * MIB)

typedef struct mapped_read {
    file_pages *pages;
    mqy_port *port;
    mqy_engine engine;
    int descriptor;
    const char *path;
    bool pins;      /* or else it takes only what is pinned already */
    bool pins_cold; /* also pages that are not cached, which the other routes read faster */
    bool keeps;     /* the pages are likely to be read again */
    void *argument;
    /* Optional. It reads the file's bytes [begin, end) by way of the slot, and fails if they are wrong. It is
     * called for each pinned range before that is first used, and again whenever the inode has changed. */
    mqy_result (*vet)(void *argument, uint64_t begin, uint64_t end, const mqy_slot *slot);
    /* Optional. It is told of bytes that have arrived, and may cancel the rest. */
    mqy_result (*advance)(void *argument, uint64_t bytes);
} mapped_read;

/* Moves what parts it can. It fails only where no other route should be tried. */
mqy_result mapped_read_run(const mapped_read *read, file_part *parts, size_t count);

#endif
