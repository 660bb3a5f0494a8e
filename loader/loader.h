/* Finds and opens the adapters, and lists their devices. A device that has been listed never changes. */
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

/* The others need it to have succeeded. Without host memory to list an adapter it stops, and the next call
 * goes on from there. An adapter that fails is listed as skipped. Each is sent its own copy of defaults. */
mqy_result loader_start(const mqy_adapter_table *defaults, const mqy_services *services);

/* It warns, once, of each broken adapter whose devices the selector asks for. */
mqy_result loader_list_devices(const char *selector, mqy_device **devices, size_t capacity, size_t *count);
/* It does not look behind the pointer. */
bool loader_has_device(const mqy_device *device);
mqy_result loader_find_native(const char *adapter, void *native, mqy_device **device);
mqy_result loader_describe_adapter(size_t index, mqy_adapter_info *info);

#endif
