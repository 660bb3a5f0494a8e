/* The cache folder: the names of its entries, a context's work folder in it, and what dead ones leave. */
#ifndef MEMQUAY_CACHE_FOLDER_H
#define MEMQUAY_CACHE_FOLDER_H

#include "base/latch.h"
#include "base/object.h"

#include <dirent.h>
#include <limits.h>

/* A path from the folder. */
typedef struct entry_name {
    char text[64];
} entry_name;

/* The same after the folder's own path, for messages. */
typedef struct entry_path {
    char text[PATH_MAX + sizeof(entry_name)];
} entry_path;

typedef struct cache_folder {
    object object; /* held by its context, and by its files */
    int descriptor;
    atomic_uint_least64_t spilled_bytes;
    latch lock;          /* guards the next three */
    int lock_descriptor; /* -1 until it has a work folder */
    uint64_t work_id, next_number;
    char path[];
} cache_folder;

/* With creates, it makes whatever part of the path is missing. */
mqy_result folder_open(const char *path, bool creates, cache_folder **opened);
/* Makes the renaming and deleting of objects so far survive a power cut. */
mqy_result folder_sync(const cache_folder *self);
/* Deletes the work folders of dead processes. It goes on after a failure. */
mqy_result folder_clean(const cache_folder *self, uint64_t *freed_bytes);
mqy_result folder_remove_object(const cache_folder *self, uint64_t key);

/* An unused name in the work folder, which is made when it is first needed. */
mqy_result folder_new_name(cache_folder *self, entry_name *name);
entry_name folder_object_name(uint64_t key);
bool folder_is_object_name(const char *name, uint64_t *key);
void folder_path_of(const cache_folder *self, const char *name, entry_path *path);
/* For the folder's own entries; close it with closedir. */
mqy_result folder_start_listing(const cache_folder *self, DIR **listing);
/* As "PATH: cannot ACTION: errno's cause". */
void folder_word_error(const cache_folder *self, const char *name, const char *action);

static inline mqy_result folder_fail(const cache_folder *self, const char *name, const char *action)
{
    folder_word_error(self, name, action);
    return MQY_ERROR_IO;
}

#endif
