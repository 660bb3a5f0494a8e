/* A context's own work folder, and what its parts need of folder.c. folder.h has the calls that others use.
 */
#ifndef MEMQUAY_CACHE_WORK_FOLDER_H
#define MEMQUAY_CACHE_WORK_FOLDER_H

#include "cache/folder.h"

#include <dirent.h>

#define WORK_SUFFIX ".work"
#define SPILL_SUFFIX ".spill"

void work_folder_delete(cache_folder *self);

entry_name folder_name_with(uint64_t id, const char *suffix);
/* NULL, with errno set, if it cannot. */
DIR *folder_open_listing(int parent, const char *name);
/* name is the listed folder's, for messages. */
mqy_result folder_visit_listing(const cache_folder *self, const char *name, DIR *listing,
                                entry_function *visit, void *argument);

#endif
