/* memquay info. The report is built as JSON, and the text is printed from that. */
#include "base/text.h"
#include "options.h"
#include "output.h"

#include <stdlib.h>

static json_t *list_adapters(void)
{
    json_t *list = json_array();
    mqy_adapter_info info = {.struct_size = sizeof info};
    for (size_t i = 0; mqy_adapter_describe(i, &info) == MQY_OK; i++)
        json_array_append_new(list, json_pack("{so so sb so sI}", "name", json_text(info.name), "path",
                                              json_text(info.path), "loaded", !info.skip_reason,
                                              "skip_reason", json_text(info.skip_reason), "device_count",
                                              (json_int_t)info.device_count));
    return list;
}

static const char *kind_name(mqy_device_kind kind)
{
    return kind == MQY_DEVICE_GPU ? "gpu" : kind == MQY_DEVICE_CPU ? "cpu" : "accelerator";
}

static const struct {
    const char *name;
    uint32_t flag;
} capabilities[] = {
    {"images", MQY_DEVICE_IMAGES}, {"paging", MQY_DEVICE_PAGING}, {"sharing", MQY_DEVICE_SHARING}};

static json_t *describe_device(const mqy_device_info *info)
{
    json_t *entry = json_pack("{ss ss si so ss sI}", "selector", info->selector, "adapter", info->adapter,
                              "index", (int)info->index, "name", json_text(info->name), "kind",
                              kind_name(info->kind), "memory_bytes", (json_int_t)info->memory_size);
    for (size_t i = 0; i < COUNT_OF(capabilities); i++)
        json_object_set_new(entry, capabilities[i].name, json_boolean(info->flags & capabilities[i].flag));
    return entry;
}

/* Those that the environment selects. */
static mqy_result list_devices(json_t *list)
{
    size_t capacity;
    TRY(mqy_device_list(NULL, NULL, 0, &capacity));
    mqy_device **devices = calloc(capacity + 1, sizeof(mqy_device *));
    if (!devices)
        return FAIL_NO_MEMORY("the report");
    size_t count;
    mqy_result result = mqy_device_list(NULL, devices, capacity, &count);
    mqy_device_info info = {.struct_size = sizeof info};
    for (size_t i = 0; i < min_u64(count, capacity) && mqy_device_describe(devices[i], &info) == MQY_OK; i++)
        json_array_append_new(list, describe_device(&info));
    free(devices);
    return result;
}

static json_t *list_problems(void)
{
    json_t *list = json_array();
    mqy_setting_info info = {.struct_size = sizeof info};
    for (size_t i = 0; mqy_setting_describe(i, &info) == MQY_OK; i++) {
        if (info.problem)
            json_array_append_new(
                list, json_pack("{ss so}", "setting", info.name, "problem", json_text(info.problem)));
    }
    return list;
}

static json_t *list_settings(void)
{
    json_t *list = json_array();
    mqy_setting_info info = {.struct_size = sizeof info};
    for (size_t i = 0; mqy_setting_describe(i, &info) == MQY_OK; i++)
        json_array_append_new(list,
                              json_pack("{ss so ss ss}", "name", info.name, "value", json_text(info.value),
                                        "origin", info.origin, "help", info.help));
    return list;
}

/* Prints a string of the entry after the prefix, and pads it to the width. */
static void print_field(const char *prefix, const json_t *entry, const char *key, int width)
{
    const char *text = json_string_value(json_object_get(entry, key));
    int padding = width - (int)strlen(text);
    fputs(prefix, stdout);
    text_print(stdout, text);
    printf("%*s", padding > 0 ? padding : 0, "");
}

static void print_text(const json_t *report)
{
    size_t i;
    json_t *entry;
    printf("Memquay %s\n\nAdapters", mqy_version());
    json_array_foreach (json_object_get(report, "adapters"), i, entry) {
        print_field("\n  ", entry, "name", 10);
        if (json_is_true(json_object_get(entry, "loaded")))
            print_field(" loaded from ", entry, "path", 0);
        else
            print_field(" skipped: ", entry, "skip_reason", 0);
    }
    printf("%s\n\nDevices", i == 0 ? "\n  none found; see MQY_ADAPTER_PATH" : "");
    json_array_foreach (json_object_get(report, "devices"), i, entry) {
        print_field("\n  ", entry, "selector", 14);
        print_field(" ", entry, "kind", 4);
        print_field(" ", entry, "name", 0);
        printf(", %s",
               format_bytes((uint64_t)json_integer_value(json_object_get(entry, "memory_bytes"))).text);
        for (size_t j = 0; j < COUNT_OF(capabilities); j++) {
            if (json_is_true(json_object_get(entry, capabilities[j].name)))
                printf(", %s", capabilities[j].name);
        }
    }
    printf("%s\n",
           i == 0 ? "\n  none available and selected; see MQY_DEVICES and ONEAPI_DEVICE_SELECTOR" : "");
    json_array_foreach (json_object_get(report, "problems"), i, entry) {
        print_field(i == 0 ? "\nProblems\n  " : "  ", entry, "problem", 0);
        putchar('\n');
    }
    json_array_foreach (json_object_get(report, "settings"), i, entry) {
        print_field(i == 0 ? "\nSettings\n  " : "  ", entry, "name", 38);
        print_field(" ", entry, "value", 8);
        print_field(" (", entry, "origin", 0);
        print_field(")\n      ", entry, "help", 0);
        putchar('\n');
    }
}

/* The report is printed even where the devices cannot be listed, since it shows why. */
mqy_result run_info(const options *given)
{
    json_t *report =
        json_pack("{ss so s[] so so*}", "version", mqy_version(), "adapters", list_adapters(), "devices",
                  "problems", list_problems(), "settings", given->config ? list_settings() : NULL);
    mqy_result listed = list_devices(json_object_get(report, "devices"));
    if (given->json || !report) {
        TRY(print_json(report));
    } else {
        print_text(report);
        json_decref(report);
    }
    fflush(stdout); /* the error comes last */
    return listed;
}
