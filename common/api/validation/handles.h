/* The validation layer gives out handles of its own, and never the same one twice. An address would not do:
 * it is soon reused, and a stale handle would then pass for another object's. */
#ifndef MEMQUAY_API_VALIDATION_HANDLES_H
#define MEMQUAY_API_VALIDATION_HANDLES_H

#include "base/support.h"

#define FINDING "validation"

typedef enum handle_kind {
    HANDLE_CONTEXT,
    HANDLE_QUEUE,
    HANDLE_QUEUE_POOL,
    HANDLE_EVENT,
    HANDLE_BUFFER,
    HANDLE_IMAGE,
    HANDLE_VIEW,
    HANDLE_FILE,
    HANDLE_STAGER,
    HANDLE_DEVICE /* these stay as they are */
} handle_kind;

enum {
    KEPT_FRAMES = 8
};

/* Its start, in quotes and after a space; or "". */
typedef struct object_name {
    char text[72];
} object_name;

typedef struct handle_record {
    void *handle, *object;
    const void *context; /* its handle, which may be stale by now */
    handle_kind kind;
    bool is_lent; /* a launch's view */
    size_t references, mappings;
    /* For reports. */
    const char *maker;
    void *frames[KEPT_FRAMES];
    object_name name;
    struct handle_record *next_by_handle, *next_by_object;
} handle_record;

/* What a call needs of a record, which another thread may free at any time. */
typedef struct handle_target {
    void *object;
    const void *context;
    bool is_lent;
    object_name name;
} handle_target;

const char *handle_kind_name(handle_kind kind);

/* Takes over a record from malloc, and returns the handle. An object that has one already keeps it. */
void *handle_add(handle_record *record);
/* The message says what is wrong with a handle that is not a live one of that kind. */
mqy_result handle_find(const void *handle, handle_kind kind, handle_target *target);
/* The same, and it adds to the references. Where none is left, *last gets the record, which the caller frees.
 */
mqy_result handle_count(const void *handle, handle_kind kind, int change, handle_target *target,
                        handle_record **last);
void handle_count_mapping(const void *handle, int change);

/* The function runs under the lock. */
void handles_visit(void (*visit)(const handle_record *record, void *user), void *user);

#endif
