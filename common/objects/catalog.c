#include "objects/catalog.h"

#include "objects/registry.h"

#include <memquay/catalog.h>

static root_buffer *listed_under(const memory_space *space, uint64_t key)
{
    assert_held(&space->registry->catalog_lock);
    return (root_buffer *)(uintptr_t)range_map_stretch(&space->registry->catalog, key, key + 1).value;
}

static mqy_result list(root_buffer *root)
{
    const root_buffer *other = listed_under(root->space, object_of(root)->key);
    if (other && object_of(other)->object.references > 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the context has %s already%s; release it, or free the name with mqy_catalog_remove",
                    root->label, other->label,
                    strcmp(root->name, other->name) == 0 ? "" : ", whose name has the same key");
    TRY(range_map_reserve(&root->space->registry->catalog, 1));
    range_map_assign(&root->space->registry->catalog, object_of(root)->key, object_of(root)->key + 1,
                     (uintptr_t)root);
    object_of(root)->was_listed = true;
    return MQY_OK;
}

mqy_result catalog_add(root_buffer *root)
{
    latch_lock(&root->space->registry->catalog_lock);
    mqy_result result = list(root);
    latch_unlock(&root->space->registry->catalog_lock);
    return result;
}

void catalog_open(root_buffer *root)
{
    atomic_store_explicit(&object_of(root)->is_findable, true, memory_order_release);
}

bool catalog_has(const root_buffer *root)
{
    return listed_under(root->space, object_of(root)->key) == root;
}

void catalog_drop(root_buffer *root)
{
    if (!object_of(root)->was_listed)
        return;
    latch_lock(&root->space->registry->catalog_lock);
    if (catalog_has(root))
        range_map_assign(&root->space->registry->catalog, object_of(root)->key, object_of(root)->key + 1, 0);
    latch_unlock(&root->space->registry->catalog_lock);
}

void catalog_lock_settled(memory_space *space, uint64_t key)
{
    for (backoff wait = {0};; backoff_pause(&wait)) {
        latch_lock(&space->registry->catalog_lock);
        const root_buffer *root = listed_under(space, key);
        if (!root || object_of(root)->is_findable)
            return;
        latch_unlock(&space->registry->catalog_lock);
    }
}

root_buffer *catalog_find(memory_space *space, uint64_t key)
{
    catalog_lock_settled(space, key);
    root_buffer *root = listed_under(space, key);
    bool is_alive = root && object_try_retain(&object_of(root)->object);
    latch_unlock(&space->registry->catalog_lock);
    return is_alive ? root : NULL;
}

const char *catalog_name_of(const memory_space *space, uint64_t key)
{
    const root_buffer *root = listed_under(space, key);
    return root ? root->name : NULL;
}

bool catalog_remove(memory_space *space, uint64_t key, const char *name)
{
    const root_buffer *root = listed_under(space, key);
    if (!root || (name && strcmp(name, root->name) != 0))
        return false;
    range_map_assign(&space->registry->catalog, key, key + 1, 0);
    return object_of(root)->object.references > 0;
}

void catalog_note_file_change(memory_space *space, uint64_t key)
{
    assert_held(&space->registry->catalog_lock);
    space->registry->file_changes[key % COUNT_OF(space->registry->file_changes)]++;
}

uint64_t catalog_file_changes(memory_space *space, uint64_t key)
{
    latch_lock(&space->registry->catalog_lock);
    uint64_t count = space->registry->file_changes[key % COUNT_OF(space->registry->file_changes)];
    latch_unlock(&space->registry->catalog_lock);
    return count;
}

/* A root without a name is listed only now, so that most never are. */
mqy_result mqy_buffer_key(mqy_buffer *buffer, uint64_t *key)
{
    REQUIRE(key);
    *key = 0;
    REQUIRE(buffer);
    TRY(process_check());
    root_buffer *root = buffer->root;
    latch_lock(&root->space->registry->catalog_lock);
    mqy_result result = object_of(root)->was_listed ? MQY_OK : list(root);
    latch_unlock(&root->space->registry->catalog_lock);
    TRY(result);
    *key = object_of(root)->key;
    return MQY_OK;
}

mqy_result mqy_image_key(mqy_image *image, uint64_t *key)
{
    REQUIRE(image);
    return mqy_buffer_key(image_buffer(image), key);
}
