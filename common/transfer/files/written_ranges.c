#include "transfer/files/written_ranges.h"

#include <stdlib.h>

static int by_begin(const void *a, const void *b)
{
    return compare_u64(((const written_range *)a)->begin, ((const written_range *)b)->begin);
}

void written_ranges_sort(written_range *ranges, size_t count)
{
    qsort(ranges, count, sizeof *ranges, by_begin);
    for (size_t i = 0; i < count; i++)
        ranges[i].reach = max_u64(ranges[i].end, i > 0 ? ranges[i - 1].reach : 0);
}

size_t written_ranges_find(const written_range *ranges, size_t count, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (ranges[middle].reach > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

bool written_range_next(const written_range *self, uint64_t from, uint64_t end, uint64_t *run_begin,
                        uint64_t *run_end)
{
    *run_begin = max_u64(from, self->begin);
    *run_end = min_u64(end, self->end);
    if (self->row_size && *run_begin < *run_end) {
        uint64_t row = *run_begin - (*run_begin - self->begin) % self->row_pitch;
        if (*run_begin - row >= self->row_size)
            *run_begin = row += self->row_pitch;
        *run_end = min_u64(*run_end, row + self->row_size);
    }
    return *run_begin < *run_end;
}
