/* Structs that start with struct_size, and may be older or newer than ours. */
#ifndef MEMQUAY_BASE_SIZED_STRUCT_H
#define MEMQUAY_BASE_SIZED_STRUCT_H

#include "base/support.h"

#define STRUCT_READ(type, ours, theirs) struct_read(#type, (ours), sizeof(type), (theirs))
/* From an array, whose first struct_size is its stride. */
#define STRUCT_READ_AT(type, ours, array, index)                                                           \
    struct_read_sized(#type, (ours), sizeof(type), (const char *)(array) + (index) * (array)->struct_size, \
                      (array)->struct_size)
#define STRUCT_WRITE(type, theirs, ours) struct_write(#type, (theirs), (ours), sizeof(type))

enum {
    LARGEST_STRUCT = 4096
};

static inline mqy_result struct_check_size(const char *type, size_t size)
{
    if (size == 0 || size % sizeof(size_t) != 0 || size > LARGEST_STRUCT)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: struct_size is %zu; set it to sizeof(%s)", type, size,
                    type);
    return MQY_OK;
}

/* Reads a struct of their_size bytes. Fields that it lacks become zero. */
static inline mqy_result struct_read_sized(const char *type, void *ours, size_t our_size, const void *theirs,
                                           size_t their_size)
{
    TRY(struct_check_size(type, their_size));
    for (size_t i = our_size; i < their_size; i++) {
        if (((const unsigned char *)theirs)[i] != 0)
            return FAIL(MQY_ERROR_VERSION, "%s: byte %zu is set, but this version of Memquay knows only %zu",
                        type, i, our_size);
    }
    memset(ours, 0, our_size);
    memcpy(ours, theirs, min_u64(our_size, their_size));
    return MQY_OK;
}

static inline mqy_result struct_read(const char *type, void *ours, size_t our_size, const void *theirs)
{
    return struct_read_sized(type, ours, our_size, theirs, *(const size_t *)theirs);
}

/* Fills in their struct and leaves its struct_size. Fields that we lack become zero. */
static inline mqy_result struct_write(const char *type, void *theirs, const void *ours, size_t our_size)
{
    size_t their_size = *(size_t *)theirs;
    TRY(struct_check_size(type, their_size));
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, min_u64(our_size, their_size));
    *(size_t *)theirs = their_size;
    return MQY_OK;
}

#endif
