#include "migration/disk_copy.h"

#include "cache/flushing.h"
#include "coherence/survey.h"
#include "coherence/validity.h"

command *disk_copy_pending_save(const root_buffer *root)
{
    command *save = root_cache_file(root)->save;
    return save && !command_poll(save) ? save : NULL;
}

bool disk_copy_is_sure(const root_buffer *root)
{
    return root_cache_file(root) && !disk_copy_pending_save(root) && flushing_is_done(root_cache_file(root));
}

/* Else PLACE_DISK. */
static place find_origin_in_memory(const root_buffer *root, const fragment *part)
{
    if (part->origin != PLACE_DISK && !place_is_lost(root->space, part->origin))
        return part->origin;
    for (place where = PLACE_HOST; where < space_place_count(root->space); where++) {
        if ((part->good & place_bit(where)) && !place_is_lost(root->space, where))
            return where;
    }
    return PLACE_DISK;
}

static mqy_result distrust_fragment(root_buffer *root, const fragment *part)
{
    place origin = find_origin_in_memory(root, part);
    if (origin == PLACE_DISK)
        return MQY_OK;
    TRY(validity_set_origin(root->coherence, origin, &part->bytes));
    return validity_forget(root->coherence, PLACE_DISK, &part->bytes);
}

static mqy_result distrust(root_buffer *root, footprint bytes)
{
    fragment_list on_disk = {0};
    (void)root_unfinished_user(root); /* a copy counts as good only once it is seen to have arrived */
    mqy_result result = survey_present(root->coherence, PLACE_DISK, &bytes, &on_disk);
    for (size_t i = 0; i < on_disk.count && result == MQY_OK; i++)
        result = distrust_fragment(root, &on_disk.items[i]);
    fragment_list_free(&on_disk);
    return result;
}

mqy_result disk_copy_distrust_known(root_buffer *root)
{
    cache_file *file = root_cache_file(root);
    for (range_entry gone = {0}; file && cache_file_find_damage(file, gone.end, &gone);)
        TRY(distrust(root, footprint_linear(gone.begin, gone.end)));
    return MQY_OK;
}

mqy_result disk_copy_distrust_after(root_buffer *root, const failure *cause)
{
    const cache_file *file = root_cache_file(root);
    bool may_have_lost_more =
        file && !file->key && (cause->result == MQY_ERROR_FORMAT || cache_file_is_in_doubt(file));
    return may_have_lost_more && root->size > 0 ? distrust(root, root_bytes(root)) : MQY_OK;
}
