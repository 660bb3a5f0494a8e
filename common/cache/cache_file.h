/* One object's file in the cache folder: a store that checks what it reads. It starts in the work folder, and
 * goes with its last release unless it has been published. It is opened for each use, since a process may
 * have far more objects than descriptors. */
#ifndef MEMQUAY_CACHE_CACHE_FILE_H
#define MEMQUAY_CACHE_CACHE_FILE_H

#include "cache/damage.h"
#include "cache/folder.h"
#include "cache/format.h"
#include "queue/command.h"
#include "transfer/store.h"

typedef struct cache_file {
    store store;
    cache_folder *folder;
    uint64_t size;
    uint64_t *checksums; /* of the blocks as they are in the file, bytes that are not valid included */
    bool *is_written;    /* for each block */
    latch edge_lock;     /* held while a block is read or written in part, or after trouble */
    atomic_bool has_had_trouble;
    /* Of blocks that were found damaged, and may have been started afresh: the bytes that have not been
     * written since. A change takes both locks, so that a reader need not wait for the disk. */
    damage_map damage;
    latch damage_lock;
    atomic_bool has_spilled; /* so blocks may have lain there for any time when it is saved */

    latch flush_lock; /* held while it is flushed or published */
    /* In all, and of those before the latest flush that succeeded. */
    atomic_uint_least64_t written_bytes, flushed_bytes;
    atomic_uint_least64_t doubts, cleared_doubts;
    command *save; /* the latest that is to publish it, or NULL; its root's lock guards it */

    latch lock;                /* guards the rest */
    entry_name name;           /* in the work folder, or empty */
    atomic_uint_least64_t key; /* once it is published */
    int descriptor;            /* of a published file that cannot have a link in the work folder; else -1 */
    bool is_withdrawn;
} cache_file;

/* It touches the disk only when it is first written. */
mqy_result cache_file_create(cache_folder *folder, uint64_t size, cache_file **created);
/* NULL for a store of another kind. */
cache_file *cache_file_of(store *bytes);
mqy_result cache_file_open_for_use(cache_file *self, bool writes, file_use *use);
/* Returns result, or else the failure that closing shows, which puts the file in doubt. */
mqy_result cache_file_end_write(cache_file *self, const file_use *use, mqy_result result);

/* After a failure that may have cost any of its bytes. It lasts until a flush has checked them all. */
static inline void cache_file_doubt(cache_file *self)
{
    self->has_had_trouble = true;
    self->doubts++;
}

static inline bool cache_file_is_in_doubt(const cache_file *self)
{
    return self->cleared_doubts != self->doubts;
}

/* Reads each block, and records those that are damaged. With rewrites, it writes the others again. */
mqy_result cache_file_review(cache_file *self, const file_use *use, bool rewrites);
/* The first bytes from there on that are known to be gone. It never waits for the disk. */
bool cache_file_find_damage(cache_file *self, uint64_t from, range_entry *found);
/* MQY_ERROR_FORMAT if there are any in that range. */
mqy_result cache_file_check_damage(cache_file *self, const file_use *use, uint64_t offset, uint64_t size);

#endif
