/* Plain allocations, and finding out what an address is. */
#ifndef MEMQUAY_OBJECTS_POINTERS_POINTERS_H
#define MEMQUAY_OBJECTS_POINTERS_POINTERS_H

#include "objects/pointers/allocations.h"

/* device is a position in the context, unused for host memory. */
mqy_result pointer_find_tier(const char *what, memory_space *space, unsigned device, mqy_pointer_kind kind,
                             tier **found);
mqy_result pointer_allocate(memory_space *space, unsigned device, mqy_pointer_kind kind, uint64_t size,
                            void **pointer);
mqy_result pointer_free(memory_space *space, void *pointer);
mqy_result pointer_describe(memory_space *space, const void *pointer, mqy_pointer_info *info);

/* The end for span bytes from an address, which must not leave their allocation. *ours is set as by
 * allocation_find, even after a failure. */
mqy_result pointer_find_end(const char *what, memory_space *space, uintptr_t address, uint64_t span,
                            move_end *end, allocation **ours);

#endif
