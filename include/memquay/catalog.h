/* Finding buffers and images by name or key.
 *
 * A name is any bytes but NUL, up to MQY_LONGEST_NAME of them; "" is no name. Buffers and images share a
 * context's names, and one that is taken is MQY_ERROR_INVALID_ARGUMENT. The context does not keep objects
 * alive: a name is free again once its object has been released, with its sub-buffers and views. A key is
 * never zero. A named object's key follows from its name, and so is the same in every process.
 *
 * Two names may have one key, though by chance almost never. A context, like a folder, then holds only the
 * first, and refuses the second with MQY_ERROR_INVALID_ARGUMENT. No call on one name touches the other's
 * object. */
#ifndef MEMQUAY_CATALOG_H
#define MEMQUAY_CATALOG_H

#include <memquay/core.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MQY_LONGEST_NAME 65535u

/* Its key; one without a name gets a key that holds in this context alone. A sub-buffer has its root's. */
MQY_API mqy_result mqy_buffer_key(mqy_buffer *buffer, uint64_t *key);
/* The same for an image. */
MQY_API mqy_result mqy_image_key(mqy_image *image, uint64_t *key);

/* Finds a live buffer of that name, or else a persistent one in the cache folder, whose contents are read on
 * use. The caller releases it. If there is none: MQY_ERROR_NOT_FOUND; if it is of the other kind:
 * MQY_ERROR_INVALID_ARGUMENT. A damaged file is MQY_ERROR_FORMAT, here or from the commands that read the
 * damaged part. It waits for the save of a released object; if that is held behind the caller:
 * MQY_ERROR_BUSY. */
MQY_API mqy_result mqy_buffer_find(mqy_context *context, const char *name, mqy_buffer **buffer);
/* The same, by key. */
MQY_API mqy_result mqy_buffer_find_key(mqy_context *context, uint64_t key, mqy_buffer **buffer);
/* As mqy_buffer_find, for an image. */
MQY_API mqy_result mqy_image_find(mqy_context *context, const char *name, mqy_image **image);
/* The same, by key. */
MQY_API mqy_result mqy_image_find_key(mqy_context *context, uint64_t key, mqy_image **image);

/* Frees the name, and deletes the persistent object's file, even a damaged one. Whoever has the object, in
 * any process, can go on using it, but it is found no more. If there is none: MQY_ERROR_NOT_FOUND. If the
 * file cannot be read or deleted: MQY_ERROR_IO, and the name stays. */
MQY_API mqy_result mqy_catalog_remove(mqy_context *context, const char *name);
/* The same, by key. Unless a live object has the key, it deletes even a file that cannot be read. */
MQY_API mqy_result mqy_catalog_remove_key(mqy_context *context, uint64_t key);

#ifdef __cplusplus
}
#endif

#endif
