/* Footprints, against plain lists of their bytes. */
#include "random_shapes.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static void add_bytes(const footprint *bytes, bool *has)
{
    for (range_entry run = {0}; footprint_next(bytes, run.end, &run);) {
        for (uint64_t at = run.begin; at < run.end; at++) {
            assert_false(has[at]);
            has[at] = true;
        }
    }
}

static void clipped_planes_have_each_byte_once(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 5000; round++) {
        shape made = random_shape(&seed, 2 + below(&seed, 20));
        uint64_t first = below(&seed, SPAN);
        uint64_t cuts[] = {0, first, first + below(&seed, SPAN - first), UINT64_MAX};
        bool has[SPAN] = {0};
        for (uint64_t i = 0; i < footprint_planes(&made.bytes) * 3; i++) {
            footprint plane = footprint_plane(&made.bytes, i / 3);
            footprint parts[3];
            for (size_t count = footprint_clip(&plane, cuts[i % 3], cuts[i % 3 + 1], parts); count-- > 0;) {
                assert_true(parts[count].begin >= cuts[i % 3] && parts[count].end <= cuts[i % 3 + 1]);
                add_bytes(&parts[count], has);
            }
        }
        assert_memory_equal(has, made.has, SPAN);
    }
}

static void footprints_overlap_if_they_share_a_byte(void **state)
{
    (void)state;
    unsigned seed = 2;
    for (int round = 0; round < 50000; round++) {
        shape a = random_shape_or_list(&seed, 2 + below(&seed, 60));
        shape b = random_shape_or_list(&seed, 2 + below(&seed, 60));
        if (round % 8 == 0 && !a.bytes.list) {
            uint64_t shift = below(&seed, SPAN - a.bytes.end + 1);
            b = (shape){.bytes = a.bytes};
            b.bytes.begin += shift;
            b.bytes.end += shift;
            memcpy(b.has + shift, a.has, SPAN - shift);
        }
        bool shares = false;
        for (size_t at = 0; at < SPAN; at++)
            shares |= a.has[at] && b.has[at];
        assert_int_equal(footprints_overlap(&a.bytes, &b.bytes), shares);
    }
}

static void rects_of_any_height_meet_where_their_pitches_do(void **state)
{
    (void)state;
    uint64_t tall = UINT64_C(1) << 40;
    footprint even = footprint_of_rows(0, 1, tall, 6006);
    footprint odd = footprint_of_rows(1, 1, tall, 10000);
    footprint deep = footprint_of_rect(1, (mqy_extent){1, 3, tall}, (mqy_pitches){4, 50});
    assert_false(footprints_overlap(&even, &odd));
    assert_false(footprints_overlap(&even, &deep));
    assert_true(footprints_overlap(&odd, &deep));

    /* The first of these gains a byte on the second with each row. */
    uint64_t pitch = UINT64_C(1) << 28;
    uint64_t lead = pitch - 5;
    footprint ahead = footprint_of_rows(lead, 1, pitch, pitch);
    footprint short_of_it = footprint_of_rows(0, 1, lead, pitch + 1);
    footprint reaching_it = footprint_of_rows(0, 1, lead + 1, pitch + 1);
    assert_false(footprints_overlap(&short_of_it, &ahead) || footprints_overlap(&ahead, &short_of_it));
    assert_true(footprints_overlap(&reaching_it, &ahead) && footprints_overlap(&ahead, &reaching_it));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clipped_planes_have_each_byte_once),
        cmocka_unit_test(footprints_overlap_if_they_share_a_byte),
        cmocka_unit_test(rects_of_any_height_meet_where_their_pitches_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
