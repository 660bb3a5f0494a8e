/* The path of a copy or a fill. What a port's flags mean for one is decided here, and nowhere else. */
#ifndef MEMQUAY_TRANSFER_COPY_PATH_H
#define MEMQUAY_TRANSFER_COPY_PATH_H

#include "queue/command.h"
#include "transfer/move.h"

typedef enum copy_route {
    ROUTE_HOST,    /* no device is at either end */
    ROUTE_DIRECT,  /* the adapter gets the ends as they are */
    ROUTE_STAGED,  /* the workers take it through their slots */
    ROUTE_BOUNCED, /* a small write is packed into pinned memory of its own, in the stream's order */
    ROUTE_SCRATCH, /* pixels pass through device memory */
    ROUTE_LISTED,  /* as direct, with the list of pieces in pinned memory of its own, for a kernel to read */
    ROUTE_LIST_STAGED /* the same, but the list passes through the workers' slots */
} copy_route;

/* Whether a source in host memory holds its bytes when the command is launched. */
typedef enum source_timing {
    BYTES_READY,
    BYTES_AFTER_DEPENDENCIES, /* only once the commands that it depends on have completed */
    BYTES_AFTER_STREAM        /* only once the stream has reached it */
} source_timing;

typedef struct copy_site {
    const mqy_port *port; /* the queue's */
    uint32_t reach;       /* likewise */
    source_timing source;
    bool can_bounce; /* pinned memory is to be had */
} copy_site;

typedef struct copy_path {
    copy_route route;
    command_mode mode;
    bool is_brief, takes_more; /* as in a command */
    /* A later write may take the bytes during its call, so the launch waits for this read. */
    bool settles;
    /* Asking the driver whether the host's end is pinned would cost more than it could gain. */
    bool trusts_pointer;
} copy_path;

/* A pure function. Of the ports it reads only the flags and the slot size. */
copy_path copy_path_choose(const move *work, const copy_site *site);

/* For a staged move: whether each slot has a list of its pieces, and whether the port's kernel reads that. */
bool copy_path_lists_in_slots(const move *work);
bool copy_path_has_kernel_for_slots(const move *work, const mqy_port *port);

/* Whether host memory of Memquay's own may stay unpinned for the port's copies. */
bool copy_path_allows_pageable(const mqy_port *port);

#endif
