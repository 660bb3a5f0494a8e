/* Looking after a cache folder. These need no context, and are safe while other processes use the folder.
 * A leading ~/ in a folder's path is the home folder. */
#ifndef MEMQUAY_CACHE_H
#define MEMQUAY_CACHE_H

#include <memquay/image.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A persistent object's file. Its pointers last for the call. */
typedef struct mqy_cache_entry {
    size_t struct_size;
    const char *path;
    const char *name; /* NULL if the file is too damaged to tell; the rest is then zero */
    uint64_t key;
    uint64_t size;
    const mqy_image_info *image; /* NULL for a buffer */
} mqy_cache_entry;

/* If status is a failure, mqy_last_error() says what is wrong with the file. Any result but MQY_OK ends the
 * listing, which then returns it. */
typedef mqy_result mqy_cache_function(void *user, mqy_result status, const mqy_cache_entry *entry);

#define MQY_CACHE_VERIFY 1u /* reads all contents, and checks them too */

/* Calls the function for each persistent object, in the order of their keys. A damaged one does not fail the
 * listing. flags is 0 or MQY_CACHE_VERIFY. A missing folder is MQY_ERROR_NOT_FOUND. */
MQY_API mqy_result mqy_cache_list(const char *folder, uint32_t flags, mqy_cache_function *function,
                                  void *user);

/* Deletes what dead processes have left, as opening a context does. Persistent objects stay, and so does
 * every file that is not Memquay's. freed_bytes may be NULL. A missing folder is MQY_ERROR_NOT_FOUND.
 *
 * The files of a process that cannot be seen from here, as on another machine, stay. If you know that it has
 * ended, give its work folder, "FOLDER/memquay-ID.work", as the folder. That is MQY_ERROR_BUSY if the process
 * is seen to be running. */
MQY_API mqy_result mqy_cache_clean(const char *folder, uint64_t *freed_bytes);

#ifdef __cplusplus
}
#endif

#endif
