#include "residency/supply.h"

#include "residency/residency.h"

static void push(pool_block **list, pool_block *block)
{
    block->next = *list;
    *list = block;
}

static void free_all(pool_block **list)
{
    for (pool_block *block; (block = *list); pool_free(block))
        *list = block->next;
}

static bool suits(const pool_block *block, shortage wanted)
{
    return block->pool == wanted.tier->pool && block->size >= wanted.size &&
           (!block->last_use || block->last_use->queue == wanted.queue);
}

mqy_result supply_take(supply *self, shortage wanted, pool_block **block)
{
    for (pool_block **link = &self->spares; (*block = *link); link = &(*link)->next) {
        if (suits(*block, wanted)) {
            *link = (*block)->next;
            return MQY_OK;
        }
    }
    if (!tier_has_waiters(wanted.tier) &&
        pool_take_cached(wanted.tier->pool, &(pool_request){wanted.size, block, .queue = wanted.queue}))
        return MQY_OK;
    self->lacking = wanted;
    return MQY_NOT_READY;
}

mqy_result supply_lend(supply *self, shortage wanted, pool_block **block)
{
    for (*block = self->spent; *block; *block = (*block)->next) {
        if (suits(*block, wanted) && (*block)->last_use && (*block)->users.count == 0)
            return MQY_OK;
    }
    TRY(supply_take(self, wanted, block));
    supply_give_back(self, *block);
    return MQY_OK;
}

static pool_block *unstock_for_extent(supply *self)
{
    pool_block *block = self->for_extent;
    if (block)
        self->for_extent_is.tier->reserved -= self->for_extent_is.size;
    self->for_extent = NULL;
    return block;
}

mqy_result supply_take_for_extent(supply *self, shortage wanted, pool_block **block, tier **from)
{
    *block = unstock_for_extent(self);
    *from = self->for_extent_is.tier;
    if (*block && self->for_extent_is.size >= wanted.size)
        return MQY_OK;
    supply_give_back(self, *block);
    self->lacking = wanted;
    return MQY_NOT_READY;
}

void supply_give_back(supply *self, pool_block *block)
{
    if (block)
        push(&self->spent, block);
}

void supply_remove_extent(supply *self, memory_extent *removed)
{
    extent_remove(removed);
    removed->next = self->removed;
    self->removed = removed;
}

void supply_stock(supply *self, pool_block *block)
{
    push(&self->spares, block);
}

void supply_stock_for_extent(supply *self, pool_block *block, shortage reserved)
{
    pool_free(unstock_for_extent(self));
    self->for_extent = block;
    self->for_extent_is = reserved;
}

void supply_free_spent(supply *self)
{
    free_all(&self->spent);
    for (memory_extent *removed; (removed = self->removed); extent_free(removed))
        self->removed = removed->next;
}

void supply_clear(supply *self)
{
    supply_free_spent(self);
    free_all(&self->spares);
    pool_free(unstock_for_extent(self));
}
