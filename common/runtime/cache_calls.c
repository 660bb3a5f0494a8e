/* The calls on a cache folder that need no context. */
#include "base/range_map.h"
#include "cache/cleaning.h"
#include "cache/objects.h"
#include "objects/images/image.h"

#include <memquay/cache.h>

#include <libgen.h>

#define VERIFIED_AT_ONCE (16 * CHECKED_BLOCK)

static mqy_result verify_contents(const file_use *use, const description *stored)
{
    char *bytes = malloc(VERIFIED_AT_ONCE);
    mqy_result result = bytes ? MQY_OK : FAIL_NO_MEMORY("a part of a file");
    for (uint64_t at = 0; result == MQY_OK && at < stored->size; at += VERIFIED_AT_ONCE)
        result = format_read_blocks(use->descriptor, use->path.text, stored->checksums, at,
                                    min_u64(stored->size - at, VERIFIED_AT_ONCE), bytes);
    free(bytes);
    return result;
}

static mqy_result report(const cache_folder *folder, uint64_t key, uint32_t flags,
                         mqy_cache_function *function, void *user)
{
    description stored = {0};
    file_use use;
    mqy_result status = cache_open_object(folder, key, &stored, &use);
    if (status == MQY_ERROR_NOT_FOUND)
        return MQY_OK; /* it has been removed meanwhile */
    mqy_cache_entry entry = {sizeof entry, use.path.text, stored.name, .size = stored.size};
    if (status == MQY_OK) {
        status = image_check_stored(use.path.text, &stored);
        entry.key = key;
        entry.image = status == MQY_OK && stored.image.type ? &stored.image : NULL;
        if (status == MQY_OK && (flags & MQY_CACHE_VERIFY))
            status = verify_contents(&use, &stored);
        file_use_end_read(&use);
    }
    mqy_result result = function(user, status, &entry);
    free(stored.checksums);
    free(stored.name);
    return result;
}

/* As the entries of a map, which sorts them. */
static mqy_result add_key(void *keys, const char *name)
{
    uint64_t key;
    if (!folder_is_object_name(name, &key) || !key_is_named(key))
        return MQY_OK;
    TRY(range_map_reserve(keys, 1));
    range_map_assign(keys, key, key + 1, key);
    return MQY_OK;
}

mqy_result mqy_cache_list(const char *folder, uint32_t flags, mqy_cache_function *function, void *user)
{
    TRY(process_check());
    REQUIRE(folder);
    REQUIRE(function);
    if (flags & ~MQY_CACHE_VERIFY)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "mqy_cache_list: 0x%x is no set of flags", flags);
    cache_folder *opened;
    TRY(folder_open(folder, false, &opened));
    range_map keys = {0};
    mqy_result result = folder_list(opened, add_key, &keys);
    for (range_entry key = {0}; result == MQY_OK && range_map_find(&keys, key.end, UINT64_MAX, &key);)
        result = report(opened, key.value, flags, function, user);
    range_map_clear(&keys);
    object_release(&opened->object);
    return result;
}

/* The folder that was opened is the work folder itself. */
static mqy_result clean_work_folder(const cache_folder *work, const char *name, uint64_t *freed_bytes)
{
    entry_path path;
    cache_folder *parent;
    folder_path_of(work, "", &path);
    TRY(folder_open(dirname(path.text), false, &parent));
    mqy_result result = cleaning_delete_named(parent, name, freed_bytes);
    object_release(&parent->object);
    return result;
}

mqy_result mqy_cache_clean(const char *folder, uint64_t *freed_bytes)
{
    uint64_t unwanted;
    freed_bytes = freed_bytes ? freed_bytes : &unwanted;
    *freed_bytes = 0;
    TRY(process_check());
    REQUIRE(folder);
    cache_folder *opened;
    TRY(folder_open(folder, false, &opened));
    const char *name = basename(opened->path);
    mqy_result result = folder_is_work_name(name) ? clean_work_folder(opened, name, freed_bytes)
                                                  : folder_clean(opened, freed_bytes);
    object_release(&opened->object);
    return result;
}
