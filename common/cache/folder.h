/* The cache folder: the names of its entries, and a context's work folder in it. */
#ifndef MEMQUAY_CACHE_FOLDER_H
#define MEMQUAY_CACHE_FOLDER_H

#include "base/latch.h"
#include "base/object.h"
#include "cache/owner.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

/* A path from the folder. */
typedef struct entry_name {
    char text[64];
} entry_name;

/* The same after the folder's own path, for messages. */
typedef struct entry_path {
    char text[PATH_MAX + sizeof(entry_name)];
} entry_path;

/* An open file of the folder. */
typedef struct file_use {
    int descriptor;
    bool must_close;
    entry_path path;
} file_use;

static inline void file_use_end_read(const file_use *use)
{
    if (use->must_close)
        close(use->descriptor);
}

typedef struct cache_folder {
    object object; /* held by its context, and by its files */
    int descriptor;
    mode_t file_mode; /* for new files */
    atomic_uint_least64_t spilled_bytes;
    atomic_bool has_leftovers; /* a file in its work folder could not be deleted */
    latch lock;                /* guards the next four */
    int lock_descriptor;       /* -1 until it has a work folder */
    uint64_t work_id, next_number;
    owner_name owners_file;
    char path[];
} cache_folder;

/* A leading ~ is the home folder. With creates, it makes whatever part of the path is missing. */
mqy_result folder_open(const char *given, bool creates, cache_folder **opened);
/* Makes the renaming and deleting of objects so far survive a power cut. */
mqy_result folder_sync(const cache_folder *self);
/* Deletes the work folders of processes that are known to be dead. It goes on after a failure. */
mqy_result folder_clean(const cache_folder *folder, uint64_t *freed_bytes);
mqy_result folder_remove_object(const cache_folder *self, uint64_t key);

/* An unused name in the work folder, which is made when it is first needed. */
mqy_result folder_new_name(cache_folder *self, entry_name *name);
/* For such a name. If it fails, the work folder's end tries again. */
void folder_delete_file(cache_folder *self, const char *name);
entry_name folder_object_name(uint64_t key);
bool folder_is_object_name(const char *name, uint64_t *key);
bool folder_is_work_name(const char *name);
void folder_path_of(const cache_folder *self, const char *name, entry_path *path);
/* On failure, errno has the cause, and the use has its path. */
bool folder_open_file(const cache_folder *self, const char *name, int flags, file_use *use);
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
