/* Paths, and the names in a folder. */
#ifndef MEMQUAY_CHECKPOINT_LISTING_H
#define MEMQUAY_CHECKPOINT_LISTING_H

#include "base/support.h"

#include <dirent.h>
#include <limits.h>

/* In the order of their numbers, without the hidden ones: macOS puts a "._" twin beside each file that it
 * copies. */
typedef struct listing {
    const char *folder;
    struct dirent **entries;
    size_t count;
} listing;

/* The folder may be "". */
mqy_result path_join(char path[PATH_MAX], const char *folder, const char *name);
/* All of a path but its last component: "" or something that ends with a slash. */
void path_folder(char folder[PATH_MAX], const char *path);
/* A link exists even if it leads nowhere. */
bool path_exists(const char *path);
bool path_is_folder(const char *path);
/* By its spelling alone: in a Hugging Face cache, the files are links that do lead outside. */
bool name_is_inside_folder(const char *name);

/* One that has failed is empty. */
mqy_result listing_read(const char *folder, listing *names);
void listing_free(listing *names);
bool listing_has(const listing *names, const char *name);
/* The first name that matches a shell pattern, or NULL. */
const char *listing_find(const listing *names, const char *pattern);

#endif
