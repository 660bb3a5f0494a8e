/* Pages of files that a context keeps mapped and pinned, so that its devices copy from the page cache itself.
 * They count in the pinned pool. Memquay never touches them, so a file that shrinks raises no SIGBUS.
 *
 * Unpinning may wait for all of a device's work, which may in turn be waiting for a transfer. So on such a
 * port no transfer unpins: pages stay, even those that are of no more use, until a trim. */
#ifndef MEMQUAY_POOL_FILE_PAGES_H
#define MEMQUAY_POOL_FILE_PAGES_H

#include "base/range_map.h"
#include "pool/pool.h"

#include <sys/queue.h>
#include <sys/stat.h>

/* One state of one file, as pinned for one port. */
typedef struct pinned_file pinned_file;

typedef struct pinned_range {
    uint64_t begin, end;     /* in the file. Its mapping has the whole pages around them */
    _Atomic(char *) address; /* of begin; NULL while it is being pinned */
    void *pin;
    atomic_uint_least64_t seal; /* for its users: under what its bytes have been checked, or 0 */
} pinned_range;

typedef struct file_pages {
    pool *pool;
    latch lock; /* guards the rest, and the files; never held across a call to a driver */
    LIST_HEAD(pinned_files, pinned_file) files[251]; /* by inode number */
    uint64_t allowance, allowance_ns;                /* what the machine could spare, and when */
} file_pages;

/* NULL if the file has changed since its pages were pinned, or has none and is not to get any. Its ranges
 * stay until it is closed. */
pinned_file *pinned_file_open(file_pages *pages, mqy_port *port, const struct stat *status, bool creates);
/* Without keeps, from any of its users, the pages go as soon as that needs no wait. */
void pinned_file_close(pinned_file *self, bool keeps);
/* Whether the file still has the size and the time that it was opened with. If not, it becomes stale. */
bool pinned_file_matches(pinned_file *self, const struct stat *status);
/* From now on, that includes the time of the inode's change. */
void pinned_file_heed_inode(pinned_file *self);
void pinned_file_make_stale(pinned_file *self);

/* The range that has the byte at begin, or NULL. It shortens *end to where that range, or the gap, ends. One
 * that another thread is pinning counts as a gap. */
pinned_range *pinned_file_find(pinned_file *self, uint64_t begin, uint64_t *end);
/* Pins a gap. MQY_NOT_READY, without words, if there is no room, or another thread has a part of it.
 * MQY_ERROR_UNSUPPORTED if the driver refuses. */
mqy_result pinned_file_pin(pinned_file *self, int descriptor, const char *path, uint64_t begin, uint64_t end,
                           pinned_range **pinned);

/* A descriptor for pinned_file_has, or -1. */
int page_table_open(void);
/* Whether those pinned bytes are still in the file's own pages. If not, the file becomes stale. */
bool pinned_file_has(pinned_file *self, int page_table, const char *address, uint64_t size);

/* Whether the file has pages for the port that are still of use. */
bool file_pages_include(file_pages *self, mqy_port *port, int descriptor);
/* Whether the limit and the machine would allow so many more bytes. */
bool file_pages_have_room(file_pages *self, uint64_t size);
/* Unpins stale files, and then others until the pool keeps no more than keep_bytes, cached memory included,
 * and is within its limit. It spares files that are being read, and may wait for the devices. */
void file_pages_trim(file_pages *self, uint64_t keep_bytes);
/* Unpins all that are not being read, where that needs no wait. */
void file_pages_shed(file_pages *self);

#endif
