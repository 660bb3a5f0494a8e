#include "objects/contents.h"

#include "cache/flushing.h"
#include "coherence/validity.h"
#include "migration/transfers.h"
#include "planner/admission.h"
#include "transfer/host_move.h"

mqy_result contents_add_block(root_buffer *root, place where, pool_block *block, bool is_valid,
                              memory_extent **added)
{
    footprint all = root_bytes(root);
    *added = NULL;
    latch_lock(&root->lock);
    mqy_result result = residency_add(root->residency, where, block, NULL, added);
    if (result == MQY_OK && is_valid && root->size > 0)
        result = validity_write(root->coherence, where, &all);
    latch_unlock(&root->lock);
    if (!*added)
        pool_free(block);
    return result;
}

/* For a block from admit_extent. home_address is NULL unless it is to stay. */
static mqy_result add_admitted(root_buffer *root, place where, tier *from, pool_block *block, bool is_valid,
                               char *home_address)
{
    memory_extent *added;
    mqy_result result = contents_add_block(root, where, block, is_valid, &added);
    if (result == MQY_OK) {
        latch_lock(&root->lock);
        if (home_address)
            residency_set_home(root->residency, where, home_address);
        extent_enter(added, from, !home_address);
        latch_unlock(&root->lock);
    }
    from->reserved -= root->size;
    return result;
}

/* An integrated device's memory is host memory already. */
static place choose_home(const memory_space *space)
{
    for (unsigned device = 0; device < space->device_count; device++) {
        if ((space->integrated & device_bit(device)) && !port_is_lost(space->ports[device]))
            return PLACE_FIRST_DEVICE + device;
    }
    return PLACE_HOST;
}

mqy_result contents_allocate_home(root_buffer *root, const void *data)
{
    memory_space *space = root->space;
    place home = choose_home(space);
    tier *from = &space->tiers[home == PLACE_HOST ? PLACE_PINNED : home];
    pool_block *block;
    TRY(admit_extent(space, from, root->size, PASS_UNLESS_EVICTION_FAILS, &block));
    move_end start = home == PLACE_HOST ? end_of_host_block(block)
                                        : end_on_device(space, home - PLACE_FIRST_DEVICE, block->location);
    void *address;
    mqy_result result = end_address(&start, &address);
    if (result != MQY_OK) {
        from->reserved -= root->size;
        pool_free(block);
        return result;
    }
    if (data)
        memcpy(address, data, root->size);
    return add_admitted(root, home, from, block, data != NULL, address);
}

/* For contents that the host tiers cannot take. */
static mqy_result copy_to_cache_folder(root_buffer *root, move work)
{
    cache_file *file;
    TRY(cache_file_create(root->space->folder, root->size, &file));
    file->has_spilled = true;
    work.to.at.memory = &file->store;
    work.to.is_store = true;
    mqy_result result = host_move_run(&work);
    if (result == MQY_OK)
        result = flushing_run(file);
    if (result != MQY_OK) {
        object_release(&file->store.object);
        return result;
    }
    latch_lock(&root->lock);
    result = root_start_in_cache_file(root, file);
    latch_unlock(&root->lock);
    return result;
}

mqy_result contents_copy(root_buffer *root, move work)
{
    pool_block *block;
    tier *from;
    mqy_result result =
        admit_first_contents(root->space, root->size, root->skips_system_memory, &block, &from);
    if (result == MQY_ERROR_OUT_OF_MEMORY && root->space->folder)
        return copy_to_cache_folder(root, work);
    TRY(result);
    work.to.at = end_of_host_block(block).at;
    move_on_host(&work);
    return add_admitted(root, from->place, from, block, true, NULL);
}

mqy_result contents_start_in_source(const char *what, root_buffer *root, const mqy_source *desc,
                                    bool other_contents)
{
    if (!desc)
        return MQY_OK;
    if (other_contents)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: a source goes with neither initial data nor MQY_BUFFER_HOST_ALLOCATED", what);
    source *created;
    TRY(source_create(what, desc, &root->space->object, root->size, &created));
    latch_lock(&root->lock);
    mqy_result result = root_start_in_source(root, created);
    latch_unlock(&root->lock);
    return result;
}
