#include "intel/loader/loader.h"

#include <search.h>
#include <stdlib.h>

typedef struct known_handle {
    const void *handle;
    void *record;
} known_handle;

static void *tree;

static int compare_handles(const void *a, const void *b)
{
    return compare_u64((uintptr_t)((const known_handle *)a)->handle,
                       (uintptr_t)((const known_handle *)b)->handle);
}

static known_handle *look_up(const void *handle)
{
    known_handle **found = tfind(&(known_handle){.handle = handle}, &tree, compare_handles);
    if (!found)
        violation("stale-handle", "%p is no kernel or image that is alive", handle);
    return *found;
}

void record_add(const void *handle, void *record)
{
    LOCK_ENGINE_UNTIL_RETURN();
    known_handle *added = engine_new(sizeof *added);
    *added = (known_handle){handle, record};
    if (!tsearch(added, &tree, compare_handles))
        engine_give_up("note a handle");
}

void *record_of(const void *handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    return look_up(handle)->record;
}

void *record_remove(const void *handle)
{
    LOCK_ENGINE_UNTIL_RETURN();
    known_handle *removed = look_up(handle);
    void *record = removed->record;
    tdelete(removed, &tree, compare_handles);
    free(removed);
    return record;
}
