/* The cache folder: the names of its entries, a context's work folder in it, and what dead ones leave. */
#ifndef MEMQUAY_CACHE_FOLDER_H
#define MEMQUAY_CACHE_FOLDER_H

#include "base/latch.h"
#include "base/object.h"

#include <errno.h>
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
    atomic_bool has_leftovers; /* a file in its work folder could not be deleted */
    latch lock;                /* guards the next three */
    int lock_descriptor;       /* -1 until it has a work folder */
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
/* For such a name. If it fails, the work folder's end tries again. */
void folder_delete_file(cache_folder *self, const char *name);
entry_name folder_object_name(uint64_t key);
bool folder_is_object_name(const char *name, uint64_t *key);
void folder_path_of(const cache_folder *self, const char *name, entry_path *path);
/* Calls the function for each of the folder's own entries, until that fails. */
typedef mqy_result entry_function(void *argument, const char *name);
mqy_result folder_list(const cache_folder *self, entry_function *visit, void *argument);
/* As "PATH: cannot ACTION: errno's cause". */
void folder_word_error(const cache_folder *self, const char *name, const char *action);

static inline mqy_result folder_fail(const cache_folder *self, const char *name, const char *action)
{
    mqy_result result = errno == ENOMEM ? MQY_ERROR_OUT_OF_MEMORY : MQY_ERROR_IO;
    folder_word_error(self, name, action);
    return result;
}

#endif
