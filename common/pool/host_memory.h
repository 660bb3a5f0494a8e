/* Host memory for pools, pinned or not. */
#ifndef MEMQUAY_POOL_HOST_MEMORY_H
#define MEMQUAY_POOL_HOST_MEMORY_H

#include "pool/pool.h"

#define LARGEST_BASE_PAGE (64 * KIB)

/* What a host block's location.memory points to. */
typedef struct host_slab {
    char *address;
    uint32_t pinned_for;      /* a bit for each of the pool's ports that copies it at full speed */
    void *pins[MOST_DEVICES]; /* NULL also where somebody else has pinned it */
    mqy_port *allocator;      /* whose memory it is; NULL for our own pages */
    bool is_from_malloc;      /* ours to free, whoever has allocated it */
} host_slab;

extern const pool_source pinned_memory;
extern const pool_source system_memory;

static inline char *host_block_address(const pool_block *block)
{
    return ((const host_slab *)block->location.memory)->address + block->location.offset;
}

/* A block over the caller's memory, pinned for those of the pool's ports that can. */
mqy_result host_memory_borrow(pool *self, void *address, uint64_t size, pool_block **block);
/* For such a block in the system pool, over memory from malloc: its release is to free that. */
void host_memory_take_over(pool_block *block);
/* Pages that are fit to be pinned, already faulted in, from the node if there is one. Free them with munmap.
 */
mqy_result host_pages_map(uint64_t size, const numa_node *node, char **pages);

#endif
