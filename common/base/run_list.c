/* A comparison sort of 65,536 blocks takes longer than moving them. So aligned blocks that lie close together
 * are marked in a bitmap, and others are sorted by their digits. */
#include "base/run_list.h"

enum {
    WORD_BITS = 64,
    MOST_WORDS_PER_BLOCK = 4,
    LEAST_DIGIT_BITS = 4,
    MOST_DIGIT_BITS = 11
};

/* One side of the blocks, in granules from its lowest byte. */
typedef struct side_view {
    const block_survey *survey;
    block_side side;
    uint64_t origin;
    unsigned granule_bits;
    uint64_t granules; /* in its span */
    uint64_t shared;
} side_view;

block_survey blocks_survey(const mqy_block *blocks, size_t count)
{
    block_survey found = {blocks, count, .spans = {{UINT64_MAX, 0}, {UINT64_MAX, 0}}};
    for (size_t i = 0; i < count; i++) {
        mqy_block block = blocks[i];
        if (block.size == 0)
            continue;
        found.filled_count++;
        found.size = min_u64(found.size + block.size, BLOCK_LIMIT);
        found.spans[SIDE_TO].begin = min_u64(found.spans[SIDE_TO].begin, block.to);
        found.spans[SIDE_TO].end = max_u64(found.spans[SIDE_TO].end, block.to + block.size);
        found.bits[SIDE_TO] |= block.to | block.size;
        found.spans[SIDE_FROM].begin = min_u64(found.spans[SIDE_FROM].begin, block.from);
        found.spans[SIDE_FROM].end = max_u64(found.spans[SIDE_FROM].end, block.from + block.size);
        found.bits[SIDE_FROM] |= block.from | block.size;
    }
    return found;
}

mqy_result run_list_create(size_t capacity, run_list **list)
{
    *list = malloc(sizeof **list + capacity * sizeof(byte_run));
    if (!*list)
        return FAIL_NO_MEMORY("a list's ranges");
    object_init(&(*list)->object, object_free);
    (*list)->count = 0;
    return MQY_OK;
}

/* ---- By a bitmap ---- */

/* Returns a granule that two blocks have, or NO_SHARED_BYTE. */
static uint64_t mark_blocks(side_view view, uint64_t *words)
{
    uint64_t shared = NO_SHARED_BYTE;
    const mqy_block *beyond = view.survey->blocks + view.survey->count;
    for (const mqy_block *block = view.survey->blocks; block < beyond; block++) {
        uint64_t at = (block_offset(block, view.side) - view.origin) >> view.granule_bits;
        for (uint64_t left = block->size >> view.granule_bits; left > 0;) {
            uint64_t length = min_u64(left, WORD_BITS - at % WORD_BITS);
            uint64_t mask = UINT64_MAX >> (WORD_BITS - length) << at % WORD_BITS;
            uint64_t *word = &words[at / WORD_BITS];
            if (*word & mask)
                shared = at - at % WORD_BITS + (uint64_t)__builtin_ctzll(*word & mask);
            *word |= mask;
            at += length;
            left -= length;
        }
    }
    return shared;
}

/* A run begins or ends wherever a bit differs from the one before. The last word ends in a zero. */
static size_t list_marked(const uint64_t *words, size_t count, uint64_t start, unsigned granule_bits,
                          byte_run *runs)
{
    size_t begun = 0;
    size_t ended = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t before = words[i] << 1 | (i > 0 ? words[i - 1] >> (WORD_BITS - 1) : 0);
        for (uint64_t edges = words[i] & ~before; edges; edges &= edges - 1)
            runs[begun++].begin = start + ((i * WORD_BITS + (size_t)__builtin_ctzll(edges)) << granule_bits);
        for (uint64_t edges = before & ~words[i]; edges; edges &= edges - 1)
            runs[ended++].end = start + ((i * WORD_BITS + (size_t)__builtin_ctzll(edges)) << granule_bits);
    }
    return ended;
}

/* list may be NULL. */
static mqy_result fill_by_bitmap(side_view *view, uint64_t base, run_list *list)
{
    size_t count = view->granules / WORD_BITS + 1;
    uint64_t *words = calloc(count, sizeof *words);
    if (!words)
        return FAIL_NO_MEMORY("checking a list's blocks");
    uint64_t shared = mark_blocks(*view, words);
    if (shared != NO_SHARED_BYTE)
        view->shared = view->origin + (shared << view->granule_bits);
    if (list)
        list->count = list_marked(words, count, base + view->origin, view->granule_bits, list->runs);
    free(words);
    return MQY_OK;
}

/* ---- By sorting ---- */

static void sort_by_digit(const byte_run *from, byte_run *to, size_t count, unsigned shift, unsigned bits)
{
    size_t starts[(1 << MOST_DIGIT_BITS) + 1];
    size_t mask = ((size_t)1 << bits) - 1;
    memset(starts, 0, (mask + 2) * sizeof *starts);
    for (size_t i = 0; i < count; i++)
        starts[(from[i].begin >> shift & mask) + 1]++;
    for (size_t digit = 0; digit < mask; digit++)
        starts[digit + 1] += starts[digit];
    for (size_t i = 0; i < count; i++)
        to[starts[from[i].begin >> shift & mask]++] = from[i];
}

/* Returns whether they are in order already. */
static bool gather_runs(const side_view *view, byte_run *runs)
{
    bool is_sorted = true;
    uint64_t latest = 0;
    for (size_t i = 0; i < view->survey->count; i++) {
        const mqy_block *block = &view->survey->blocks[i];
        if (block->size == 0)
            continue;
        uint64_t begin = block_offset(block, view->side) - view->origin;
        is_sorted &= latest <= begin;
        latest = begin;
        *runs++ = (byte_run){begin, begin + block->size};
    }
    return is_sorted;
}

static unsigned bit_length(uint64_t value)
{
    return WORD_BITS - (unsigned)__builtin_clzll(value | 1);
}

static mqy_result fill_by_sorting(side_view *view, uint64_t base, run_list *list)
{
    size_t count = view->survey->filled_count;
    byte_run *spare = malloc(count * sizeof *spare);
    if (!spare)
        return FAIL_NO_MEMORY("checking a list's blocks");
    byte_run *sorted = list->runs;
    unsigned bits = (unsigned)min_u64(max_u64(bit_length(count), LEAST_DIGIT_BITS), MOST_DIGIT_BITS);
    unsigned key_bits = gather_runs(view, sorted) ? 0 : bit_length(view->granules - 1);
    for (unsigned done = 0; done < key_bits; done += bits) {
        byte_run *other = sorted == spare ? list->runs : spare;
        sort_by_digit(sorted, other, count, view->granule_bits + done, bits);
        sorted = other;
    }
    uint64_t start = base + view->origin;
    for (size_t i = 0; i < count; i++) { /* the list never grows past what has been read */
        byte_run next = {start + sorted[i].begin, start + sorted[i].end};
        if (i > 0 && next.begin < list->runs[list->count - 1].end)
            view->shared = next.begin - base;
        run_list_append(list, next);
    }
    free(spare);
    return MQY_OK;
}

mqy_result run_list_of_blocks(const block_survey *survey, block_side side, uint64_t base, run_list **list,
                              uint64_t *shared)
{
    byte_run span = survey->spans[side];
    unsigned granule_bits = (unsigned)__builtin_ctzll(survey->bits[side]);
    side_view view = {survey,        side, span.begin, granule_bits, (span.end - span.begin) >> granule_bits,
                      NO_SHARED_BYTE};
    uint64_t words = max_u64(view.granules, survey->size >> granule_bits) / WORD_BITS;
    bool is_dense = words <= MOST_WORDS_PER_BLOCK * survey->filled_count;
    run_list *made = NULL;
    if (list || !is_dense)
        TRY(run_list_create(survey->filled_count, &made));
    mqy_result result = (is_dense ? fill_by_bitmap : fill_by_sorting)(&view, base, made);
    if (list && result == MQY_OK)
        *list = made;
    else
        free(made);
    *shared = view.shared;
    return result;
}

uint64_t run_lists_shared_byte(const run_list *a, const run_list *b)
{
    for (size_t i = 0, k = 0; i < a->count && k < b->count;) {
        uint64_t begin = max_u64(a->runs[i].begin, b->runs[k].begin);
        if (begin < min_u64(a->runs[i].end, b->runs[k].end))
            return begin;
        i = run_list_seek(a, i, begin);
        k = run_list_seek(b, k, begin);
    }
    return NO_SHARED_BYTE;
}
