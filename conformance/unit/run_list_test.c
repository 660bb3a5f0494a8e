/* The runs of a list of blocks, against a count for each byte. */
#include "base/run_list.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    CELLS = 3000,
    MOST_BLOCKS = 300,
    BASE = 77
};

static uint64_t below(unsigned *seed, uint64_t bound)
{
    return (uint64_t)rand_r(seed) % bound;
}

static run_list *check_runs(const block_survey *survey, block_side side, const int *counts, uint64_t cell)
{
    run_list *list;
    uint64_t shared;
    assert_int_equal(run_list_of_blocks(survey, side, BASE, &list, &shared), MQY_OK);
    size_t found = 0;
    bool overlaps = false;
    for (uint64_t at = 0, end = 0; at < CELLS; at = end) {
        for (; end < CELLS && !counts[end] == !counts[at]; end++)
            overlaps |= counts[end] > 1;
        if (!counts[at])
            continue;
        assert_int_equal(run_list_seek(list, found / 2, BASE + at * cell), found);
        assert_int_equal(list->runs[found].begin, BASE + at * cell);
        assert_int_equal(list->runs[found++].end, BASE + end * cell);
    }
    assert_int_equal(list->count, found);
    assert_true(overlaps ? shared != NO_SHARED_BYTE && counts[shared / cell] > 1 : shared == NO_SHARED_BYTE);
    uint64_t shared_alone;
    assert_int_equal(run_list_of_blocks(survey, side, BASE, NULL, &shared_alone), MQY_OK);
    assert_int_equal(shared_alone, shared);
    return list;
}

/* Cells of a power of two suit the bitmap, where there are enough blocks, and the others need sorting. */
static void runs_and_overlaps_match_the_bytes(void **state)
{
    (void)state;
    const uint64_t cells[] = {1, 4096, 3, 1001, UINT64_C(12345678901)};
    for (unsigned round = 0; round < 3000; round++) {
        unsigned seed = round;
        uint64_t cell = cells[round % COUNT_OF(cells)];
        uint64_t longest = 1 + below(&seed, round % 7 ? 4 : 200);
        size_t count = 1 + below(&seed, round % 3 ? 20 : MOST_BLOCKS);
        mqy_block blocks[MOST_BLOCKS];
        int counts[SIDE_COUNT][CELLS] = {{0}};
        for (size_t i = 0; i < count; i++) {
            uint64_t size = i == 0 ? 1 : below(&seed, longest + 1);
            uint64_t to = below(&seed, CELLS - size);
            uint64_t from = round % 2 ? i * (CELLS - longest) / count : below(&seed, CELLS - size);
            blocks[i] = (mqy_block){to * cell, from * cell, size * cell};
            for (uint64_t at = 0; at < size; at++) {
                counts[SIDE_TO][to + at]++;
                counts[SIDE_FROM][from + at]++;
            }
        }
        block_survey survey = blocks_survey(blocks, count);
        run_list *to = check_runs(&survey, SIDE_TO, counts[SIDE_TO], cell);
        run_list *from = check_runs(&survey, SIDE_FROM, counts[SIDE_FROM], cell);
        uint64_t first = 0;
        while (first < CELLS && !(counts[SIDE_TO][first] && counts[SIDE_FROM][first]))
            first++;
        assert_int_equal(run_lists_shared_byte(to, from),
                         first < CELLS ? BASE + first * cell : NO_SHARED_BYTE);
        free(to);
        free(from);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(runs_and_overlaps_match_the_bytes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
