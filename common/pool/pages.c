#include "pool/pages.h"

#include "pool/pool.h"

static void free_addresses(object *counted)
{
    address_range *self = (address_range *)counted;
    (void)PORT_CALL(addresses_free, self->port, self->memory, self->size);
    free(self);
}

mqy_result address_range_reserve(mqy_port *port, uint64_t size, mqy_port *const *peers, size_t peer_count,
                                 address_range **reserved)
{
    address_range *self = malloc(sizeof *self + peer_count * sizeof(mqy_port *));
    if (!self)
        return FAIL_NO_MEMORY("a range of addresses");
    *self = (address_range){.port = port, .size = size, .peer_count = peer_count};
    object_init(&self->object, free_addresses);
    memcpy(self->peers, peers, peer_count * sizeof(mqy_port *));
    mqy_result result = PORT_CALL(addresses_reserve, port, size, &self->memory);
    if (result == MQY_OK)
        *reserved = self;
    else
        free(self);
    return result;
}

static mqy_page_mapping mapping_of(const pool_block *page, const address_range *in, uint64_t offset)
{
    uint64_t flags = page_is_imported(page) ? MQY_PAGE_READ_ONLY : 0;
    return (mqy_page_mapping){sizeof(mqy_page_mapping),
                              page->location.memory,
                              {in->memory, offset},
                              page->size,
                              flags,
                              in->peers,
                              in->peer_count};
}

mqy_result page_map(pool_block *page, address_range *in, uint64_t offset)
{
    mqy_page_mapping mapping = mapping_of(page, in, offset);
    TRY(PORT_CALL(page_map, in->port, &mapping));
    page->mapped_in = (address_range *)object_retain(&in->object);
    page->mapped_at = offset;
    return MQY_OK;
}

void page_unmap(pool_block *page)
{
    address_range *in = page->mapped_in;
    if (!in)
        return;
    mqy_page_mapping mapping = mapping_of(page, in, page->mapped_at);
    /* Memory that may still be seen at the old address must get no new owner. */
    if (PORT_CALL(page_unmap, in->port, &mapping) != MQY_OK)
        page->is_unfit_for_reuse = true;
    page->mapped_in = NULL;
    object_release(&in->object);
}

mqy_result page_export(pool_block *page, int *descriptor)
{
    mqy_page_mapping mapping = mapping_of(page, page->mapped_in, page->mapped_at);
    page->is_unfit_for_reuse = true;
    return PORT_CALL(page_export, page->mapped_in->port, &mapping, descriptor);
}

mqy_result page_import(pool *into, int descriptor, uint64_t size, pool_block **page)
{
    TRY(pool_adopt(into, (mqy_location){0}, size, RELEASE_NATIVE_FREE, page));
    (*page)->is_page = true;
    mqy_result result = PORT_CALL(page_import, into->ports[0], descriptor, size, &(*page)->location.memory);
    if (result != MQY_OK) {
        free(*page);
        *page = NULL;
    }
    return result;
}
