/* The parts of common/base that the public API cannot reach in full. */
#include "base/machine.h"
#include "base/range_map.h"
#include "base/setting_values.h"

#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    SPAN = 200,
    VALUES = 4
};

static int references[VALUES];

static void retain(uint64_t value)
{
    references[value]++;
}

static void release(uint64_t value)
{
    references[value]--;
}

static void assert_map_is(const range_map *map, const uint8_t *plain)
{
    int runs[VALUES] = {0};
    for (uint64_t at = 0; at < SPAN;) {
        uint64_t end = at;
        while (end < SPAN && plain[end] == plain[at])
            end++;
        range_entry stretch = range_map_stretch(map, at, SPAN);
        assert_int_equal(stretch.value, plain[at]);
        assert_int_equal(stretch.end, end);
        runs[plain[at]] += plain[at] != 0;
        at = end;
    }
    assert_memory_equal(references, runs, sizeof runs);
}

static void the_range_map_matches_an_array_and_merges_neighbours(void **state)
{
    (void)state;
    static const range_value_ops counted = {retain, release};
    range_map map = {.ops = &counted};
    uint8_t plain[SPAN] = {0};
    unsigned seed = 1;
    for (int batch = 0; batch < 3000; batch++) {
        assert_int_equal(range_map_reserve(&map, 10), MQY_OK);
        for (int i = 0; i < 10; i++) {
            uint64_t begin = (uint64_t)rand_r(&seed) % SPAN;
            uint64_t end = min_u64(SPAN, begin + (uint64_t)rand_r(&seed) % (batch % 9 ? 5 : 90));
            int value = rand_r(&seed) % VALUES;
            range_map_assign(&map, begin, end, (uint64_t)value);
            memset(plain + begin, value, end - begin);
            assert_map_is(&map, plain);
        }
    }
    range_map_clear(&map);
    assert_map_is(&map, memset(plain, 0, SPAN));
}

static void sizes_and_booleans_take_their_usual_spellings(void **state)
{
    (void)state;
    const struct {
        const char *text;
        uint64_t value;
    } sizes[] = {{"0", 0},
                 {"4096", 4096},
                 {"7b", 7},
                 {"64k", 65536},
                 {"512M", 512 * MIB},
                 {"1.5GiB", 1536 * MIB},
                 {"2 gb", 2 * GIB},
                 {"1T", 1024 * GIB},
                 {"8e9", 8000000000},
                 {"1.1E+09", 1100000000},
                 {".5G", 512 * MIB},
                 {"8Gi", 8 * GIB},
                 {"1e3 k", 1024000}};
    const char *not_sizes[] = {
        "",          "-1",   "M",  "1.5",  "1,5G",    "2X",   "1 G B", "99999999999999999999",
        "17000000T", "2e19", "8e", "1e-3", "0.0001K", "0x10", "nan",   "inf",
        ".",         "+1",   "80%"};
    const char *booleans[] = {"0", "1", "OFF", "On", "false", "TRUE", "No", "yes"};
    uint64_t value;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_true(parse_size(sizes[i].text, &value));
        assert_int_equal(value, sizes[i].value);
    }
    for (size_t i = 0; i < COUNT_OF(not_sizes); i++)
        assert_false(parse_size(not_sizes[i], &value));
    for (size_t i = 0; i < COUNT_OF(booleans); i++) {
        assert_true(parse_boolean(booleans[i], &value));
        assert_int_equal(value, i % 2);
    }
    assert_false(parse_boolean("2", &value));
    assert_int_equal(edit_distance("kitten", "sitting"), 3);
}

static void a_percentage_lies_between_0_and_100(void **state)
{
    (void)state;
    const char *not_percentages[] = {"80", "%", "100.1%", "-5%", "80%%", "80G%", "nan%"};
    double percent;
    assert_true(parse_percentage("12.5 %", &percent) && percent == 12.5);
    assert_true(parse_percentage("100%", &percent) && percent == 100);
    for (size_t i = 0; i < COUNT_OF(not_percentages); i++)
        assert_false(parse_percentage(not_percentages[i], &percent));
}

static void put(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

/* It works in the current folder, which CTest puts in the build tree. */
static void the_tightest_cgroup_quota_counts(void **state)
{
    (void)state;
    const char *folders[] = {"cgroup", "cgroup/pod", "cgroup/pod/job", "cgroup/cpu"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        mkdir(folders[i], 0700);
    put("cgroup/pod/job/cpu.max", "max 100000\n");
    put("cgroup/pod/cpu.max", "250000 100000\n");
    put("cgroup/self", "0::/pod/job\n");
    assert_int_equal(machine_cpu_quota("cgroup/self", "cgroup"), 3);

    /* Version 1, as a container sees it: its own group is the top of the mount. */
    put("cgroup/cpu/cpu.cfs_quota_us", "200000\n");
    put("cgroup/cpu/cpu.cfs_period_us", "100000\n");
    put("cgroup/self", "5:cpuset:/pod\n4:cpu,cpuacct:/docker/abc\n");
    assert_int_equal(machine_cpu_quota("cgroup/self", "cgroup"), 2);
    put("cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(machine_cpu_quota("cgroup/self", "cgroup"), UINT_MAX);
    assert_int_equal(machine_cpu_quota("cgroup/absent", "cgroup"), UINT_MAX);
}

static void the_tightest_cgroup_memory_limit_counts(void **state)
{
    (void)state;
    const char *folders[] = {"cgroup", "cgroup/pod", "cgroup/pod/job", "cgroup/memory"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        mkdir(folders[i], 0700);
    put("cgroup/pod/job/memory.max", "max\n");
    put("cgroup/pod/memory.max", "8589934592\n");
    put("cgroup/self", "0::/pod/job\n");
    assert_int_equal(machine_memory_limit("cgroup/self", "cgroup"), 8 * GIB);

    put("cgroup/memory/memory.limit_in_bytes", "6442450944\n");
    put("cgroup/self", "5:cpu:/pod\n4:memory:/docker/abc\n");
    assert_int_equal(machine_memory_limit("cgroup/self", "cgroup"), 6 * GIB);
    put("cgroup/self", "0::/\n");
    assert_int_equal(machine_memory_limit("cgroup/self", "cgroup"), UINT64_MAX);
}

static uint64_t memory_left(void)
{
    return machine_memory_left("left/meminfo", "left/self", "left");
}

static void files_are_pinned_until_mapped_ones_are_half_of_what_is_left(void **state)
{
    (void)state;
    mkdir("pin", 0700);
    put("pin/self", "0::/\n");
    put("pin/memory.max", "max\n");
    put("pin/meminfo", "MemAvailable:  1000 kB\nMapped:  200 kB\nSwapFree:  9000 kB\n");
    assert_int_equal(machine_memory_to_pin("pin/meminfo", "pin/self", "pin"), 300 * KIB);
    put("pin/memory.max", "10000\n");
    put("pin/memory.current", "9000\n");
    put("pin/memory.stat", "file_mapped 1000\nactive_file 5000\n");
    assert_int_equal(machine_memory_to_pin("pin/meminfo", "pin/self", "pin"), 2000);
    put("pin/meminfo", "MemAvailable:  1000 kB\nMapped:  600 kB\n");
    assert_int_equal(machine_memory_to_pin("pin/meminfo", "pin/self", "pin"), 0);
}

static void the_least_memory_that_is_left_counts(void **state)
{
    (void)state;
    const char *folders[] = {"left", "left/pod", "left/pod/job", "left/memory"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        mkdir(folders[i], 0700);
    put("left/self", "0::/\n");
    put("left/meminfo", "MemTotal:  9000 kB\n");
    assert_int_equal(memory_left(), UINT64_MAX);
    put("left/meminfo", "MemTotal:  9000 kB\nMemAvailable:  700 kB\nSwapTotal: 500 kB\nSwapFree:  300 kB\n");
    assert_int_equal(memory_left(), 1000 * KIB);

    /* The parent's limit is the larger, but it has less left. Shared memory counts as "file", and stays. */
    put("left/self", "0::/pod/job\n");
    put("left/pod/job/memory.max", "5000\n");
    put("left/pod/job/memory.current", "1000\n");
    put("left/pod/memory.max", "9000\n");
    put("left/pod/memory.current", "8000\n");
    put("left/pod/memory.stat", "file 2000\nshmem 1680\ninactive_file 300\nactive_file 20\n");
    assert_int_equal(memory_left(), 1320);
    put("left/pod/memory.current", "9500\n");
    assert_int_equal(memory_left(), 0);
    put("left/pod/memory.max", "max\n");
    assert_int_equal(memory_left(), 4000);

    put("left/self", "4:memory:/docker/abc\n");
    put("left/memory/memory.limit_in_bytes", "6000\n");
    put("left/memory/memory.usage_in_bytes", "5000\n");
    put("left/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 400\ntotal_active_file 50\n");
    assert_int_equal(memory_left(), 1450);
    put("left/memory/memory.limit_in_bytes", "9223372036854771712\n");
    assert_int_equal(memory_left(), 1000 * KIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_range_map_matches_an_array_and_merges_neighbours),
        cmocka_unit_test(sizes_and_booleans_take_their_usual_spellings),
        cmocka_unit_test(a_percentage_lies_between_0_and_100),
        cmocka_unit_test(the_tightest_cgroup_quota_counts),
        cmocka_unit_test(the_tightest_cgroup_memory_limit_counts),
        cmocka_unit_test(the_least_memory_that_is_left_counts),
        cmocka_unit_test(files_are_pinned_until_mapped_ones_are_half_of_what_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
