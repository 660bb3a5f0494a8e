/* What the files of the stride map share: the value of an entry that varies by column. */
#ifndef MEMQUAY_COHERENCE_STRIDE_COLUMNS_H
#define MEMQUAY_COHERENCE_STRIDE_COLUMNS_H

#include "coherence/stride_map.h"

/* The byte at an offset has the value at offset % pitch, wherever its entry begins and ends. So the parts of
 * an entry that is split share their columns. */
typedef struct stride_columns {
    size_t references;
    uint64_t pitch;
    range_map values;
    struct stride_columns *next_spare;
} stride_columns;

/* NULL for a plain value. */
static inline stride_columns *columns_of(uint64_t value)
{
    return range_value_is_tagged(value) ? (stride_columns *)(uintptr_t)(value - 1) : NULL;
}

/* The longest stretch of bytes from begin, up to end, that has one value. */
range_entry columns_stretch(const stride_columns *columns, uint64_t begin, uint64_t end);
/* The distance after which both the columns and rows of that pitch repeat. UINT64_MAX if it is beyond that.
 */
uint64_t columns_common_pitch(const stride_columns *columns, uint64_t pitch);

/* The first stretch of the map's runs, within [at, end), that holds some of the bytes. Its value may be
 * tagged. */
bool stride_map_next_piece(const stride_map *map, const footprint *bytes, uint64_t at, uint64_t end,
                           range_entry *piece);
/* Makes a whole entry a plain run if its bytes all have one value. It needs no memory. */
void stride_map_flatten(stride_map *map, range_entry entry);

#endif
