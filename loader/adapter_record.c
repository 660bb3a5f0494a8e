#include "adapter_record.h"

#include "base/log.h"
#include "base/support.h"
#include "base/text.h"
#include "handshake.h"
#include "search.h"

#include <stdarg.h>
#include <stdlib.h>

enum {
    FIRST_MINOR_WITH_RETRIES = 1 /* an older adapter is promised that it starts only once */
};

static _Thread_local adapter_record *starting;

void adapter_record_log(mqy_log_level level, const char *format, ...)
{
    bool is_trouble = starting && level == MQY_LOG_ERROR;
    if (!is_trouble && !log_wants(level))
        return;
    char line[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    if (is_trouble)
        snprintf(starting->trouble, sizeof starting->trouble, "%.*s", (int)sizeof starting->trouble - 1,
                 line);
    log_line(level, "%s", line);
}

mqy_result adapter_record_create(const char *path, const mqy_adapter_table *defaults, adapter_record **made)
{
    adapter_record *record = calloc(1, sizeof *record + strlen(path) + 1);
    if (!record)
        return FAIL(MQY_ERROR_OUT_OF_MEMORY, "%s: out of host memory to load it", path);
    memcpy(record->path, path, strlen(path) + 1);
    record->table = *defaults;
    /* A file that cannot say its own name goes by the one in its path. */
    const char *name = strrchr(path, '/') + 1;
    if (text_starts_with(name, ADAPTER_FILE_PREFIX))
        name += strlen(ADAPTER_FILE_PREFIX);
    snprintf(record->name, sizeof record->name, "%.*s", (int)strcspn(name, "."), name);
    *made = record;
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
    free(record->devices); /* those of an earlier try */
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

static mqy_result load(adapter_record *self, const adapter_record *all, const mqy_services *services)
{
    if (!self->adapter) {
        const mqy_adapter *adapter;
        TRY(handshake_open(self->path, &adapter));
        self->adapter = adapter;
        snprintf(self->name, sizeof self->name, "%s", adapter->name);
    }
    const adapter_record *other = adapter_record_find_loaded(all, self->name);
    if (other)
        return FAIL(MQY_ERROR_NOT_FOUND, "an adapter named %s is already loaded, from %s", self->name,
                    other->path);
    if (!self->is_attached) {
        mqy_adapter_table defaults = self->table;
        mqy_result result = handshake_attach(self->adapter, &self->table, services);
        if (result != MQY_OK) {
            self->table = defaults;
            return result;
        }
        self->is_attached = true;
    }
    return read_devices(self);
}

static adapter_state state_after(const adapter_record *self, mqy_result result)
{
    if (result == MQY_OK)
        return ADAPTER_LOADED;
    if (result == MQY_ERROR_NOT_FOUND)
        return ADAPTER_ABSENT;
    bool may_retry = !self->adapter || self->adapter->minor >= FIRST_MINOR_WITH_RETRIES;
    return result == MQY_ERROR_OUT_OF_MEMORY && may_retry ? ADAPTER_SHORT_OF_MEMORY : ADAPTER_BROKEN;
}

void adapter_record_load(adapter_record *self, const adapter_record *all, const mqy_services *services)
{
    starting = self;
    self->state = state_after(self, load(self, all, services));
    starting = NULL;
    if (self->state == ADAPTER_LOADED) {
        log_line(MQY_LOG_INFO, "adapter %s: %u device(s), from %s", self->name, self->device_count,
                 self->path);
    } else {
        log_line(MQY_LOG_INFO, "adapter %s skipped: %s", self->name, mqy_last_error());
        if (!self->reasons[self->state])
            self->reasons[self->state] = strdup(mqy_last_error());
    }
    mqy_set_last_error("%s", ""); /* a skipped adapter is not the caller's failure */
}

const char *adapter_record_skip_reason(const adapter_record *self)
{
    const char *reason = self->reasons[self->state];
    return reason || self->state == ADAPTER_LOADED ? reason : "out of host memory";
}

const adapter_record *adapter_record_find_loaded(const adapter_record *all, const char *name)
{
    while (all && (all->device_count == 0 || strcmp(all->name, name) != 0))
        all = all->next;
    return all;
}
