#include "base/settings.h"

#include "base/log.h"
#include "base/machine.h"
#include "base/setting_values.h"
#include "base/sized_struct.h"
#include "base/text.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define PREFIX "MQY_"
#define LOG_LEVELS "off, error, warning, info, debug"
#define DEFAULT_ORIGIN "default"
/* Job scripts for Unified Runtime have these already. */
#define WITH_ONEAPI_ALIASES(name) PREFIX name, "UR_L0_" name, "SYCL_PI_LEVEL_ZERO_" name

typedef enum setting_type {
    TYPE_TEXT,
    TYPE_TRUSTED_PATH, /* text that leads to code, or to files that are written: a setuid program ignores it
                        */
    TYPE_BOOLEAN,
    TYPE_SWITCH,
    TYPE_INTEGER,
    TYPE_SIZE,
    TYPE_CHOICE,
    TYPE_ENGINE_INDEX,
    TYPE_ENGINE_RANGE
} setting_type;

typedef struct setting_row {
    const char *names[3]; /* its own, then its aliases in order of precedence */
    setting_type type;
    const char *fallback;
    const char *choices;
    uint64_t least, most;
    const char *help;
} setting_row;

typedef struct setting_value {
    const char *text;
    const char *origin;
    uint64_t number;
    char *storage; /* what text points into, where it came from the environment */
} setting_value;

static char default_io_threads[24];

static const setting_row rows[SETTING_COUNT] = {
    [SETTING_ADAPTERS] = {{"MQY_ADAPTERS"},
                          TYPE_TRUSTED_PATH,
                          "",
                          .help = "Load only these adapters: names or paths, joined by commas or colons."},
    [SETTING_ADAPTER_PATH] =
        {{"MQY_ADAPTER_PATH"},
         TYPE_TRUSTED_PATH,
         "",
         .help = "Folders to search for adapters before the library's own, joined by colons."},
    [SETTING_CACHE_FOLDER] = {{"MQY_CACHE_FOLDER"},
                              TYPE_TRUSTED_PATH,
                              "",
                              .help = "The folder for what spills to disk, and for persistent objects."},
    [SETTING_DEVICES] = {{"MQY_DEVICES", "ONEAPI_DEVICE_SELECTOR"},
                         TYPE_TEXT,
                         "",
                         .help = "The device selector for programs that give none."},
    [SETTING_DEVICE_SOFT_LIMIT] = {{"MQY_DEVICE_SOFT_LIMIT"},
                                   TYPE_SIZE,
                                   "0",
                                   .least = 0,
                                   .most = UINT64_MAX,
                                   .help =
                                       "Above this, idle buffers and images leave a device. 0: no limit."},
    [SETTING_EVICTION_PATIENCE_MS] =
        {{"MQY_EVICTION_PATIENCE_MS"},
         TYPE_INTEGER,
         "1000",
         .least = 0,
         .most = UINT32_MAX,
         .help = "How long a call waits for work on what it would evict, before it exceeds a soft limit."},
    [SETTING_FILE_ROUTE] =
        {{"MQY_FILE_ROUTE"},
         TYPE_CHOICE,
         "auto",
         .choices = "auto, buffered, direct, mapped, driver",
         .help = "The route of file reads and writes, where it can take them. auto chooses by evidence."},
    [SETTING_HOST_DEVICES] = {{"MQY_HOST_DEVICES"},
                              TYPE_INTEGER,
                              "1",
                              .least = 0,
                              .most = 32,
                              .help = "How many devices the host adapter offers."},
    [SETTING_HOST_HANDLES] = {{"MQY_HOST_HANDLES"},
                              TYPE_BOOLEAN,
                              "off",
                              .help = "Give host devices handles and no addresses, as OpenCL has."},
    [SETTING_IO_THREADS] = {{"MQY_IO_THREADS"},
                            TYPE_INTEGER,
                            default_io_threads,
                            .least = 1,
                            .most = MOST_IO_THREADS,
                            .help = "Worker threads for file I/O and staged copies."},
    [SETTING_LAYERS] = {{"MQY_LAYERS"},
                        TYPE_TRUSTED_PATH,
                        "",
                        .help = "Layers to turn on: validation, trace, or both, joined by a comma."},
    [SETTING_LOG] =
        {{"MQY_LOG"}, TYPE_CHOICE, "off", .choices = LOG_LEVELS, .help = "How much to log on stderr."},
    [SETTING_PINNED_SOFT_LIMIT] =
        {{"MQY_PINNED_SOFT_LIMIT"},
         TYPE_SIZE,
         "0",
         .least = 0,
         .most = UINT64_MAX,
         .help = "Above this, idle buffers and images leave pinned memory. 0: no limit."},
    [SETTING_POOL_MAX_CACHED] = {{"MQY_POOL_MAX_CACHED"},
                                 TYPE_SIZE,
                                 "1G",
                                 .least = 0,
                                 .most = UINT64_MAX,
                                 .help = "Unused memory that a context keeps for reuse on each device."},
    [SETTING_POOL_MAX_CACHED_PINNED] = {{"MQY_POOL_MAX_CACHED_PINNED"},
                                        TYPE_SIZE,
                                        "1G",
                                        .least = 0,
                                        .most = UINT64_MAX,
                                        .help = "Unused pinned memory that a context keeps for reuse."},
    [SETTING_POOL_MAX_CACHED_SYSTEM] = {{"MQY_POOL_MAX_CACHED_SYSTEM"},
                                        TYPE_SIZE,
                                        "64M",
                                        .least = 0,
                                        .most = UINT64_MAX,
                                        .help = "Unused system memory that a context keeps for reuse."},
    [SETTING_SLOT_SIZE] = {{"MQY_SLOT_SIZE"},
                           TYPE_SIZE,
                           "2M",
                           .least = 64 * KIB,
                           .most = 32 * MIB,
                           .help = "The size of one staging slot."},
    [SETTING_SYSTEM_SOFT_LIMIT] =
        {{"MQY_SYSTEM_SOFT_LIMIT"},
         TYPE_SIZE,
         "0",
         .least = 0,
         .most = UINT64_MAX,
         .help = "Above this, idle buffers and images leave system memory. 0: no limit."},
    [SETTING_TRACE_FILE] = {{"MQY_TRACE_FILE"},
                            TYPE_TRUSTED_PATH,
                            "memquay-trace-%p.json",
                            .help = "Where the trace layer writes. %p stands for the process's number."},
    [SETTING_USE_COMPUTE_ENGINE] =
        {{WITH_ONEAPI_ALIASES("USE_COMPUTE_ENGINE")},
         TYPE_ENGINE_INDEX,
         "0",
         .help = "The compute engine of each queue. Negative: queues take all of them in turn."},
    [SETTING_USE_COPY_ENGINE] =
        {{WITH_ONEAPI_ALIASES("USE_COPY_ENGINE")},
         TYPE_ENGINE_RANGE,
         "0:0",
         .help = "The copy engines to use: 0 for none, 1 for all, or FIRST:LAST, where 0 is the main one."},
    [SETTING_USE_COPY_ENGINE_FOR_D2D_COPY] =
        {{WITH_ONEAPI_ALIASES("USE_COPY_ENGINE_FOR_D2D_COPY")},
         TYPE_SWITCH,
         "0",
         .help = "Copy from device memory to device memory on a copy engine."},
    [SETTING_USE_COPY_ENGINE_FOR_FILL] = {{WITH_ONEAPI_ALIASES("USE_COPY_ENGINE_FOR_FILL")},
                                          TYPE_SWITCH,
                                          "0",
                                          .help = "Fill on a copy engine, where the pattern fits it."},
    [SETTING_USE_COPY_ENGINE_FOR_IN_ORDER_QUEUE] =
        {{WITH_ONEAPI_ALIASES("USE_COPY_ENGINE_FOR_IN_ORDER_QUEUE")},
         TYPE_SWITCH,
         "1",
         .help = "Every queue is in order, so turning this off turns copy engines off."},
};

static setting_value values[SETTING_COUNT];
static pthread_once_t read_once = PTHREAD_ONCE_INIT;

static bool parse(const setting_row *row, const char *text, uint64_t *number)
{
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
    else if (row->most == UINT64_MAX)
        snprintf(text, size, "a size such as 512M or 1.5GiB");
    else
        snprintf(text, size, "a size from %" PRIu64 "K to %" PRIu64 "M", row->least / KIB, row->most / MIB);
}

static void use_default(setting_id id)
{
    free(values[id].storage);
    values[id] = (setting_value){.text = rows[id].fallback, .origin = DEFAULT_ORIGIN};
    parse(&rows[id], rows[id].fallback, &values[id].number);
}

void setting_reject(setting_id id, const char *accepted)
{
    log_always("warning", "%s is \"%s\", but takes %s; using the default", values[id].origin, values[id].text,
               accepted);
    use_default(id);
}

/* Returns whether the variable is set. */
static bool read_variable(setting_id id, const char *name)
{
    const char *raw = rows[id].type == TYPE_TRUSTED_PATH ? secure_getenv(name) : getenv(name);
    char *storage = raw ? strdup(raw) : NULL;
    /* Without memory for a copy it is taken as it is, and not silently ignored. */
    const char *text = storage ? text_trim(storage, " \t\r\n\"'") : raw ? raw : "";
    if (text[0] == '\0') {
        free(storage);
        return false;
    }
    values[id] = (setting_value){.text = text, .origin = name, .storage = storage};
    if (!parse(&rows[id], text, &values[id].number)) {
        char accepted[96];
        describe_accepted(&rows[id], accepted, sizeof accepted);
        setting_reject(id, accepted);
    }
    return true;
}

static void warn_if_unknown(const char *variable)
{
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(variable, "="), variable);
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t id = 0; id < SETTING_COUNT; id++) {
        size_t distance = edit_distance(name, rows[id].names[0]);
        if (distance < least) {
            least = distance;
            nearest = rows[id].names[0];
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
        for (size_t i = 0; i < COUNT_OF(rows[id].names) && rows[id].names[i]; i++) {
            if (read_variable(id, rows[id].names[i]))
                break;
        }
    }
    for (char **variable = environ; variable && *variable; variable++) {
        if (text_starts_with(*variable, PREFIX))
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

mqy_result setting_number_by_name(const char *name, uint64_t *value)
{
    for (setting_id id = 0; id < SETTING_COUNT; id++) {
        if (strcmp(rows[id].names[0], name) == 0) {
            *value = setting_number(id);
            return MQY_OK;
        }
    }
    return FAIL(MQY_ERROR_NOT_FOUND, "%s is not a setting", name);
}

mqy_result setting_describe(size_t index, mqy_setting_info *info)
{
    if (index >= SETTING_COUNT)
        return FAIL(MQY_ERROR_NOT_FOUND, "there is no setting %zu: there are %d", index, SETTING_COUNT);
    const setting_value *value = value_of((setting_id)index);
    mqy_setting_info ours = {sizeof ours, rows[index].names[0], value->text, value->origin, rows[index].help};
    return STRUCT_WRITE(mqy_setting_info, info, &ours);
}
