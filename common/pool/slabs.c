#include "pool/slabs.h"

enum {
    CANDIDATES_PER_BIN = 16, /* keeps a search short, however many blocks are free */
    MOST_WASTED_PART = 8     /* a slab that stays whole serves a size up to an eighth below its own */
};

static size_t bin_of(uint64_t size)
{
    return (size_t)(63 - __builtin_clzll(size));
}

static bool is_whole_slab(const pool_block *block)
{
    return block->size == block->slab_size;
}

static void add_to_bin(slabs *set, pool_block *block)
{
    pool_block **bin = &set->bins[bin_of(block->size)];
    block->set = set;
    block->previous = NULL;
    block->next = *bin;
    if (*bin)
        (*bin)->previous = block;
    *bin = block;
    set->filled_bins |= UINT64_C(1) << bin_of(block->size);
    set->bytes += block->size;
    set->unused_bytes += is_whole_slab(block) ? block->size : 0;
}

static void remove_from_bin(slabs *set, pool_block *block)
{
    size_t bin = bin_of(block->size);
    *(block->previous ? &block->previous->next : &set->bins[bin]) = block->next;
    if (!set->bins[bin])
        set->filled_bins &= ~(UINT64_C(1) << bin);
    if (block->next)
        block->next->previous = block->previous;
    block->set = NULL;
    block->next = NULL;
    set->bytes -= block->size;
    set->unused_bytes -= is_whole_slab(block) ? block->size : 0;
}

static void absorb_above(pool_block *block)
{
    pool_block *above = block->above;
    block->size += above->size;
    block->above = above->above;
    if (block->above)
        block->above->below = block;
    bool above_is_later =
        block->last_use && above->last_use && above->last_use->sequence > block->last_use->sequence;
    command_release(above_is_later ? block->last_use : above->last_use);
    if (above_is_later)
        block->last_use = above->last_use;
    free(above);
}

/* A small block stays out of a huge slab, which it would keep from ever being freed. */
static bool slab_suits(const pool_block *block, uint64_t size)
{
    if (block->is_page)
        return block->slab_size == size;
    if (block->stays_whole)
        return block->slab_size >= size && block->slab_size - size <= size / MOST_WASTED_PART;
    return block->slab_size >= size &&
           (block->slab_size <= LARGEST_SHARED_SLAB || block->slab_size / 2 < size);
}

static bool suits(const pool_block *block, uint64_t size)
{
    return block->size >= size && slab_suits(block, size);
}

pool_block *slabs_wrap(void *memory, uint64_t size)
{
    pool_block *block = malloc(sizeof *block);
    if (block)
        *block = (pool_block){.location = {memory, 0}, .size = size, .slab_size = size};
    return block;
}

void slabs_shorten(slabs *set, pool_block *block, uint64_t size)
{
    pool_block *rest = block->size > size && !block->stays_whole
                           ? slabs_wrap(block->location.memory, block->slab_size)
                           : NULL;
    if (!rest)
        return; /* without host memory, the block merely stays larger than it need be */
    rest->location.offset = block->location.offset + size;
    rest->size = block->size - size;
    rest->last_use = block->last_use ? command_retain(block->last_use) : NULL;
    rest->slab_number = block->slab_number;
    rest->below = block;
    rest->above = block->above;
    if (rest->above)
        rest->above->below = rest;
    block->above = rest;
    block->size = size;
    add_to_bin(set, rest);
}

static pool_block *take(slabs *set, uint64_t size, bool by_age)
{
    pool_block *best = NULL;
    uint64_t bins = set->filled_bins >> bin_of(size) << bin_of(size);
    for (; bins != 0 && (by_age || !best); bins &= bins - 1) {
        pool_block *block = set->bins[__builtin_ctzll(bins)];
        for (int tried = 0; block && tried < CANDIDATES_PER_BIN; tried++) {
            if (suits(block, size) &&
                (!best || (by_age ? block->slab_number < best->slab_number : block->size < best->size)))
                best = block;
            block = block->next;
        }
    }
    if (best) {
        remove_from_bin(set, best);
        slabs_shorten(set, best, size);
    }
    return best;
}

pool_block *slabs_take(slabs *set, uint64_t size)
{
    return take(set, size, false);
}

pool_block *slabs_take_from_oldest(slabs *set, uint64_t size)
{
    return take(set, size, true);
}

/* The joined block has the later use, which must not tie up memory that would be idle much sooner. */
static bool may_join(const slabs *set, const pool_block *block, const pool_block *neighbour)
{
    return neighbour && neighbour->set == set &&
           (!block->last_use || block->last_use->state == neighbour->last_use->state);
}

void slabs_give(slabs *set, pool_block *block)
{
    if (may_join(set, block, block->above)) {
        remove_from_bin(set, block->above);
        absorb_above(block);
    }
    if (may_join(set, block, block->below)) {
        block = block->below;
        remove_from_bin(set, block);
        absorb_above(block);
    }
    add_to_bin(set, block);
}

pool_block *slabs_take_unused(slabs *set)
{
    for (size_t bin = COUNT_OF(set->bins); bin-- > 0 && set->unused_bytes > 0;) {
        for (pool_block *block = set->bins[bin]; block; block = block->next) {
            if (is_whole_slab(block)) {
                remove_from_bin(set, block);
                return block;
            }
        }
    }
    return NULL;
}

static uint64_t live_size(const pool_block *block)
{
    return block->set ? 0 : block->size;
}

bool slabs_find_window(pool_block *block, uint64_t size, bool (*may_leave)(const pool_block *, void *),
                       void *argument, block_window *found)
{
    *found = (block_window){block, block, block->size, block->size,
                            !block->is_image && !block->is_page && slab_suits(block, size)};
    while (found->size < (found->is_large_enough ? size : block->slab_size)) {
        pool_block *sides[] = {found->first->below, found->last->above};
        pool_block *cheaper = NULL;
        for (size_t i = 0; i < COUNT_OF(sides); i++) {
            if (sides[i] && (sides[i]->set || may_leave(sides[i], argument)) &&
                (!cheaper || live_size(sides[i]) < live_size(cheaper)))
                cheaper = sides[i];
        }
        if (!cheaper)
            return false;
        *(cheaper == sides[0] ? &found->first : &found->last) = cheaper;
        found->size += cheaper->size;
        found->live_bytes += live_size(cheaper);
    }
    return true;
}

command *slabs_move_idle(slabs *set, slabs *idle, uint64_t *moved)
{
    command *earliest = NULL;
    for (uint64_t bins = set->filled_bins; bins != 0; bins &= bins - 1) {
        for (pool_block *block = set->bins[__builtin_ctzll(bins)], *next; block; block = next) {
            next = block->next;
            command *use = block->last_use;
            if (!command_is_complete(use)) {
                earliest = earliest && earliest->sequence < use->sequence ? earliest : use;
                continue;
            }
            remove_from_bin(set, block);
            block->last_use = NULL;
            command_release(use);
            slabs_give(idle, block);
            (*moved)++;
        }
    }
    return earliest;
}
