#include "memory/tiers/disk_copy.h"

#include "cache/flushing.h"
#include "memory/tracking/hazards.h"
#include "memory/tracking/validity.h"

/* ---- Flushes ---- */

command *disk_copy_pending_save(const root_buffer *root)
{
    command *save = disk_copy_file(root)->save;
    return save && !command_poll(save) ? save : NULL;
}

bool disk_copy_is_sure(const root_buffer *root)
{
    return disk_copy_file(root) && !disk_copy_pending_save(root) && flushing_is_done(disk_copy_file(root));
}

static mqy_result flush_file(command *self)
{
    return flushing_run((cache_file *)self->kept);
}

mqy_result disk_copy_start_flush(const root_buffer *root, mqy_queue *queue, command **flush)
{
    command *created;
    TRY(command_create(queue, ROLE_SUPPORT, &created));
    created->mode = RUN_ON_HOST;
    created->run = flush_file;
    created->kept = object_retain(&disk_copy_file(root)->store.object);
    mqy_result result = queue_submit(created);
    if (result == MQY_OK)
        *flush = created;
    else
        command_release(created);
    return result;
}

/* ---- Damage ---- */

/* Memory with a good copy of the stretch's start, which it shortens to suit; else PLACE_DISK. */
static place find_good_copy(const root_buffer *root, range_entry *stretch)
{
    for (place where = PLACE_HOST; where < place_count(root); where++) {
        if ((stretch->value & place_bit(where)) && !place_is_lost(root->space, where) &&
            !hazards_doubtful_writer(root, where, stretch->begin, &stretch->end))
            return where;
    }
    return PLACE_DISK;
}

static mqy_result distrust(root_buffer *root, uint64_t begin, uint64_t end)
{
    for (range_entry stretch = {.end = begin}; stretch.end < end;) {
        stretch = range_map_stretch(&root->validity, stretch.end, end);
        if (!(stretch.value & place_bit(PLACE_DISK)))
            continue;
        place origin = origin_of(stretch.value);
        if (origin == PLACE_DISK || place_is_lost(root->space, origin))
            origin = find_good_copy(root, &stretch);
        if (origin == PLACE_DISK)
            continue;
        TRY(range_map_reserve(&root->validity, 1));
        range_map_assign(&root->validity, stretch.begin, stretch.end,
                         with_origin(stretch.value & ~place_bit(PLACE_DISK), origin));
    }
    return MQY_OK;
}

mqy_result disk_copy_distrust_known(root_buffer *root)
{
    cache_file *file = disk_copy_file(root);
    for (range_entry gone = {0}; file && cache_file_find_damage(file, gone.end, &gone);)
        TRY(distrust(root, gone.begin, gone.end));
    return MQY_OK;
}

mqy_result disk_copy_distrust_after(root_buffer *root, const failure *cause)
{
    const cache_file *file = disk_copy_file(root);
    bool may_have_lost_more =
        file && !file->key && (cause->result == MQY_ERROR_FORMAT || cache_file_is_in_doubt(file));
    return may_have_lost_more ? distrust(root, 0, root->whole.size) : MQY_OK;
}
