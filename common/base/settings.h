/* The settings. They are read from the environment once, and never change after start-up. */
#ifndef MEMQUAY_BASE_SETTINGS_H
#define MEMQUAY_BASE_SETTINGS_H

#include <memquay/adapter.h>
#include <memquay/settings.h>

typedef enum setting_id {
    SETTING_ADAPTERS,
    SETTING_ADAPTER_PATH,
    SETTING_CACHE_FOLDER,
    SETTING_DEVICES,
    SETTING_DEVICE_SOFT_LIMIT,
    SETTING_EVICTION_PATIENCE_MS,
    SETTING_FILE_ROUTE,
    SETTING_HOST_DEVICES,
    SETTING_HOST_HANDLES,
    SETTING_IO_THREADS,
    SETTING_LAYERS,
    SETTING_LOG,
    SETTING_PINNED_SOFT_LIMIT,
    SETTING_POOL_MAX_CACHED,
    SETTING_POOL_MAX_CACHED_PINNED,
    SETTING_POOL_MAX_CACHED_SYSTEM,
    SETTING_SLOT_SIZE,
    SETTING_SYSTEM_SOFT_LIMIT,
    SETTING_TRACE_FILE,
    SETTING_USE_COMPUTE_ENGINE, /* its number, and the next one's, has a bit for each engine */
    SETTING_USE_COPY_ENGINE,
    SETTING_USE_COPY_ENGINE_FOR_D2D_COPY,
    SETTING_USE_COPY_ENGINE_FOR_FILL,
    SETTING_USE_COPY_ENGINE_FOR_IN_ORDER_QUEUE,
    SETTING_COUNT
} setting_id;

typedef enum file_route_choice {
    FILE_ROUTE_AUTO,
    FILE_ROUTE_BUFFERED,
    FILE_ROUTE_DIRECT,
    FILE_ROUTE_MAPPED,
    FILE_ROUTE_DRIVER
} file_route_choice;

enum {
    MOST_IO_THREADS = 64
};

uint64_t setting_number(setting_id id);
/* "" where it is unset. */
const char *setting_text(setting_id id);
/* A mistake in a choice of devices or in a limit gets no default: it fails each call that needs the setting.
 */
mqy_result setting_check(setting_id id);
/* It checks the limit too. A percentage is of the device's memory, or with NULL of the host's. */
mqy_result setting_limit(setting_id id, const mqy_device_traits *device, uint64_t *bytes);
mqy_result setting_number_by_name(const char *name, uint64_t *value);
mqy_result setting_describe(size_t index, mqy_setting_info *info);

/* These two are for text that only its reader can check, during start-up. The first warns, and goes back to
 * the default. The second keeps the thread's last error for setting_check, unless it has one already. */
void setting_reject(setting_id id, const char *accepted);
void setting_refuse(setting_id id, mqy_result cause);

#endif
