/* A device's driver, used directly: what Memquay is measured against. Copies return when they are done. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_RAW_DRIVER_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_RAW_DRIVER_H

#include "base/support.h"

typedef struct raw_driver {
    const char *adapter;
    mqy_result (*open)(uint32_t device_index);
    void (*close)(void);
    mqy_result (*allocate)(uint64_t size, char **device);
    void (*deallocate)(char *device);
    mqy_result (*allocate_pinned)(uint64_t size, char **host);
    void (*deallocate_pinned)(char *host);
    mqy_result (*upload)(char *device, const char *host, uint64_t size);
    mqy_result (*download)(char *host, const char *device, uint64_t size);
} raw_driver;

extern const raw_driver raw_host;
extern const raw_driver raw_cuda;

#endif
