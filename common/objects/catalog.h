/* A context's live roots, by key. It holds no references. */
#ifndef MEMQUAY_OBJECTS_CATALOG_H
#define MEMQUAY_OBJECTS_CATALOG_H

#include "objects/root.h"

/* Takes a new root's name. It cannot be found until it is opened. */
mqy_result catalog_add(root_buffer *root);
void catalog_open(root_buffer *root);
/* Does nothing if it is not listed. */
void catalog_drop(root_buffer *root);
/* With a reference, or NULL. */
root_buffer *catalog_find(memory_space *space, uint64_t key);

/* While it stays the same, no save or removal of that key has begun. */
uint64_t catalog_file_changes(memory_space *space, uint64_t key);

/* Takes the catalog's lock, once no root of that key is half made. */
void catalog_lock_settled(memory_space *space, uint64_t key);
/* The rest need that lock. */
void catalog_note_file_change(memory_space *space, uint64_t key);
bool catalog_has(const root_buffer *root);
/* NULL unless a root with a name has that key. It lasts while the lock is held. */
const char *catalog_name_of(const memory_space *space, uint64_t key);
/* Returns whether there was such a root. If a name is given, a root of another name stays. */
bool catalog_remove(memory_space *space, uint64_t key, const char *name);

#endif
