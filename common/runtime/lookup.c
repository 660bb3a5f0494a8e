/* The calls that find and remove objects by name or key. */
#include "cache/objects.h"
#include "objects/catalog.h"
#include "objects/images/image.h"
#include "objects/registry.h"
#include "objects/saving.h"
#include "runtime/context.h"

#include <memquay/catalog.h>

typedef struct query {
    const char *what;
    memory_space *space;
    const char *name; /* NULL where it is by key */
    uint64_t key;
} query;

static mqy_result not_found(const query *wanted)
{
    const cache_folder *folder = wanted->space->folder;
    const char *nor = folder ? ", and neither has " : ", and no cache folder";
    if (wanted->name)
        return FAIL(MQY_ERROR_NOT_FOUND, "%s: the context has nothing named \"%s\"%s%s", wanted->what,
                    wanted->name, nor, folder ? folder->path : "");
    return FAIL(MQY_ERROR_NOT_FOUND, "%s: the context has nothing with the key 0x%" PRIx64 "%s%s",
                wanted->what, wanted->key, nor, folder ? folder->path : "");
}

static bool is_wanted(const query *wanted, const char *name)
{
    return !wanted->name || strcmp(wanted->name, name) == 0;
}

static mqy_result create_stored(const query *wanted, description *stored, root_buffer **root)
{
    entry_path path;
    folder_path_of(wanted->space->folder, folder_object_name(wanted->key).text, &path);
    TRY(image_check_stored(path.text, stored));
    if (stored->image.type)
        return image_create_root(path.text, wanted->space, stored->name, &stored->image, root);
    return root_create(wanted->space, stored->size, stored->name, NULL, root);
}

/* MQY_NOT_READY if another thread has taken the name, or changed the file, meanwhile. MQY_ERROR_NOT_FOUND has
 * no words. */
static mqy_result open_stored(const query *wanted, mqy_buffer **found)
{
    description stored;
    cache_file *file;
    root_buffer *root;
    uint64_t changes = catalog_file_changes(wanted->space, wanted->key);
    TRY(saving_await(wanted->what, wanted->space, wanted->key, wanted->name));
    TRY(cache_find(wanted->space->folder, wanted->key, &stored, &file));
    mqy_result result =
        is_wanted(wanted, stored.name) ? create_stored(wanted, &stored, &root) : MQY_ERROR_NOT_FOUND;
    free(stored.name);
    if (result != MQY_OK) {
        object_release(&file->store.object);
        return result == MQY_ERROR_INVALID_ARGUMENT ? MQY_NOT_READY : result;
    }
    latch_lock(&root->lock);
    root->policy = MQY_POLICY_PERSISTENT;
    result = root_start_in_cache_file(root, file);
    latch_unlock(&root->lock);
    bool is_current = catalog_file_changes(wanted->space, wanted->key) == changes;
    return root_open(root, is_current ? result : MQY_NOT_READY, found);
}

/* A context has one object for each key, so a live one hides a stored one of another name. */
static mqy_result explain_hidden(const query *wanted, const root_buffer *live)
{
    description stored;
    cache_file *file;
    TRY(wanted->space->folder ? cache_find(wanted->space->folder, wanted->key, &stored, &file)
                              : MQY_ERROR_NOT_FOUND);
    bool is_stored = is_wanted(wanted, stored.name);
    free(stored.name);
    object_release(&file->store.object);
    if (!is_stored)
        return MQY_ERROR_NOT_FOUND;
    return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                "%s: \"%s\" is in the cache folder, but the context has %s, whose name has the same key; "
                "release that first",
                wanted->what, wanted->name, live->label);
}

/* It returns as open_stored does. */
static mqy_result try_to_find(const query *wanted, mqy_buffer **found)
{
    root_buffer *root = catalog_find(wanted->space, wanted->key);
    if (!root)
        return wanted->space->folder && key_is_named(wanted->key) ? open_stored(wanted, found)
                                                                  : MQY_ERROR_NOT_FOUND;
    mqy_result result =
        is_wanted(wanted, root->name) ? root_handle(root, found) : explain_hidden(wanted, root);
    root_release(root);
    return result;
}

static mqy_result make_query(const char *what, mqy_context *context, const char *name, uint64_t key,
                             query *made)
{
    TRY(process_check());
    if (!context)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: context is NULL", what);
    if (name)
        TRY(check_name_length(what, name));
    *made = (query){what, &context->space, name, name ? format_key(name) : key};
    return made->key < 2 * FIRST_NAMED_KEY ? MQY_OK : not_found(made);
}

static mqy_result find(const char *what, mqy_context *context, const char *name, uint64_t key, bool is_image,
                       mqy_buffer **found)
{
    query wanted;
    mqy_buffer *any = NULL;
    TRY(make_query(what, context, name, key, &wanted));
    while (!any) {
        mqy_result result = try_to_find(&wanted, &any);
        if (result != MQY_OK && result != MQY_NOT_READY)
            return result == MQY_ERROR_NOT_FOUND ? not_found(&wanted) : result;
    }
    if (is_image == (any->root->image != NULL)) {
        *found = any;
        return MQY_OK;
    }
    mqy_buffer_release(any);
    const char *truth = is_image ? "a buffer, not an image" : "an image, not a buffer";
    if (name)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: \"%s\" is %s", what, name, truth);
    return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the key 0x%" PRIx64 " is that of %s", what, key, truth);
}

mqy_result mqy_buffer_find(mqy_context *context, const char *name, mqy_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    REQUIRE(name);
    return find(__func__, context, name, 0, false, buffer);
}

mqy_result mqy_buffer_find_key(mqy_context *context, uint64_t key, mqy_buffer **buffer)
{
    REQUIRE(buffer);
    *buffer = NULL;
    return find(__func__, context, NULL, key, false, buffer);
}

static mqy_result find_image(const char *what, mqy_context *context, const char *name, uint64_t key,
                             mqy_image **image)
{
    mqy_buffer *found = NULL;
    TRY(find(what, context, name, key, true, &found));
    *image = (mqy_image *)found;
    return MQY_OK;
}

mqy_result mqy_image_find(mqy_context *context, const char *name, mqy_image **image)
{
    REQUIRE(image);
    *image = NULL;
    REQUIRE(name);
    return find_image(__func__, context, name, 0, image);
}

mqy_result mqy_image_find_key(mqy_context *context, uint64_t key, mqy_image **image)
{
    REQUIRE(image);
    *image = NULL;
    return find_image(__func__, context, NULL, key, image);
}

static mqy_result remove_locked(const query *wanted)
{
    memory_space *space = wanted->space;
    bool has_files = space->folder && key_is_named(wanted->key);
    /* A key stands for the object that a find would give. */
    const char *name = wanted->name ? wanted->name : catalog_name_of(space, wanted->key);
    /* A file that cannot be deleted refuses the call before anything has changed. */
    mqy_result result = has_files ? cache_remove(space->folder, wanted->key, name) : MQY_ERROR_NOT_FOUND;
    if (result != MQY_OK && result != MQY_ERROR_NOT_FOUND)
        return result;
    bool was_live = catalog_remove(space, wanted->key, name);
    bool was_being_saved = saving_cancel(space, wanted->key, name);
    if (was_being_saved) /* it may have landed just now */
        result = cache_remove(space->folder, wanted->key, name);
    if (result == MQY_ERROR_NOT_FOUND)
        return was_live || was_being_saved ? MQY_OK : not_found(wanted);
    return result;
}

static mqy_result remove_object(const char *what, mqy_context *context, const char *name, uint64_t key)
{
    query wanted;
    TRY(make_query(what, context, name, key, &wanted));
    catalog_lock_settled(wanted.space, wanted.key);
    catalog_note_file_change(wanted.space, wanted.key);
    mqy_result result = remove_locked(&wanted);
    latch_unlock(&wanted.space->registry->catalog_lock);
    return result;
}

mqy_result mqy_catalog_remove(mqy_context *context, const char *name)
{
    REQUIRE(name);
    return remove_object(__func__, context, name, 0);
}

mqy_result mqy_catalog_remove_key(mqy_context *context, uint64_t key)
{
    return remove_object(__func__, context, NULL, key);
}
