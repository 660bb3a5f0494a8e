/* The paths that a port offers between a file and its memory. What its flags mean for a file is decided here,
 * and nowhere else. */
#ifndef MEMQUAY_TRANSFER_FILES_FILE_PATH_H
#define MEMQUAY_TRANSFER_FILES_FILE_PATH_H

#include "base/support.h"

#include <memquay/adapter.h>

typedef struct file_task {
    bool writes;
    mqy_file_flags forced_route;    /* or zero */
    uint64_t copy_count, copy_size; /* of the segments that need no conversion */
    uint64_t convert_size;          /* of the others */
    bool is_repeated;               /* the bytes have been read before, or are likely to be read again */
    bool has_pinned_pages;          /* of this file, for this port */
    bool expects_kernels;           /* of the caller's, meanwhile */
    bool wants_copy_engine;         /* the queue has asked for one, for copies with the host */
    unsigned workers;
} file_task;

typedef struct file_path {
    bool tries_storage, tries_mapping;
    /* Whether the mapped route pins more than it finds pinned, and keeps that even where it could unpin. */
    bool pins_pages, keeps_pages;
    bool tries_scratch;
    /* Whether the convert slot, on its engine, takes copies too: small ones, or a share of all. */
    bool scatters, shares_link;
    bool kernels_read_slots;
} file_path;

/* A pure function. Of the port it reads only the flags and the engines. */
file_path file_path_choose(const file_task *task, const mqy_port *port);

#endif
