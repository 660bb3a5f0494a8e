/* What all programs run on: the devices, and the data that they write. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_MODEL_TESTBED_H
#define MEMQUAY_CONFORMANCE_SUITE_MODEL_TESTBED_H

#include "program.h"

typedef struct test_device {
    mqy_device *device;
    const char *selector;
    bool is_integrated;
    bool runs_kernels; /* it has addresses, and the host adapter's streams */
} test_device;

typedef struct testbed {
    test_device devices[DEVICES]; /* the one under test, and then host devices */
    unsigned device_count;
    bool all_have_paging;
    const uint8_t *noise;
    const char *noise_path, *cache_folder;
} testbed;

/* It lasts until the end of the test. */
void testbed_init(testbed *self);
/* An index into devices. */
unsigned testbed_device_of(const testbed *self, unsigned queue);
/* That device's position in the program's context. */
unsigned testbed_place_of(const testbed *self, const program *source, unsigned device);
/* With the program's limits and rotation. The allocator is optional. The caller releases it. */
mqy_context *testbed_open_context(const testbed *self, const program *source, const mqy_allocator *allocator);

#endif
