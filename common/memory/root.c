/* A root's life, and its memory in each place. */
#include "cache/cache_file.h"
#include "memory/commands/transfers.h"
#include "memory/loans/loan.h"
#include "memory/tiers/catalog.h"
#include "memory/tiers/room.h"
#include "memory/tiers/saving.h"
#include "memory/tracking/backlog.h"
#include "memory/tracking/claims.h"
#include "memory/tracking/hazards.h"

#include <stdio.h>

/* ---- Its places ---- */

mqy_result root_allocate(root_buffer *root, place where, tier *from, bool may_leave)
{
    uint64_t size = root->whole.size;
    mqy_result result = room_reserve(from, size);
    if (result == MQY_OK)
        result = pool_allocate(from->pool, &(pool_request){size, .block = &root->replicas[where].block}, 1);
    if (result == MQY_OK)
        tier_enter(from, root, where, may_leave);
    room_unreserve(from, size);
    return result;
}

void root_drop_block(root_buffer *root, place where)
{
    tier_leave(root, where);
    pool_free(root->replicas[where].block);
    root->replicas[where].block = NULL;
}

mqy_result root_need_cache_file(root_buffer *root)
{
    cache_file *file;
    if (root->replicas[PLACE_DISK].store)
        return MQY_OK;
    TRY(cache_file_create(root->space->folder, root->whole.size, &file));
    root->replicas[PLACE_DISK].store = &file->store;
    return MQY_OK;
}

move_end root_end(const root_buffer *root, place where)
{
    if (where == PLACE_ZERO)
        return host_end(NULL);
    if (where < PLACE_HOST)
        return (move_end){.at = {root->replicas[where].store, 0}, .is_store = true};
    const pool_block *block = root->replicas[where].block;
    if (where < PLACE_FIRST_DEVICE)
        return end_of_host_block(block);
    move_end end = end_on_device(root->space, where - PLACE_FIRST_DEVICE, block->location);
    end.is_image = block->is_image;
    return end;
}

/* ---- Its life ---- */

/* Its lock waits for an eviction that is under way, and none can start after this. */
static void withdraw(root_buffer *root)
{
    catalog_drop(root);
    latch_lock(&root->lock);
    for (place where = PLACE_HOST; where < place_count(root); where++)
        tier_leave(root, where);
    latch_unlock(&root->lock);
}

void root_free(root_buffer *root)
{
    memory_space *space = root->space;
    withdraw(root);
    claims_drop_all(root);
    backlog_free(root);
    hazards_free(root);
    command_release(root->write_down.copy);
    for (place where = 0; where < place_count(root); where++) {
        pool_free(root->replicas[where].block);
        object_release((object *)root->replicas[where].store);
    }
    range_map_clear(&root->validity);

    free(root->label);
    free(root);
    object_release(&space->object);
}

static void root_destroy(object *self)
{
    root_buffer *root = (root_buffer *)self;
    if (root->policy == MQY_POLICY_PERSISTENT)
        saving_finish(root);
    if (root->loan) {
        withdraw(root); /* the loan may end later, but the buffer is no longer live */
        loan_end(root);
    } else {
        root_free(root);
    }
}

mqy_result root_create(memory_space *space, uint64_t size, const char *name, const mqy_image_info *image,
                       root_buffer **created)
{
    const char *kind = image ? "image" : "buffer";
    if (size > LARGEST_BUFFER)
        return FAIL(MQY_ERROR_OUT_OF_MEMORY, "a buffer of %" PRIu64 " bytes is more than the limit of 2^56",
                    size);
    if (name)
        TRY(check_name_length(image ? "an image" : "a buffer", name));
    size_t name_size = name && name[0] ? strlen(name) + 1 : 0;
    size_t image_offset = sizeof(root_buffer) + (PLACE_FIRST_DEVICE + space->device_count) * sizeof(replica);
    size_t name_offset = image_offset + (image ? sizeof *image : 0);
    root_buffer *root = calloc(1, name_offset + name_size);
    if (!root || (name_size > 0 && asprintf(&root->label, "%s \"%s\"", kind, name) < 0)) {
        free(root);
        return FAIL_NO_MEMORY("a buffer");
    }
    if (image)
        root->image = memcpy((char *)root + image_offset, image, sizeof *image);
    if (name_size > 0)
        root->name = memcpy((char *)root + name_offset, name, name_size);
    object_init(&root->object, root_destroy);
    object_retain(&space->object);
    buffer_init(&root->whole, root, 0, size);
    root->space = space;
    root->serial = space->next_serial++;
    root->key = root->name ? format_key(root->name) : root->serial + 1;
    hazards_init(root);
    latch_lock(&root->lock);
    *created = root;
    mqy_result result = root->name ? catalog_add(root) : MQY_OK;
    return result == MQY_OK ? MQY_OK : root_open(root, result, &(mqy_buffer *){NULL});
}

mqy_result root_open(root_buffer *root, mqy_result result, mqy_buffer **whole)
{
    latch_unlock(&root->lock);
    if (result != MQY_OK) {
        failure *cause = failure_capture(result); /* freeing may set another error */
        root_free(root);
        failure_raise_and_release(cause);
        return result;
    }
    catalog_open(root);
    *whole = &root->whole;
    return MQY_OK;
}
