/* Deleting work folders, one at a time. folder_clean goes through all. */
#ifndef MEMQUAY_CACHE_CLEANING_H
#define MEMQUAY_CACHE_CLEANING_H

#include "cache/folder.h"

/* One whose owner the caller knows to be dead. MQY_ERROR_BUSY if it is seen to be alive. */
mqy_result cleaning_delete_named(const cache_folder *folder, const char *name, uint64_t *freed_bytes);
/* This process's own, whose lock it has let go. */
mqy_result cleaning_delete_own(const cache_folder *folder, const char *name);

#endif
