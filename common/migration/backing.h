/* This room's part of a root: its places below the tiers. */
#ifndef MEMQUAY_MIGRATION_BACKING_H
#define MEMQUAY_MIGRATION_BACKING_H

#include "migration/root.h"

typedef struct backing {
    source *source;
    cache_file *file;
    command *disk_write_back; /* the latest, or NULL */
} backing;

#endif
