/* Rect copies and fills in host memory. It is all in this header, which the host adapter shares. */
#ifndef MEMQUAY_KERNELS_HOST_BYTES_H
#define MEMQUAY_KERNELS_HOST_BYTES_H

#include "base/support.h"

#include <memquay/adapter.h>

static inline void copy_rows(char *to, uint64_t to_pitch, const char *from, uint64_t from_pitch,
                             uint64_t width, uint64_t rows)
{
    for (uint64_t row = 0; row < rows; row++)
        memcpy(to + row * to_pitch, from + row * from_pitch, width);
}

static inline void copy_rect_on_host(char *to, mqy_pitches to_pitches, const char *from,
                                     mqy_pitches from_pitches, mqy_extent extent)
{
    for (uint64_t slice = 0; slice < extent.depth; slice++) {
        char *slice_to = to + slice * to_pitches.slice;
        const char *slice_from = from + slice * from_pitches.slice;
        /* With a constant width, a row is one load and one store. */
#define COPY_ROWS(width) \
    copy_rows(slice_to, to_pitches.row, slice_from, from_pitches.row, width, extent.height)
        if (extent.width == 1)
            COPY_ROWS(1);
        else if (extent.width == 2)
            COPY_ROWS(2);
        else if (extent.width == 4)
            COPY_ROWS(4);
        else if (extent.width == 8)
            COPY_ROWS(8);
        else if (extent.width == 16)
            COPY_ROWS(16);
        else
            COPY_ROWS(extent.width);
#undef COPY_ROWS
    }
}

/* It doubles the pattern only while that stays in the cache, and then repeats it. */
static inline void fill_on_host(char *to, uint64_t size, const void *pattern, uint64_t pattern_size)
{
    if (pattern_size == 1) {
        memset(to, *(const unsigned char *)pattern, size);
        return;
    }
    memcpy(to, pattern, pattern_size);
    for (uint64_t done = pattern_size, step = pattern_size; done < size; done += step) {
        if (step < 16 * KIB)
            step = done;
        memcpy(to + done, to, min_u64(step, size - done));
    }
}

#endif
