/* A new root's first contents and its own memory. All of it takes the root's lock itself. */
#ifndef MEMQUAY_OBJECTS_CONTENTS_H
#define MEMQUAY_OBJECTS_CONTENTS_H

#include "objects/root.h"

/* Makes a block all of the root in that place, and with is_valid its contents. The root has the block, or it
 * has been freed, whatever the result. */
mqy_result contents_add_block(root_buffer *root, place where, pool_block *block, bool is_valid,
                              memory_extent **added);
/* Gives it host memory for life. data may be NULL. */
mqy_result contents_allocate_home(root_buffer *root, const void *data);
/* Copies them from the caller's memory: a move whose destination is packed, and has no memory yet. */
mqy_result contents_copy(root_buffer *root, move work);
/* desc may be NULL. other_contents says that the descriptor has those too. */
mqy_result contents_start_in_source(const char *what, root_buffer *root, const mqy_source *desc,
                                    bool other_contents);

#endif
