/* A range map that also takes rects and lists. The rows of a rect share one entry, whose value varies by
 * column, so a rect costs the same at any height. Values are small numbers or even pointers; where there is
 * none it is zero. It has no lock.
 */
#ifndef MEMQUAY_COHERENCE_STRIDE_MAP_H
#define MEMQUAY_COHERENCE_STRIDE_MAP_H

#include "coherence/footprint.h"

/* Zeroed, it is an empty map of plain values. */
typedef struct stride_map {
    /* The entries whose value varies by column are tagged. For values that are counted references, set its
     * ops before the first use. */
    range_map runs;
    struct stride_columns *spare;
    uint64_t changes_when_reserved;
} stride_map;

/* Empties the map and frees all of its memory. */
void stride_map_clear(stride_map *map);

static inline bool stride_map_is_empty(const stride_map *map)
{
    return map->runs.count == 0;
}

/* Whether all of its parts are runs. */
static inline bool stride_map_is_linear(const stride_map *map)
{
    return map->runs.tagged_count == 0;
}

/* The longest stretch from begin, up to end, that has one value. */
range_entry stride_map_stretch(const stride_map *map, uint64_t begin, uint64_t end);

/* Cuts the bytes into parts of one value each, zero included, and visits them until that gives other than
 * MQY_OK. A part is a run, or a rect of one slice. Runs in a linear map come in order, and are as long as
 * they can be. Bytes that all lie in one run or gap are one part for each of their planes. The function does
 * not change this map. */
typedef mqy_result stride_visitor(void *argument, const footprint *part, uint64_t value);
mqy_result stride_map_visit(const stride_map *map, const footprint *bytes, stride_visitor *visit,
                            void *argument);
/* The same, for a function that needs only the values and where they end. The runs of a list that lie in one
 * entry or gap are then one part, together with what lies between them. */
mqy_result stride_map_visit_values(const stride_map *map, const footprint *bytes, stride_visitor *visit,
                                   void *argument);
/* Whether all of the bytes have that value. */
bool stride_map_all_are(const stride_map *map, const footprint *bytes, uint64_t value);

/* Sets aside memory for assignments, in place of any earlier reservation: to the rect or list, unless that
 * is NULL, and after it to that many runs. Nothing else may change the map before the first is assigned. */
mqy_result stride_map_reserve(stride_map *map, const footprint *rect, size_t runs);
/* Gives the bytes a value. It needs a reservation, unless it erases from an empty map, or is a run that
 * covers all entries. */
void stride_map_assign(stride_map *map, const footprint *bytes, uint64_t value);
/* Both of those. A failure has changed no value. */
mqy_result stride_map_set(stride_map *map, const footprint *bytes, uint64_t value);

/* Erases entries and columns that overlap the bytes, whole, where the function says so. end is where the last
 * byte of one ends. It needs no memory, and may leave some that it would need memory to erase. Returns how
 * many of those that overlap are left. */
size_t stride_map_erase_if(stride_map *map, const footprint *bytes, range_filter *is_unwanted);

#endif
