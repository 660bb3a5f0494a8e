/* The public symbols of the calls in calls.h, each a jump through the outermost table; and mqy_api_get. */
#include "api/layers.h"
#include "base/latch.h"
#include "base/support.h"
#include "search.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

#define OUTERMOST atomic_load_explicit(&outermost_table, memory_order_acquire)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EXPORT_CALL(name, parameters, arguments, roles) \
    mqy_result mqy_##name parameters                    \
    {                                                   \
        return OUTERMOST->name arguments;               \
    }
#define EXPORT_GETTER(result, name, type, handle) \
    result mqy_##name(type handle)                \
    {                                             \
        return OUTERMOST->name(handle);           \
    }
#define EXPORT_COUNTED(type)                    \
    void mqy_##type##_retain(mqy_##type *type)  \
    {                                           \
        OUTERMOST->type##_retain(type);         \
    }                                           \
    void mqy_##type##_release(mqy_##type *type) \
    {                                           \
        OUTERMOST->type##_release(type);        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

EACH_CALL(EXPORT_CALL)
EACH_GETTER(EXPORT_GETTER)
EACH_COUNTED(EXPORT_COUNTED)

/* clang-format off */
#define EACH_DIRECT_CALL(X) \
    X(version) X(result_name) X(last_error) X(set_last_error) X(device_list) X(adapter_describe) \
    X(setting_describe) X(cache_list) X(cache_clean) X(dtype_size) X(device_find_native) X(system_calls_get) \
    X(system_calls_set)
#define EACH_CHECKPOINT_CALL(X) \
    X(checkpoint_open) X(checkpoint_retain) X(checkpoint_release) X(checkpoint_describe) X(checkpoint_tensor) \
    X(checkpoint_find) X(checkpoint_metadata) X(checkpoint_load) X(checkpoint_loaded_tensor) X(dlpack_export) \
    X(dlpack_export_versioned)
/* clang-format on */

#define TABLE_PREFIX mqy_

static const mqy_api own_calls = {sizeof own_calls, LAYERED_MEMBERS EACH_DIRECT_CALL(MEMBER)};

static void look_up(void *library, const char *name, void *member)
{
    void *symbol = dlsym(library, name);
    memcpy(member, &symbol, sizeof symbol);
}

/* It is not linked, since it needs Jansson, and this library only libc. */
static void add_checkpoint_calls(mqy_api *table)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/libmemquay-checkpoint.so.0", search_library_folder());
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        mqy_set_last_error("the table has no calls for checkpoints: %s", dlerror());
        return;
    }
    const char *(*its_version)(void);
    look_up(library, "mqy_version", &its_version);
    if (its_version != mqy_version) {
        mqy_set_last_error("the table has no calls for checkpoints: %s is bound to another copy of Memquay",
                           path);
        return;
    }
#define LOOK_UP(name) look_up(library, "mqy_" #name, &table->name);
    EACH_CHECKPOINT_CALL(LOOK_UP)
}

/* It holds no lock while it loads, since a library's constructor may call it under the dynamic loader's. */
const mqy_api *mqy_api_get(uint32_t version)
{
    static mqy_api table;
    static latch lock;
    if (version != MQY_API_TABLE_VERSION)
        return NULL;
    mqy_api found = own_calls;
    add_checkpoint_calls(&found);
    latch_lock(&lock);
    if (table.struct_size == 0)
        table = found;
    latch_unlock(&lock);
    return &table;
}
