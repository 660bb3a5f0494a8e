/* Memory for work that is planned with roots locked, where nothing may wait or be freed. Such work takes
 * blocks from a supply. If that lacks one, the work ends with MQY_NOT_READY; the planner then lets go of the
 * locks, stocks the supply, and plans again. */
#ifndef MEMQUAY_RESIDENCY_SUPPLY_H
#define MEMQUAY_RESIDENCY_SUPPLY_H

#include "residency/extent.h"

typedef struct shortage {
    uint64_t size;            /* 0 if nothing is lacking */
    tier *tier;               /* NULL: it is for a new extent, in either host tier */
    const mqy_queue *queue;   /* that alone will use it, or NULL */
    bool skips_system_memory; /* the root that the new extent is for */
} shortage;

/* Zeroed, it is empty. */
typedef struct supply {
    shortage lacking;
    pool_block *spares, *spent; /* linked by next */
    pool_block *for_extent;     /* or NULL; its size is reserved in that tier */
    shortage for_extent_is;
    memory_extent *removed;   /* linked by next */
    uint64_t produced_bytes;  /* that producers of ranges have been asked for, in all tries */
    bool must_finish_at_once; /* what one try leaves to the next keeps being undone */
} supply;

mqy_result supply_take(supply *self, shortage wanted, pool_block **block);
/* The same for a command's own use. It is given back already, so add the command as its user. */
mqy_result supply_lend(supply *self, shortage wanted, pool_block **block);
/* A block for a new extent, and its tier. */
mqy_result supply_take_for_extent(supply *self, shortage wanted, pool_block **block, tier **from);
/* These are freed once the locks have been let go. The block may be NULL. */
void supply_give_back(supply *self, pool_block *block);
void supply_remove_extent(supply *self, memory_extent *removed);

static inline bool supply_is_empty(const supply *self)
{
    return !self->spares && !self->spent && !self->for_extent && !self->removed;
}

/* The rest is for the planner, under no root's lock. */
void supply_stock(supply *self, pool_block *block);
void supply_stock_for_extent(supply *self, pool_block *block, shortage reserved);
void supply_free_spent(supply *self);
void supply_clear(supply *self);

#endif
