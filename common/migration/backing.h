/* This room's part of a root: its places below the tiers, and its latest write-back. */
#ifndef MEMQUAY_MIGRATION_BACKING_H
#define MEMQUAY_MIGRATION_BACKING_H

#include "migration/write_back.h"

typedef struct backing {
    source *source;
    cache_file *file;
    write_back latest;
} backing;

#endif
