#include "memory/tiers/damage.h"

#include "cache/cache_file.h"
#include "memory/tracking/hazards.h"
#include "memory/tracking/validity.h"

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

mqy_result damage_distrust_known(root_buffer *root)
{
    cache_file *file = (cache_file *)root->replicas[PLACE_DISK].store;
    for (range_entry gone = {0}; file && cache_file_find_damage(file, gone.end, &gone);)
        TRY(distrust(root, gone.begin, gone.end));
    return MQY_OK;
}

mqy_result damage_distrust_all(root_buffer *root)
{
    return distrust(root, 0, root->whole.size);
}
