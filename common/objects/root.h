/* Buffers, as objects. Each is a window on a root, which its buffers and views hold. */
#ifndef MEMQUAY_OBJECTS_ROOT_H
#define MEMQUAY_OBJECTS_ROOT_H

#include "migration/root.h"

#include <memquay/buffer.h>
#include <memquay/catalog.h>
#include <memquay/paging.h>

/* Beyond any machine, and small enough that sums of sizes and offsets cannot overflow. */
#define LARGEST_BUFFER (UINT64_C(1) << 56)

struct mqy_buffer {
    object object;
    root_buffer *root;
    uint64_t offset, size;
    bool is_sub_buffer;
    /* The root's lock guards these two. */
    range_map mappings;                       /* the newest at each address */
    void (*close_mappings)(mqy_buffer *self); /* for its last release; NULL unless it has had any */
};

/* What a root over the caller's memory does in place of going. */
typedef struct wrap_calls {
    /* After its last release: brings the memory up to date, gives it back, and frees the root. */
    void (*end)(root_buffer *root);
    /* Once exit has closed the devices, this stands in for the release of a buffer of the root, or with NULL
     * for the end of a view. Returns false if it is not time for that. */
    bool (*release_at_exit)(root_buffer *root, mqy_buffer *buffer);
} wrap_calls;

typedef struct root_object {
    root_buffer root;
    object object;
    mqy_buffer whole;
    uint64_t key;
    atomic_bool was_listed, is_findable; /* see catalog.h */
    bool kernel_read_only;
    uint32_t image_devices; /* a bit for each device that can hold the image */
    const wrap_calls *wrap; /* these two are NULL unless it is wrapped */
    struct wrap *wrap_state;
} root_object;

static inline root_object *object_of(const root_buffer *root)
{
    return (root_object *)root;
}

static inline void root_retain(root_buffer *root)
{
    object_retain(&object_of(root)->object);
}

/* Accepts NULL. */
static inline void root_release(root_buffer *root)
{
    object_release(root ? &object_of(root)->object : NULL);
}

static inline bool root_release_at_exit(root_buffer *root, mqy_buffer *buffer)
{
    const wrap_calls *wrap = object_of(root)->wrap;
    return wrap && wrap->release_at_exit(root, buffer);
}

/* An image is the whole buffer of a root that describes one. On a device, its block is a native image. */
static inline mqy_buffer *image_buffer(const mqy_image *image)
{
    return (mqy_buffer *)image;
}

static inline mqy_result check_largest_size(const char *what, uint64_t size)
{
    if (size > LARGEST_BUFFER)
        return FAIL(MQY_ERROR_OUT_OF_MEMORY, "%s: %" PRIu64 " bytes is more than the limit of 2^56", what,
                    size);
    return MQY_OK;
}

static inline mqy_result check_name_length(const char *what, const char *name)
{
    if (strnlen(name, MQY_LONGEST_NAME + 1) > MQY_LONGEST_NAME)
        return FAIL(MQY_ERROR_OUT_OF_RANGE, "%s: the name is longer than the limit of %u bytes", what,
                    MQY_LONGEST_NAME);
    return MQY_OK;
}

/* A root that is valid nowhere yet. name and image may be NULL. A name that is taken is
 * MQY_ERROR_INVALID_ARGUMENT. */
mqy_result root_create(memory_space *space, uint64_t size, const char *name, const mqy_image_info *image,
                       root_buffer **created);
/* Follows that. If result is a failure, it frees the root. */
mqy_result root_open(root_buffer *root, mqy_result result, mqy_buffer **whole);
/* Its last step, once nothing can use it. */
void root_free(root_buffer *root);

/* A buffer on a live root. */
mqy_result root_create_window(root_buffer *root, uint64_t offset, uint64_t size, mqy_buffer **window);
/* One that is all of it. */
mqy_result root_handle(root_buffer *root, mqy_buffer **handle);

#endif
