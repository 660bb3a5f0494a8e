#include "cache/damage.h"

#include "cache/format.h"

/* An entry's value is this, or else the address of its one block's bitmap. */
#define ALL_GONE UINT64_C(1)

enum {
    WORD_BITS = 64
};

typedef struct bitmap {
    uint64_t gone_count; /* never 0 */
    uint64_t is_mended[CHECKED_BLOCK / WORD_BITS];
} bitmap;

static bitmap *bitmap_of(const range_entry *entry)
{
    return entry->value == ALL_GONE ? NULL : (bitmap *)(uintptr_t)entry->value;
}

/* The first byte from at on that is mended, or that is not; else size. */
static uint64_t next_byte(const bitmap *self, uint64_t at, uint64_t size, bool is_mended)
{
    for (; at < size; at += WORD_BITS - at % WORD_BITS) {
        uint64_t word = self->is_mended[at / WORD_BITS];
        uint64_t wanted = (is_mended ? word : ~word) >> at % WORD_BITS;
        if (wanted)
            return min_u64(at + (uint64_t)__builtin_ctzll(wanted), size);
    }
    return size;
}

static void mend_run(bitmap *self, uint64_t at, uint64_t end)
{
    while (at < end) {
        uint64_t count = min_u64(end - at, WORD_BITS - at % WORD_BITS);
        uint64_t bits = UINT64_MAX >> (WORD_BITS - count) << at % WORD_BITS;
        uint64_t *word = &self->is_mended[at / WORD_BITS];
        self->gone_count -= (uint64_t)__builtin_popcountll(bits & ~*word);
        *word |= bits;
        at += count;
    }
}

static void free_bitmaps(const damage_map *self, uint64_t begin, uint64_t end)
{
    for (range_entry entry = {.end = begin};
         entry.end < end && range_map_find(&self->blocks, entry.end, end, &entry);)
        free(bitmap_of(&entry));
}

void damage_clear(damage_map *self)
{
    free_bitmaps(self, 0, UINT64_MAX);
    range_map_clear(&self->blocks);
}

bool damage_find(const damage_map *self, uint64_t from, range_entry *found)
{
    for (range_entry entry; range_map_find(&self->blocks, from, UINT64_MAX, &entry); from = entry.end) {
        uint64_t size = entry.end - entry.begin;
        uint64_t begin = max_u64(from, entry.begin) - entry.begin;
        uint64_t end = size;
        const bitmap *bits = bitmap_of(&entry);
        if (bits) {
            begin = next_byte(bits, begin, size, false);
            end = next_byte(bits, begin, size, true);
        }
        if (begin < end) {
            *found = (range_entry){entry.begin + begin, entry.begin + end, ALL_GONE};
            return true;
        }
    }
    return false;
}

mqy_result damage_set_blocks(damage_map *self, uint64_t begin, uint64_t end, bool are_gone)
{
    TRY(range_map_reserve(&self->blocks, 1));
    free_bitmaps(self, begin, end);
    range_map_assign(&self->blocks, begin, end, are_gone ? ALL_GONE : 0);
    return MQY_OK;
}

static mqy_result add_bitmap(damage_map *self, uint64_t begin, uint64_t end, bitmap **added)
{
    TRY(range_map_reserve(&self->blocks, 1));
    *added = calloc(1, sizeof **added);
    if (!*added)
        return FAIL_NO_MEMORY("the record of a file's damage");
    (*added)->gone_count = end - begin;
    range_map_assign(&self->blocks, begin, end, (uintptr_t)*added);
    return MQY_OK;
}

mqy_result damage_mend_rows(damage_map *self, const store_rows *rows)
{
    uint64_t begin = rows->offset - rows->offset % CHECKED_BLOCK;
    range_entry entry;
    if (!range_map_find(&self->blocks, begin, begin + 1, &entry))
        return MQY_OK;
    uint64_t end = min_u64(begin + CHECKED_BLOCK, entry.end);
    bitmap *bits = bitmap_of(&entry);
    if (!bits)
        TRY(add_bitmap(self, begin, end, &bits));
    for (uint64_t row = 0, at = rows->offset - begin; row < rows->count; row++, at += rows->pitch)
        mend_run(bits, at, at + rows->width);
    if (bits->gone_count == 0) {
        range_map_assign(&self->blocks, begin, end, 0);
        free(bits);
    }
    return MQY_OK;
}
