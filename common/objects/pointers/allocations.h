/* The live plain allocations, by address. A command of any context keeps those that it uses. */
#ifndef MEMQUAY_OBJECTS_POINTERS_ALLOCATIONS_H
#define MEMQUAY_OBJECTS_POINTERS_ALLOCATIONS_H

#include "objects/registry.h"
#include "transfer/move.h"

/* Its last release gives the block back, so it comes under no queue's lock. */
typedef struct allocation {
    object object;
    latch lock;        /* guards the block's users */
    pool_block *block; /* NULL if this only stands for another context's allocation */
    mqy_pointer_info info;
    move_end start;
} allocation;

/* It takes over the reference, unless it fails. */
mqy_result allocations_add(const char *what, memory_space *space, allocation *self);
/* The one that starts there, with the list's reference; or NULL. */
allocation *allocations_remove(memory_space *space, uintptr_t address);
void allocations_free_all(memory_space *space);

/* Whether an address lies in one of any context. The space is the likeliest. */
bool allocation_exists_at(memory_space *space, uintptr_t address);
/* That one with a reference, or NULL. */
mqy_result allocation_find(memory_space *space, uintptr_t address, allocation **found);
/* Keeps the memory from being reused until a submitted command has completed. It accepts a NULL allocation,
 * and is called at most once for each find. */
void allocation_add_user(allocation *self, command *user);
/* Appends the commands of its own context that may still be using it. It accepts NULL. */
mqy_result allocation_list_users(allocation *self, command_list *users);

#endif
