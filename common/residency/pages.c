#include "residency/state.h"

/* Mapping takes as long for any size, so smaller pages would not keep the link full. */
#define SMALLEST_PAGE (2 * MIB)
#define LARGEST_PAGE (32 * MIB)

enum {
    PAGES_WANTED = 16 /* in a buffer, so that its parts can come and go */
};

void pages_choose(residency *self, paging_choice choice)
{
    self->paging = choice;
}

bool pages_have_fixed_address(const residency *self)
{
    return self->paging.has_fixed_address;
}

static uint64_t granule_of(const residency *self, place device)
{
    return self->space->ports[device - PLACE_FIRST_DEVICE]->page_granule;
}

static uint64_t choose_size(const residency *self, place device)
{
    uint64_t most = min_u64(self->size / PAGES_WANTED, space_capacity(self->space, device) / 4);
    uint64_t size = LARGEST_PAGE;
    while (size > most && size > SMALLEST_PAGE)
        size /= 2;
    return max_u64(self->paging.page_size ? self->paging.page_size : size, granule_of(self, device));
}

uint64_t pages_size_in(const residency *self, place where)
{
    if (where < PLACE_FIRST_DEVICE || !self->paging.is_allowed ||
        !(self->space->with_paging & device_bit(where - PLACE_FIRST_DEVICE)))
        return 0;
    if (residency_first(self, where))
        return pages_prepared_size(self, where);
    if (page_table_in(self, where) || self->paging.has_fixed_address)
        return choose_size(self, where);
    uint64_t size = self->size > space_capacity(self->space, where) / 4 ? choose_size(self, where) : 0;
    return self->size > 2 * size ? size : 0;
}

static mqy_result reserve_addresses(const residency *self, place where, address_range **reserved)
{
    const memory_space *space = self->space;
    unsigned device = where - PLACE_FIRST_DEVICE;
    mqy_port *peers[MOST_DEVICES];
    size_t peer_count = 0;
    for (unsigned other = 0; other < space->device_count; other++) {
        if (other != device && (space->reach[other] & device_bit(device)))
            peers[peer_count++] = space->ports[other];
    }
    return address_range_reserve(space->ports[device], round_up(self->size, granule_of(self, where)), peers,
                                 peer_count, reserved);
}

static mqy_result create_table(residency *self, place device)
{
    page_table *table = calloc(1, sizeof *table);
    if (!table)
        return FAIL_NO_MEMORY("a buffer's pages");
    mqy_result result = reserve_addresses(self, device, &table->addresses);
    if (result != MQY_OK) {
        free(table);
        return result;
    }
    extents_in(self, device)->pages = table;
    self->is_paged = true;
    return MQY_OK;
}

mqy_result pages_prepare(residency *self, place device, uint64_t *page_size)
{
    *page_size = pages_size_in(self, device);
    if (*page_size == 0)
        return MQY_OK;
    if (!page_table_in(self, device))
        TRY(create_table(self, device));
    page_table_in(self, device)->page_size = *page_size;
    return MQY_OK;
}

uint64_t pages_prepared_size(const residency *self, place where)
{
    const page_table *table = page_table_in(self, where);
    return table ? table->page_size : 0;
}

bool pages_are_used(const residency *self)
{
    assert_held(self->lock);
    return self->is_paged;
}

mqy_location pages_location(const residency *self, place device)
{
    return (mqy_location){page_table_in(self, device)->addresses->memory, 0};
}

bool pages_cover(const residency *self, place device, uint64_t begin, uint64_t end)
{
    const page_table *table = page_table_in(self, device);
    if (table->page_count * table->page_size >= self->size)
        return true;
    range_entry stretch = range_map_stretch(&table->resident, begin, end);
    return stretch.value && stretch.end == end;
}

uint64_t pages_block_size(const residency *self, place device, uint64_t begin)
{
    const page_table *table = page_table_in(self, device);
    return min_u64(table->page_size, table->addresses->size - begin);
}

mqy_result pages_add(residency *self, place device, uint64_t begin, pool_block *page, memory_extent **added)
{
    page_table *table = page_table_in(self, device);
    footprint bytes = footprint_linear(begin, min_u64(begin + table->page_size, self->size));
    range_map run = {0};
    range_map_assign(&run, bytes.begin, bytes.end, 1);
    TRY(stride_map_set(&table->cleared, &(footprint){.begin = begin, begin + table->page_size}, 0));
    TRY(range_map_reserve(&table->resident, 1));
    TRY(page_map(page, table->addresses, begin));
    mqy_result result = residency_add(self, device, page, &run, added);
    if (result != MQY_OK) {
        page_unmap(page);
        return result;
    }
    range_map_assign(&table->resident, bytes.begin, bytes.end, 1);
    table->page_count++;
    return MQY_OK;
}

stride_map *extent_cleared(memory_extent *self)
{
    return self->block->is_page ? &page_table_in(self->of, self->place)->cleared : &self->cleared;
}
