#include "faults.h"

#include <memquay/device.h>

#define INTEL 0x8086
#define BUILD_ZERO 0x01030000u
#define API_OF_24_31 0x10005u

/* The build numbers of releases. */
enum {
    RELEASE_22_49 = 25018,
    RELEASE_23_17 = 26241,
    RELEASE_23_22 = 26516,
    RELEASE_23_30 = 26918,
    RELEASE_24_22 = 29735,
    RELEASE_24_31 = 30508,
    RELEASE_25_22 = 33944,
    RELEASE_25_40 = 35563,
    RELEASE_26_18 = 38308
};

static uint32_t build_of(uint32_t driver_version)
{
    return driver_version > BUILD_ZERO ? driver_version - BUILD_ZERO : 0;
}

/* A driver that was built without a number is taken to have each fault that it could have. */
driver_faults driver_faults_of(uint32_t vendor, uint32_t driver_version, uint32_t api_version)
{
    if (vendor != INTEL)
        return (driver_faults){0};
    uint32_t build = build_of(driver_version);
    uint32_t oldest = build == 0 && api_version >= API_OF_24_31 ? RELEASE_24_31 : build;
    uint32_t newest = build == 0 ? UINT32_MAX : build;
    return (driver_faults){
        .replays_copy_lists = oldest < RELEASE_22_49,
        .drops_region_offsets = oldest < RELEASE_23_17,
        .hides_hangs = oldest < RELEASE_23_30,
        .clips_large_allocations = oldest < RELEASE_24_22,
        .misblits_images = oldest < RELEASE_25_40,
        .kernels_miss_imports = newest >= RELEASE_23_30,
        .events_touch_lists = newest >= RELEASE_26_18 || (build >= RELEASE_23_22 && build < RELEASE_23_30),
    };
}

/* No query tells whether virtual memory works. Before 24.31, a kernel keeps pointers to pages that have been
 * freed. Before 25.22, a mapping returns before the kernel's driver has bound the page. */
uint32_t driver_paging_of(uint32_t vendor, uint32_t driver_version)
{
    uint32_t build = vendor == INTEL ? build_of(driver_version) : 0;
    return (build >= RELEASE_25_22 ? MQY_DEVICE_PAGING : 0) |
           (build >= RELEASE_26_18 ? MQY_DEVICE_SHARING : 0);
}
