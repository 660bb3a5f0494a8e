/* The faults of Intel's driver that only some of its releases have. The others are routed around always. */
#ifndef MEMQUAY_ADAPTERS_LEVEL_ZERO_FAULTS_H
#define MEMQUAY_ADAPTERS_LEVEL_ZERO_FAULTS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct driver_faults {
    /* A copy engine's list runs its old commands again, once it has had a MiB of them. */
    bool replays_copy_lists;
    /* A copy engine's region counts its origin from the start of the allocation, whatever the pointer. */
    bool drops_region_offsets;
    /* Only a wait of over half a second notices a hang. */
    bool hides_hangs;
    /* Its copy and fill kernels miss bytes of an allocation above 4 GiB. */
    bool clips_large_allocations;
    /* A copy engine drops the waits or the pointer offsets of image copies. */
    bool misblits_images;
    /* A kernel gets the host's address of imported memory, which has another on the device. */
    bool kernels_miss_imports;
    /* An event's first successful query, or its reset, writes to the list that signalled it, even if that has
     * been destroyed. */
    bool events_touch_lists;
} driver_faults;

driver_faults driver_faults_of(uint32_t vendor, uint32_t driver_version, uint32_t api_version);

/* Which of MQY_DEVICE_PAGING and MQY_DEVICE_SHARING the driver is known to get right. */
uint32_t driver_paging_of(uint32_t vendor, uint32_t driver_version);

#endif
