#include "loader.h"

#include "adapter_record.h"
#include "base/latch.h"
#include "base/log.h"
#include "base/process.h"
#include "base/settings.h"
#include "base/sized_struct.h"
#include "base/text.h"
#include "search.h"
#include "selector.h"

#include <stdlib.h>
#include <strings.h>

#define LEFT_OUT "(left out)" /* stands for any adapter that is installed, but not in MQY_ADAPTERS */

/* It guards the records' states. The list itself is fixed once is_started is set. */
static latch lock = {.rank = RANK_START_UP};
static bool is_started;
static adapter_record *records;
static const mqy_adapter_table *default_table;
static mqy_services offered_services;

/* ---- Loading ---- */

static mqy_result try_adapter(const char *path)
{
    adapter_record **link = &records;
    for (; *link; link = &(*link)->next) {
        if (strcmp((*link)->path, path) == 0)
            return MQY_OK;
    }
    TRY(adapter_record_create(path, default_table, link));
    adapter_record_load(*link, records, &offered_services);
    return MQY_OK;
}

static const char *find_adapter(const char *word)
{
    const char *loosely_spelt = NULL;
    for (const adapter_record *record = records; record; record = record->next) {
        if (strcasecmp(record->name, word) == 0 && record->adapter)
            return record->name;
        if (adapter_name_is_spelt(record->name, word))
            loosely_spelt = record->name;
    }
    const char *name = loosely_spelt ? loosely_spelt : adapter_name_known(word);
    return name || !search_is_installed(word) ? name : LEFT_OUT;
}

static mqy_result check_default_selector(void)
{
    device_selector *parsed = NULL;
    mqy_result result = selector_parse(setting_text(SETTING_DEVICES), find_adapter, &parsed);
    free(parsed);
    if (result != MQY_ERROR_INVALID_ARGUMENT)
        return result;
    setting_refuse(SETTING_DEVICES, result);
    return MQY_OK;
}

static mqy_result start(const mqy_adapter_table *defaults, const mqy_services *services)
{
    assert_held(&lock);
    default_table = defaults;
    offered_services = *services;
    offered_services.log = adapter_record_log;
    mqy_result searched = search_adapters(try_adapter);
    process_watch_exit();
    TRY(searched);
    TRY(check_default_selector());
    mqy_set_last_error("%s", ""); /* a mistake in a setting fails only the calls that need it */
    is_started = true;
    return MQY_OK;
}

mqy_result loader_start(const mqy_adapter_table *defaults, const mqy_services *services)
{
    latch_lock(&lock);
    mqy_result result = is_started ? MQY_OK : start(defaults, services);
    latch_unlock(&lock);
    return result;
}

static void retry_if_short_of_memory(adapter_record *record)
{
    assert_held(&lock);
    if (record->state != ADAPTER_SHORT_OF_MEMORY)
        return;
    adapter_record_load(record, records, &offered_services);
    if (record->state == ADAPTER_LOADED)
        process_watch_exit(); /* again, so that it runs before this driver's own exit handler */
}

/* ---- Listing ---- */

static bool is_loaded(const char *adapter)
{
    return adapter_record_find_loaded(records, adapter) != NULL;
}

static mqy_result check_search_settings(void)
{
    TRY(setting_check(SETTING_ADAPTER_PATH));
    return setting_check(SETTING_ADAPTERS);
}

/* A mistake in these matters only if it can have kept a device from the selector. */
static mqy_result check_settings_for(const device_selector *selector)
{
    if (selector_wants_adapter(selector, "host", MQY_DEVICE_CPU))
        TRY(setting_check(SETTING_HOST_DEVICES));
    return selector_names_only(selector, is_loaded) ? MQY_OK : check_search_settings();
}

/* Otherwise the program would run on a slower device, and its user would never learn why. */
static void report_if_broken(adapter_record *record)
{
    if (record->state == ADAPTER_ABSENT || record->is_reported || is_loaded(record->name))
        return;
    record->is_reported = true;
    log_always("warning",
               "the adapter %s is installed but cannot start, so its devices are not used: %s. Repair it, "
               "or leave it out with MQY_DEVICES='!%s'",
               record->name, adapter_record_skip_reason(record), record->name);
}

/* Which devices such a driver has is not known, so it is named only where a GPU may be what is missing. */
static void report_drivers_left_out(const device_selector *selector)
{
    for (adapter_record *record = records; record; record = record->next) {
        if (!record->trouble[0] || record->is_reported ||
            !selector_wants_adapter(selector, record->name, MQY_DEVICE_GPU))
            continue;
        record->is_reported = true;
        log_always("warning",
                   "no GPU is used, perhaps because %s. Repair or remove that driver, or ask for a CPU with "
                   "MQY_DEVICES=cpu",
                   record->trouble);
    }
}

/* An accelerator comes last, since it is often an emulator that a toolkit has brought along. */
static unsigned rank_of(const mqy_device *device)
{
    return device->traits.kind == MQY_DEVICE_GPU ? 0 : device->traits.kind == MQY_DEVICE_CPU ? 1 : 2;
}

static size_t list_rank(const device_selector *selector, unsigned rank, mqy_device **devices, size_t capacity,
                        size_t count)
{
    for (const adapter_record *record = records; record; record = record->next) {
        for (uint32_t i = 0; i < record->device_count; i++) {
            mqy_device *device = &record->devices[i];
            if (rank_of(device) != rank || !selector_selects(selector, device))
                continue;
            if (count < capacity)
                devices[count] = device;
            count++;
        }
    }
    return count;
}

static mqy_result list_selected(const device_selector *selector, mqy_device **devices, size_t capacity,
                                size_t *count)
{
    assert_held(&lock);
    TRY(check_settings_for(selector));
    for (adapter_record *record = records; record; record = record->next) {
        bool is_host = strcmp(record->name, "host") == 0;
        if (selector_wants_adapter(selector, record->name, is_host ? MQY_DEVICE_CPU : MQY_DEVICE_GPU)) {
            retry_if_short_of_memory(record);
            report_if_broken(record);
        }
    }
    *count = list_rank(selector, 0, devices, capacity, 0);
    if (*count == 0)
        report_drivers_left_out(selector);
    for (unsigned rank = 1; rank < 3; rank++)
        *count = list_rank(selector, rank, devices, capacity, *count);
    return MQY_OK;
}

mqy_result loader_list_devices(const char *selector, mqy_device **devices, size_t capacity, size_t *count)
{
    *count = 0;
    if (!selector || text_is_blank(selector)) {
        TRY(setting_check(SETTING_DEVICES));
        selector = setting_text(SETTING_DEVICES);
    }
    device_selector *parsed = NULL;
    latch_lock(&lock);
    mqy_result result = selector_parse(selector, find_adapter, &parsed);
    if (result == MQY_OK)
        result = list_selected(parsed, devices, capacity, count);
    latch_unlock(&lock);
    free(parsed);
    return result;
}

/* ---- Looking up ---- */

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

static mqy_result find_native(const char *adapter, void *native, mqy_device **device)
{
    const adapter_record *named = NULL;
    for (adapter_record *record = records; record && !(named && named->device_count); record = record->next) {
        if (strcmp(record->name, adapter) == 0) {
            retry_if_short_of_memory(record);
            named = record;
        }
    }
    if (!named)
        TRY(check_search_settings());
    else if (named->state != ADAPTER_LOADED)
        return FAIL(MQY_ERROR_NOT_FOUND, "the adapter %s was skipped: %s", adapter,
                    adapter_record_skip_reason(named));
    for (uint32_t i = 0; named && i < named->device_count; i++) {
        if (named->devices[i].traits.native == native) {
            *device = &named->devices[i];
            return MQY_OK;
        }
    }
    return FAIL(MQY_ERROR_NOT_FOUND, "no adapter named \"%s\" has the native device 0x%" PRIxPTR, adapter,
                (uintptr_t)native);
}

mqy_result loader_find_native(const char *adapter, void *native, mqy_device **device)
{
    latch_lock(&lock);
    mqy_result result = find_native(adapter, native, device);
    latch_unlock(&lock);
    return result;
}

mqy_result loader_describe_adapter(size_t index, mqy_adapter_info *info)
{
    const adapter_record *record = records;
    for (size_t i = 0; record && i < index; i++)
        record = record->next;
    if (!record)
        return FAIL(MQY_ERROR_NOT_FOUND, "there is no adapter %zu", index);
    latch_lock(&lock);
    mqy_adapter_info ours = {sizeof ours, record->name, record->path, adapter_record_skip_reason(record),
                             record->device_count};
    latch_unlock(&lock);
    return STRUCT_WRITE(mqy_adapter_info, info, &ours);
}
