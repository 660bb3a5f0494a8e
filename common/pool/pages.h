/* A page is a block without an address of its own. It is used where it is mapped, in a range of addresses
 * that the device has reserved. */
#ifndef MEMQUAY_POOL_PAGES_H
#define MEMQUAY_POOL_PAGES_H

#include "pool/slabs.h"

typedef struct address_range {
    object object; /* each page that is mapped there holds it */
    mqy_port *port;
    void *memory;
    uint64_t size;
    size_t peer_count;
    mqy_port *peers[]; /* that read its pages too */
} address_range;

mqy_result address_range_reserve(mqy_port *port, uint64_t size, mqy_port *const *peers, size_t peer_count,
                                 address_range **reserved);

/* An imported page is mapped read-only. */
mqy_result page_map(pool_block *page, address_range *in, uint64_t offset);
/* No work uses it. Does nothing for a block that is not mapped. */
void page_unmap(pool_block *page);

/* It is mapped, and is never written again. From now on it goes back to the driver, and not to the pool. */
mqy_result page_export(pool_block *page, int *descriptor);
/* Free it with pool_free. It does not count in the pool, since the memory is its maker's. */
mqy_result page_import(struct pool *into, int descriptor, uint64_t size, pool_block **page);

static inline bool page_is_imported(const pool_block *page)
{
    return page->release != RELEASE_TO_POOL;
}

/* Where a block's first byte is used. */
static inline mqy_location block_location(const pool_block *block)
{
    return block->mapped_in ? (mqy_location){block->mapped_in->memory, block->mapped_at} : block->location;
}

#endif
