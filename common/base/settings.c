#include "base/settings.h"

#include "base/log.h"
#include "base/machine.h"
#include "base/setting_table.h"
#include "base/setting_values.h"
#include "base/sized_struct.h"
#include "base/text.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_ORIGIN "default"

typedef struct setting_value {
    const char *text;
    const char *origin;
    uint64_t number;
    double percent;     /* of a limit that is given so; else 0 */
    char *storage;      /* what text points into, where it came from the environment */
    mqy_result refusal; /* MQY_OK unless the value cannot be used */
    char problem[512];
} setting_value;

static setting_value values[SETTING_COUNT];
static pthread_once_t read_once = PTHREAD_ONCE_INIT;

static bool parse(const setting_row *row, setting_value *value)
{
    const char *text = value->text;
    uint64_t *number = &value->number;
    switch (row->type) {
    case TYPE_BOOLEAN:
        return parse_boolean(text, number);
    case TYPE_SWITCH:
        return parse_switch(text, number);
    case TYPE_ENGINE_INDEX:
        return parse_engine_index(text, number);
    case TYPE_ENGINE_RANGE:
        return parse_engine_range(text, number);
    case TYPE_CHOICE:
        return parse_choice(text, row->choices, number);
    case TYPE_INTEGER:
        return parse_integer(text, number) && *number >= row->least && *number <= row->most;
    case TYPE_SIZE:
        return parse_size(text, number) && *number >= row->least && *number <= row->most;
    case TYPE_LIMIT:
        return parse_size(text, number) || parse_percentage(text, &value->percent);
    case TYPE_SOFT_LIMIT: /* 0% could mean no limit, or no memory */
        return parse_size(text, number) || (parse_percentage(text, &value->percent) && value->percent > 0);
    default:
        return true;
    }
}

static void describe_accepted(const setting_row *row, char *text, size_t size)
{
    if (row->type == TYPE_BOOLEAN)
        snprintf(text, size, "0/1, on/off, true/false or yes/no");
    else if (row->type == TYPE_SWITCH)
        snprintf(text, size, "a whole number, on/off, true/false or yes/no");
    else if (row->type == TYPE_ENGINE_INDEX)
        snprintf(text, size, "an index from 0 to 31, or -1 for all");
    else if (row->type == TYPE_ENGINE_RANGE)
        snprintf(text, size, "0 for none, 1 for all, or a range of indices such as 1:3");
    else if (row->type == TYPE_CHOICE)
        snprintf(text, size, "one of %s", row->choices);
    else if (row->type == TYPE_INTEGER)
        snprintf(text, size, "a whole number from %" PRIu64 " to %" PRIu64, row->least, row->most);
    else if (row->type == TYPE_LIMIT)
        snprintf(text, size, "a size such as 512M, 1.5GiB or 8e9, or a share such as 10%%");
    else if (row->type == TYPE_SOFT_LIMIT)
        snprintf(text, size,
                 "a size such as 512M, 1.5GiB or 8e9, a share such as 80%%, or 0 for the default");
    else
        snprintf(text, size, "a size from %" PRIu64 "K to %" PRIu64 "M", row->least / KIB, row->most / MIB);
}

static void use_default(setting_id id)
{
    free(values[id].storage);
    values[id] = (setting_value){.text = setting_rows[id].fallback, .origin = DEFAULT_ORIGIN};
    parse(&setting_rows[id], &values[id]);
}

void setting_reject(setting_id id, const char *accepted)
{
    log_always("warning", "%s is \"%.200s\", but takes %s; using the default", values[id].origin,
               values[id].text, accepted);
    use_default(id);
}

void setting_refuse(setting_id id, mqy_result cause)
{
    setting_value *value = &values[id];
    if (value->refusal != MQY_OK)
        return;
    value->refusal = cause;
    snprintf(value->problem, sizeof value->problem, "%s: %s", value->origin, mqy_last_error());
}

static void note_unreadable(setting_id id)
{
    char accepted[96];
    describe_accepted(&setting_rows[id], accepted, sizeof accepted);
    if (!setting_rows[id].is_binding) {
        setting_reject(id, accepted);
        return;
    }
    setting_value *value = &values[id];
    value->refusal = MQY_ERROR_INVALID_ARGUMENT;
    snprintf(value->problem, sizeof value->problem, "%s is \"%.200s\", but takes %s", value->origin,
             value->text, accepted);
}

/* Returns whether the variable is set. */
static bool read_variable(setting_id id, const char *name)
{
    const char *raw = setting_rows[id].type == TYPE_TRUSTED_PATH ? secure_getenv(name) : getenv(name);
    char *storage = raw ? strdup(raw) : NULL;
    /* Without memory for a copy it is taken as it is, and not silently ignored. */
    const char *text = storage ? text_trim(storage, TEXT_SPACES "\"'") : raw ? raw : "";
    if (text[0] == '\0') {
        free(storage);
        return false;
    }
    values[id] = (setting_value){.text = text, .origin = name, .storage = storage};
    if (!parse(&setting_rows[id], &values[id]))
        note_unreadable(id);
    return true;
}

static void warn_if_unknown(const char *variable)
{
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(variable, "="), variable);
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t id = 0; id < SETTING_COUNT; id++) {
        size_t distance = edit_distance(name, setting_rows[id].names[0]);
        if (distance < least) {
            least = distance;
            nearest = setting_rows[id].names[0];
        }
    }
    if (least > strlen(name) / 3)
        log_always("warning", "%s is not a setting; `memquay info --config` lists them", name);
    else if (least > 0)
        log_always("warning", "%s is not a setting; did you mean %s?", name, nearest);
}

static void read_environment(void)
{
    /* Two threads overlap a wait for the disk even on one CPU, and sixteen fill a PCIe 5 link. */
    snprintf(default_io_threads, sizeof default_io_threads, "%" PRIu64,
             min_u64(max_u64(machine_cpu_count(), 2), 16));
    for (setting_id id = 0; id < SETTING_COUNT; id++) {
        use_default(id);
        for (size_t i = 0; i < COUNT_OF(setting_rows[id].names) && setting_rows[id].names[i]; i++) {
            if (read_variable(id, setting_rows[id].names[i]))
                break;
        }
    }
    for (char **variable = environ; variable && *variable; variable++) {
        if (text_starts_with(*variable, SETTING_PREFIX))
            warn_if_unknown(*variable);
    }
    log_set_level((mqy_log_level)values[SETTING_LOG].number);
}

static const setting_value *value_of(setting_id id)
{
    pthread_once(&read_once, read_environment);
    return &values[id];
}

uint64_t setting_number(setting_id id)
{
    return value_of(id)->number;
}

const char *setting_text(setting_id id)
{
    return value_of(id)->text;
}

mqy_result setting_check(setting_id id)
{
    const setting_value *value = value_of(id);
    return value->refusal == MQY_OK ? MQY_OK : FAIL(value->refusal, "%s", value->problem);
}

mqy_result setting_limit(setting_id id, const mqy_device_traits *device, uint64_t *bytes)
{
    TRY(setting_check(id));
    const setting_value *value = &values[id];
    *bytes = value->number;
    if (value->percent == 0)
        return MQY_OK;
    uint64_t whole = device ? device->memory_size : machine_memory_size();
    if (whole == 0)
        return FAIL(MQY_ERROR_UNSUPPORTED, "%s is %s, but the size of the memory is not known. Give a size",
                    value->origin, value->text);
    *bytes = max_u64((uint64_t)((long double)whole * value->percent / 100), 1);
    return MQY_OK;
}

mqy_result setting_number_by_name(const char *name, uint64_t *value)
{
    for (setting_id id = 0; id < SETTING_COUNT; id++) {
        if (strcmp(setting_rows[id].names[0], name) != 0)
            continue;
        TRY(setting_check(id));
        if (values[id].percent > 0)
            return FAIL(MQY_ERROR_UNSUPPORTED, "%s is %s, but an adapter needs it as a size", name,
                        values[id].text);
        *value = values[id].number;
        return MQY_OK;
    }
    return FAIL(MQY_ERROR_NOT_FOUND, "%s is not a setting", name);
}

mqy_result setting_describe(size_t index, mqy_setting_info *info)
{
    if (index >= SETTING_COUNT)
        return FAIL(MQY_ERROR_NOT_FOUND, "there is no setting %zu: there are %d", index, SETTING_COUNT);
    const setting_value *value = value_of((setting_id)index);
    mqy_setting_info ours = {
        sizeof ours,   setting_rows[index].names[0], value->text,
        value->origin, setting_rows[index].help,     value->refusal == MQY_OK ? NULL : value->problem};
    return STRUCT_WRITE(mqy_setting_info, info, &ours);
}
