/* Finds and opens the adapters, and lists their devices. Nothing changes after loader_start. */
#ifndef MEMQUAY_LOADER_LOADER_H
#define MEMQUAY_LOADER_LOADER_H

#include <memquay/adapter.h>

#include <stdbool.h>

struct mqy_device {
    const mqy_adapter_table *table;
    const char *adapter;
    uint32_t index;
    uint32_t number; /* in its selector: its index, or a sub-device's place among its parent's */
    mqy_device *parent;
    char selector[64];
    mqy_device_traits traits;
};

/* Call it until it succeeds: without host memory to list an adapter it stops, and the next call goes on from
 * there. One that fails for any cause is listed as skipped, for good. Each is sent its own copy of defaults.
 */
mqy_result loader_start(const mqy_adapter_table *defaults, const mqy_services *services);

mqy_result loader_list_devices(const char *selector, mqy_device **devices, size_t capacity, size_t *count);
/* It does not look behind the pointer. */
bool loader_has_device(const mqy_device *device);
mqy_result loader_find_native(const char *adapter, void *native, mqy_device **device);
mqy_result loader_describe_adapter(size_t index, mqy_adapter_info *info);

#endif
