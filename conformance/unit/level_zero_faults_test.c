/* Which faults the Level Zero adapter takes each release of Intel's driver to have. */
#include "base/support.h"
#include "level_zero/faults.h"

#include <memquay/device.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define INTEL 0x8086
#define BUILD(number) (0x01030000 + (number))
#define API(minor) (0x10000 + (minor))

/* A letter for each: it Replays, drops Offsets, hides Hangs, Clips, misBlits, has Kernels that miss imports,
 * and has Events that touch lists. */
static void assert_faults(uint32_t vendor, uint32_t version, uint32_t api, const char *wanted)
{
    driver_faults faults = driver_faults_of(vendor, version, api);
    const bool has[] = {faults.replays_copy_lists, faults.drops_region_offsets,
                        faults.hides_hangs,        faults.clips_large_allocations,
                        faults.misblits_images,    faults.kernels_miss_imports,
                        faults.events_touch_lists};
    char got[] = "ROHCBKE";
    for (size_t i = 0; i < COUNT_OF(has); i++) {
        if (!has[i])
            got[i] = '.';
    }
    if (strcmp(got, wanted) != 0)
        fail_msg("version %#x of API %#x has %s, and should have %s", version, api, got, wanted);
}

static void each_fault_comes_and_goes_with_its_release(void **state)
{
    (void)state;
    static const struct {
        uint32_t build;
        const char *before, *from;
    } releases[] = {
        {24595, "ROHCB..", "ROHCB.."}, /* 22.43 */
        {25018, "ROHCB..", ".OHCB.."}, /* 22.49 */
        {26241, ".OHCB..", "..HCB.."}, /* 23.17 */
        {26516, "..HCB..", "..HCB.E"}, /* 23.22 */
        {26918, "..HCB.E", "...CBK."}, /* 23.30 */
        {29735, "...CBK.", "....BK."}, /* 24.22 */
        {35563, "....BK.", ".....K."}, /* 25.40 */
        {38308, ".....K.", ".....KE"}, /* 26.18 */
        {39122, ".....KE", ".....KE"}, /* 26.27 */
        {65536, ".....KE", ".....KE"}, /* where the number carries into the version's next field */
    };
    for (size_t i = 0; i < COUNT_OF(releases); i++) {
        assert_faults(INTEL, BUILD(releases[i].build - 1), API(3), releases[i].before);
        assert_faults(INTEL, BUILD(releases[i].build), API(3), releases[i].from);
    }
}

static void a_build_without_a_number_has_all_that_its_api_allows(void **state)
{
    (void)state;
    assert_faults(INTEL, 0, API(3), "ROHCBKE");
    assert_faults(INTEL, BUILD(0), API(4), "ROHCBKE");
    assert_faults(INTEL, BUILD(0), API(5), "....BKE");
}

static void another_vendor_has_none(void **state)
{
    (void)state;
    const uint32_t builds[] = {0, 24595, 39122};
    for (size_t i = 0; i < COUNT_OF(builds); i++)
        assert_faults(0x1002, BUILD(builds[i]), API(3), ".......");
}

static void paging_is_claimed_only_of_releases_that_are_known_to_have_it(void **state)
{
    (void)state;
    assert_int_equal(driver_paging_of(INTEL, BUILD(33943)), 0);
    assert_int_equal(driver_paging_of(INTEL, BUILD(33944)), MQY_DEVICE_PAGING); /* 25.22 */
    assert_int_equal(driver_paging_of(INTEL, BUILD(38307)), MQY_DEVICE_PAGING);
    assert_int_equal(driver_paging_of(INTEL, BUILD(38308)),
                     MQY_DEVICE_PAGING | MQY_DEVICE_SHARING); /* 26.18 */
    assert_int_equal(driver_paging_of(INTEL, BUILD(0)), 0);
    assert_int_equal(driver_paging_of(0x1002, BUILD(39122)), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_comes_and_goes_with_its_release),
        cmocka_unit_test(a_build_without_a_number_has_all_that_its_api_allows),
        cmocka_unit_test(another_vendor_has_none),
        cmocka_unit_test(paging_is_claimed_only_of_releases_that_are_known_to_have_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
