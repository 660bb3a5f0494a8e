/* Persistent objects: files that are published under their keys. */
#ifndef MEMQUAY_CACHE_OBJECTS_H
#define MEMQUAY_CACHE_OBJECTS_H

#include "cache/cache_file.h"

/* For a file whose every byte is written: flushes it, and puts it in place. image may be NULL. */
mqy_result cache_publish(cache_file *file, const char *name, const mqy_image_info *image);
/* If it is not in place yet, it never will be. */
void cache_withdraw(cache_file *file);
/* Deletes the key's file, unless a name is given and it holds another. MQY_ERROR_NOT_FOUND if nothing goes.
 */
mqy_result cache_remove(const cache_folder *folder, uint64_t key, const char *name);

/* MQY_ERROR_NOT_FOUND, without words, if there is none. The caller frees the description's name; its
 * checksums are the file's. */
mqy_result cache_find(cache_folder *folder, uint64_t key, description *stored, cache_file **file);
/* The same without a store. The caller frees the checksums too, and ends the use. */
mqy_result cache_open_object(const cache_folder *folder, uint64_t key, description *stored, file_use *use);

#endif
