/* The host's vector conversions, against the function that the devices run. NaN payloads count too. */
#include "base/support.h"
#include "kernels/convert_host.h"
#include "kernels/convert_reference.h"

#include <fenv.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include <cmocka.h>

#define PAIR_ENTRY(from, to) {TYPE_PAIR(from, to)},
static const type_pair pairs[] = {EACH_CONVERSION(PAIR_ENTRY)};
static host_conversion *const variants[] = {convert_on_host, convert_on_any_host};

enum {
    MOST_ELEMENTS = 1 << 21,
    GUARD_SIZE = 64,
    GUARD_BYTE = 0xa5
};

static unsigned char source[8 * MOST_ELEMENTS], wanted[8 * MOST_ELEMENTS], got[8 * MOST_ELEMENTS];

/* Both ends are shifted by offset. */
static void assert_converts(const type_pair *pair, size_t offset, size_t count)
{
    size_t size = offset + count * pair_to_size(pair) + GUARD_SIZE;
    memset(wanted, GUARD_BYTE, size);
    for (size_t i = 0; i < count; i++) {
        element_bits bits = convert_reference(pair, source + offset, i);
        memcpy(wanted + offset + i * pair_to_size(pair), &bits, pair_to_size(pair));
    }
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        memset(got, GUARD_BYTE, size);
        variants[i](got + offset, pair->to, source + offset, pair->from, count * pair_from_size(pair));
        if (memcmp(got, wanted, size) != 0)
            fail_msg("variant %zu, type %d to %d: %zu elements at offset %zu differ", i, pair->from, pair->to,
                     count, offset);
    }
}

static size_t put_every_value(const type_pair *pair)
{
    size_t count = (size_t)1 << 8 * pair_from_size(pair);
    for (size_t bits = 0; bits < count; bits++)
        memcpy(source + bits * pair_from_size(pair), &bits, pair_from_size(pair));
    return count;
}

/* For each sign and exponent: the ties of every place, to even and to odd, and their neighbours. Those that
 * lie below the first fraction are the last of the exponent before, which carry when they round. */
static size_t put_edges(const type_pair *pair)
{
    size_t count = 0;
    for (uint64_t head = 0; head < UINT64_C(2) << pair->from_exponent_width; head++) {
        for (int place = 0; place < pair->from_fraction_width; place++) {
            uint64_t first = head << pair->from_fraction_width;
            uint64_t half = UINT64_C(1) << place;
            const uint64_t ties[] = {first + half, first + 3 * half, first - half};
            for (size_t i = 0; i < 3 * COUNT_OF(ties); i++)
                memcpy(source + count++ * pair_from_size(pair), &(uint64_t){ties[i / 3] + i % 3 - 1},
                       pair_from_size(pair));
        }
    }
    return count;
}

static void assert_each_pair_converts_its_edges(void)
{
    for (const type_pair *pair = pairs; pair < pairs + COUNT_OF(pairs); pair++)
        assert_converts(pair, 0, pair_from_size(pair) <= 2 ? put_every_value(pair) : put_edges(pair));
}

static void every_edge_has_the_bits_that_a_device_gives(void **state)
{
    (void)state;
    assert_each_pair_converts_its_edges();
}

static void any_length_and_alignment_writes_its_elements_alone(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (size_t i = 0; i < 2 * KIB; i++)
        source[i] = (unsigned char)rand_r(&seed);
    for (const type_pair *pair = pairs; pair < pairs + COUNT_OF(pairs); pair++) {
        for (size_t count = 0; count < 200; count++)
            assert_converts(pair, (size_t)rand_r(&seed) % 64, count);
    }
}

/* Inference engines flush subnormals, and a library that is built with -ffast-math does so for them. */
static void the_callers_floating_point_modes_change_nothing_and_no_flag_is_raised(void **state)
{
    (void)state;
    fenv_t before;
    assert_int_equal(feholdexcept(&before), 0);
    assert_int_equal(fesetround(FE_DOWNWARD), 0);
#ifdef __x86_64__
    _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
    assert_each_pair_converts_its_edges();
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
    assert_int_equal(fesetenv(&before), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_edge_has_the_bits_that_a_device_gives),
        cmocka_unit_test(any_length_and_alignment_writes_its_elements_alone),
        cmocka_unit_test(the_callers_floating_point_modes_change_nothing_and_no_flag_is_raised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
