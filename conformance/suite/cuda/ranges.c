/* NVTX ranges, as the stand-in profiler sees them. */
#include "drivers/cuda/libraries/profiler.h"
#include "suite/topics.h"
#include "support.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The adapter has loaded it, when the device was opened. */
static range_profile *new_profile(void)
{
    void *profiler = dlopen(getenv("NVTX_INJECTION64_PATH"), RTLD_NOW | RTLD_NOLOAD);
    assert_non_null(profiler);
    range_profile *profile = dlsym(profiler, PROFILE_SYMBOL);
    assert_string_equal(profile->domain, "Memquay");
    profile->begun = 0;
    profile->ended = 0;
    return profile;
}

static void assert_has_range(const range_profile *profile, const char *name, uint64_t bytes)
{
    size_t found = 0;
    for (size_t i = 0; i < min_u64(profile->begun, MOST_PROFILED_RANGES); i++)
        found += strcmp(profile->ranges[i].name, name) == 0 && profile->ranges[i].bytes == bytes;
    assert_int_equal(found, 1);
    assert_int_equal(profile->ended, profile->begun);
}

TEST(each_transfer_is_a_range_with_its_name_and_bytes)
{
    const range_profile *profile = new_profile();
    uint64_t size = 5 * MIB;
    uint8_t *data = random_bytes(size);
    mqy_buffer *buffer = new_buffer_with(data, size);
    mqy_file *file;
    OK(mqy_file_open(the.context, put_file("both", 0, data, MIB), MQY_FILE_READ | MQY_FILE_WRITE, &file));
    mqy_segment segment = plain_segment(buffer, 0, 0, 70001);
    read_file(the.queue, file, buffer, 0, 0, MIB);
    OK(mqy_file_write(the.queue, file, &segment, 1));
    mqy_file_release(file);
    assert_contents(the.queue, buffer, 0, size - 1, data);
    assert_has_range(profile, "write", size);
    assert_has_range(profile, "file read", MIB);
    assert_has_range(profile, "file write", 70001);
    assert_has_range(profile, "read", size - 1);
}

TEST(a_transfer_that_fails_ends_its_range)
{
    const range_profile *profile = new_profile();
    int sealed = memfd_create("sealed", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    assert_int_equal(fcntl(sealed, F_ADD_SEALS, F_SEAL_WRITE), 0);
    mqy_file *file;
    OK(mqy_file_wrap(the.context, sealed, MQY_FILE_WRITE, &file));
    close(sealed);
    mqy_segment segment = plain_segment(new_buffer_with(random_bytes(100), 100), 0, 0, 100);
    OK(mqy_file_write(the.queue, file, &segment, 1));
    mqy_file_release(file);
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_IO, "");
    assert_has_range(profile, "file write", 100);
}

int run_cuda_ranges(void)
{
    const struct CMUnitTest tests[] = {
        CASE(each_transfer_is_a_range_with_its_name_and_bytes),
        CASE(a_transfer_that_fails_ends_its_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
