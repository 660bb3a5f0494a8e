/* One object's file in the cache folder: a store that checks what it reads. It starts in the work folder, and
 * goes with its last release unless it has been published. It is opened for each use, since a process may
 * have far more objects than descriptors. */
#ifndef MEMQUAY_CACHE_CACHE_FILE_H
#define MEMQUAY_CACHE_CACHE_FILE_H

#include "base/range_map.h"
#include "cache/folder.h"
#include "cache/format.h"
#include "transfer/store.h"

typedef struct cache_file {
    store store;
    cache_folder *folder;
    uint64_t size;
    uint64_t *checksums; /* of the blocks as they are in the file, bytes that are not valid included */
    bool *is_written;    /* for each block */
    latch edge_lock;     /* held while a block is read or written in part */
    /* Of blocks that were found damaged, and may have been started afresh: the bytes that have not been
     * written since. Once there have been any, all blocks are used under that lock. */
    range_map damage;
    atomic_bool has_had_damage;
    atomic_bool has_spilled; /* so blocks may have lain there for any time when it is saved */
    bool flush_has_failed;   /* so the kernel may have dropped some */

    latch lock;      /* guards the rest */
    entry_name name; /* in the work folder, or empty */
    uint64_t key;    /* once it is published */
    int descriptor;  /* of a published file that cannot have a link in the work folder; else -1 */
    bool is_withdrawn;
} cache_file;

/* What the caller of cache_file_open_for_use needs. */
typedef struct file_use {
    int descriptor;
    bool must_close;
    entry_path path;
} file_use;

/* It touches the disk only when it is first written. */
mqy_result cache_file_create(cache_folder *folder, uint64_t size, cache_file **created);
mqy_result cache_file_open_for_use(cache_file *self, bool writes, file_use *use);
/* The first bytes from there on that are known to be gone. */
bool cache_file_find_damage(cache_file *self, uint64_t from, range_entry *found);
/* For a file that has been written whole. MQY_ERROR_FORMAT if any of it is damaged. */
mqy_result cache_file_check_whole(cache_file *self, const file_use *use);
/* Returns result, or else the failure that closing shows. */
mqy_result cache_file_end_use(file_use *use, mqy_result result);

#endif
