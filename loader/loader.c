#include "loader.h"

#include "base/log.h"
#include "base/settings.h"
#include "base/sized_struct.h"
#include "base/text.h"
#include "handshake.h"
#include "search.h"
#include "selector.h"

#include <stdlib.h>

/* An adapter file that was tried. */
typedef struct adapter_record {
    struct adapter_record *next;
    char name[LONGEST_ADAPTER_NAME + 1];
    const char *skip_reason;
    mqy_adapter_table table;
    mqy_device *devices;
    uint32_t device_count;
    char path[];
} adapter_record;

static adapter_record *records;
static const mqy_adapter_table *default_table;
static const mqy_services *offered_services;

static mqy_result check_name_is_free(const char *name)
{
    for (const adapter_record *other = records; other; other = other->next) {
        if (!other->skip_reason && strcmp(other->name, name) == 0)
            return FAIL(MQY_ERROR_BUSY, "an adapter named %s is already loaded, from %s", name, other->path);
    }
    return MQY_OK;
}

static mqy_result place_under_parent(adapter_record *record, mqy_device *device)
{
    uint64_t parent = device->traits.parent_number - 1;
    if (parent >= device->index || record->devices[parent].parent)
        return FAIL(MQY_ERROR_FORMAT, "the parent of its device %u is no earlier, whole device",
                    device->index);
    device->parent = &record->devices[parent];
    device->number = 0;
    for (const mqy_device *earlier = record->devices; earlier < device; earlier++)
        device->number += earlier->parent == device->parent;
    snprintf(device->selector, sizeof device->selector, "%s:%u.%u", record->name, device->parent->number,
             device->number);
    return MQY_OK;
}

static mqy_result read_devices(adapter_record *record)
{
    uint32_t count = 0;
    TRY(record->table.device_count(&count));
    if (count == 0)
        return FAIL(MQY_ERROR_NOT_FOUND, "it has no devices");
    record->devices = calloc(count, sizeof *record->devices);
    if (!record->devices)
        return FAIL_NO_MEMORY("its devices");
    for (uint32_t i = 0; i < count; i++) {
        mqy_device *device = &record->devices[i];
        device->table = &record->table;
        device->adapter = record->name;
        device->index = i;
        device->number = i;
        device->traits.struct_size = sizeof device->traits;
        device->traits.native = (void *)(uintptr_t)i;
        snprintf(device->selector, sizeof device->selector, "%s:%u", record->name, i);
        TRY(record->table.device_describe(i, &device->traits));
        device->traits.name[sizeof device->traits.name - 1] = '\0';
        if (device->traits.parent_number > 0)
            TRY(place_under_parent(record, device));
    }
    record->device_count = count;
    return MQY_OK;
}

static mqy_result load(adapter_record *record)
{
    const mqy_adapter *adapter;
    TRY(handshake_open(record->path, &adapter));
    snprintf(record->name, sizeof record->name, "%s", adapter->name);
    TRY(check_name_is_free(record->name));
    record->table = *default_table;
    TRY(handshake_attach(adapter, &record->table, offered_services));
    return read_devices(record);
}

/* A file that cannot say its own name goes by the one in its path. */
static void name_after_file(adapter_record *record, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    if (text_starts_with(name, ADAPTER_FILE_PREFIX))
        name += strlen(ADAPTER_FILE_PREFIX);
    snprintf(record->name, sizeof record->name, "%.*s", (int)strcspn(name, "."), name);
}

static mqy_result try_adapter(const char *path)
{
    adapter_record **link = &records;
    for (; *link; link = &(*link)->next) {
        if (strcmp((*link)->path, path) == 0)
            return MQY_OK;
    }
    adapter_record *record = calloc(1, sizeof *record + strlen(path) + 1);
    if (!record)
        return FAIL(MQY_ERROR_OUT_OF_MEMORY, "%s: out of host memory to load it", path);
    memcpy(record->path, path, strlen(path) + 1);
    name_after_file(record, path);
    if (load(record) == MQY_OK) {
        log_line(MQY_LOG_INFO, "adapter %s: %u device(s), from %s", record->name, record->device_count, path);
    } else {
        const char *reason = strdup(mqy_last_error());
        record->skip_reason = reason ? reason : "out of host memory";
        log_line(MQY_LOG_INFO, "adapter %s skipped: %s", record->name, record->skip_reason);
    }
    *link = record;
    return MQY_OK;
}

mqy_result loader_start(const mqy_adapter_table *defaults, const mqy_services *services)
{
    default_table = defaults;
    offered_services = services;
    if (selector_check(setting_text(SETTING_DEVICES)) == MQY_ERROR_INVALID_ARGUMENT)
        setting_reject(SETTING_DEVICES, SELECTOR_FORM);
    TRY(search_adapters(try_adapter));
    mqy_set_last_error("%s", ""); /* a skipped adapter is not the caller's failure */
    return MQY_OK;
}

static mqy_result list_kind(bool gpus, const char *selector, mqy_device **devices, size_t capacity,
                            size_t *count)
{
    for (const adapter_record *record = records; record; record = record->next) {
        for (uint32_t i = 0; i < record->device_count; i++) {
            mqy_device *device = &record->devices[i];
            bool selected;
            TRY(selector_match(selector, device, &selected));
            if (!selected || (device->traits.kind == MQY_DEVICE_GPU) != gpus)
                continue;
            if (*count < capacity)
                devices[*count] = device;
            (*count)++;
        }
    }
    return MQY_OK;
}

mqy_result loader_list_devices(const char *selector, mqy_device **devices, size_t capacity, size_t *count)
{
    *count = 0;
    if (!selector || selector[0] == '\0')
        selector = setting_text(SETTING_DEVICES);
    TRY(selector_check(selector));
    TRY(list_kind(true, selector, devices, capacity, count));
    return list_kind(false, selector, devices, capacity, count);
}

bool loader_has_device(const mqy_device *device)
{
    for (const adapter_record *record = records; record; record = record->next) {
        for (uint32_t i = 0; i < record->device_count; i++) {
            if (device == &record->devices[i])
                return true;
        }
    }
    return false;
}

mqy_result loader_find_native(const char *adapter, void *native, mqy_device **device)
{
    for (const adapter_record *record = records; record; record = record->next) {
        for (uint32_t i = 0; i < record->device_count && strcmp(record->name, adapter) == 0; i++) {
            if (record->devices[i].traits.native == native) {
                *device = &record->devices[i];
                return MQY_OK;
            }
        }
    }
    return FAIL(MQY_ERROR_NOT_FOUND, "no adapter named \"%s\" has the native device 0x%" PRIxPTR, adapter,
                (uintptr_t)native);
}

mqy_result loader_describe_adapter(size_t index, mqy_adapter_info *info)
{
    const adapter_record *record = records;
    for (size_t i = 0; record && i < index; i++)
        record = record->next;
    if (!record)
        return FAIL(MQY_ERROR_NOT_FOUND, "there is no adapter %zu", index);
    mqy_adapter_info ours = {sizeof ours, record->name, record->path, record->skip_reason,
                             record->device_count};
    return STRUCT_WRITE(mqy_adapter_info, info, &ours);
}
