/* The device to simulate, and the switches in the environment. Nothing here needs the lock. */
#ifndef MEMQUAY_DRIVERS_INTEL_DEVICE_SETTINGS_H
#define MEMQUAY_DRIVERS_INTEL_DEVICE_SETTINGS_H

#include "engine/engine.h"

#define SYSTEM_MEMORY (16 * GIB)

enum {
    TICKS_PER_SECOND = 19200000
};

typedef struct device_profile {
    const char *name;
    uint16_t pci_id, revision; /* Intel's driver infers the architecture from these */
    uint16_t compute_engines, copy_engines;
    uint64_t memory; /* zero for an integrated device */
} device_profile;

typedef struct simulator_settings {
    device_profile profile;
    bool takes_read_only_pages, is_verbose;
} simulator_settings;

const simulator_settings *settings(void);

/* Prints a line, if the settings are verbose. */
void trace(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The device's clock. */
uint64_t ticks_now(void);

#endif
