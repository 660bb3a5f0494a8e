/* The bookkeeping that cuts slabs of device memory into blocks, and joins them again. It has no lock. */
#ifndef MEMQUAY_POOL_SLABS_H
#define MEMQUAY_POOL_SLABS_H

#include "queue/command.h"

#define BLOCK_ALIGNMENT UINT64_C(256)
/* Drivers hand out device memory in pages of this size. */
#define SLAB_GRANULE (2 * MIB)
/* The most that blocks share, and so the most that one live block can keep from being freed. */
#define LARGEST_SHARED_SLAB (256 * MIB)

/* What becomes of a block once it is freed and idle. All but the first are for memory from elsewhere. */
typedef enum release_action {
    RELEASE_TO_POOL,
    RELEASE_KEEP,
    RELEASE_UNIMPORT,
    RELEASE_NATIVE_FREE
} release_action;

typedef struct pool_block {
    struct pool *pool;
    release_action release;
    bool is_image;                  /* it is in no slab, and its memory is a native_image */
    bool stays_whole;               /* its slab is never cut */
    bool is_page;                   /* it is all of its slab, and has no address: see pages.h */
    atomic_bool is_unfit_for_reuse; /* several threads may export a page at once */
    mqy_location location;
    uint64_t size;
    uint64_t slab_size;
    uint64_t slab_number; /* in the order in which the pool got them */

    object *reservation; /* of memory from elsewhere, or NULL; it is released as the memory goes back */

    void *tenant;    /* what could be evicted to free it, or NULL; whoever chooses victims guards it */
    bool is_counted; /* it is from elsewhere, and yet counts against the limit */

    /* Its owner guards these. */
    bool has_unlisted_user; /* there was no host memory to list one */
    command_list users;     /* each queue's latest command that uses it */
    command *last_use;      /* NULL, or what its new owner's work must come after; it holds a reference */
    struct address_range *mapped_in; /* NULL unless it is a page that is mapped */
    uint64_t mapped_at;
    struct slabs *set;                  /* that it is free in, or NULL */
    struct pool_block *below, *above;   /* its neighbours in the slab */
    struct pool_block *previous, *next; /* in a bin; while it is in none, next is the pool's to use */
} pool_block;

/* Free blocks that may be joined: all idle, or all with their last use on one queue. Zeroed, it is empty. */
typedef struct slabs {
    pool_block *bins[64]; /* by the highest bit of their size */
    uint64_t filled_bins; /* a bit for each */
    uint64_t bytes;
    uint64_t unused_bytes; /* in slabs that are wholly free */
} slabs;

/* A block that is all of a new slab, or NULL without host memory. */
pool_block *slabs_wrap(void *memory, uint64_t size);
/* Keeps the first size bytes of a block that is in use, and makes the rest free. */
void slabs_shorten(slabs *set, pool_block *block, uint64_t size);
/* A free block of that size, or NULL. */
pool_block *slabs_take(slabs *set, uint64_t size);
/* The same from the oldest slab that has one, so that the newest drain. It fits less well. */
pool_block *slabs_take_from_oldest(slabs *set, uint64_t size);
void slabs_give(slabs *set, pool_block *block);
/* Takes a wholly free slab, large ones first, or NULL. Its memory and its block are then the caller's to
 * free. */
pool_block *slabs_take_unused(slabs *set);
/* Neighbouring blocks in a slab. */
typedef struct block_window {
    pool_block *first, *last;
    uint64_t size;
    uint64_t live_bytes;
    bool is_large_enough; /* else it is all of its slab, which could go back to the driver */
} block_window;

/* Finds what would have to be free around a live block, to help a request of that size. Returns false if a
 * block is in the way that the function says must stay. */
bool slabs_find_window(pool_block *block, uint64_t size, bool (*may_leave)(const pool_block *, void *),
                       void *argument, block_window *found);
/* Moves the blocks whose last use is complete, and counts them. Returns the earliest use of the others. */
command *slabs_move_idle(slabs *set, slabs *idle, uint64_t *moved);

#endif
