#include "api/layers.h"

#include "base/log.h"
#include "base/setting_values.h"
#include "base/settings.h"
#include "base/trace.h"

#include <stdio.h>

#define SEPARATORS ",:; \t"
#define TABLE_PREFIX mqy_

enum {
    LAYER_VALIDATION,
    LAYER_TRACE,
    LAYER_COUNT
};

static const mqy_api core = {LAYERED_MEMBERS};

_Atomic(const mqy_api *) outermost_table = &core;

static bool read_choice(bool chosen[LAYER_COUNT])
{
    const char *list = setting_text(SETTING_LAYERS);
    while (*(list += strspn(list, SEPARATORS))) {
        char name[32];
        size_t length = strcspn(list, SEPARATORS);
        snprintf(name, sizeof name, "%.*s", (int)length, list);
        uint64_t layer;
        if (!parse_choice(name, "validation, trace", &layer))
            return false;
        chosen[layer] = true;
        list += length;
    }
    return true;
}

void layers_start(void)
{
    bool chosen[LAYER_COUNT] = {false};
    if (!read_choice(chosen)) {
        setting_reject(SETTING_LAYERS, "validation, trace, or both, joined by a comma");
        return;
    }
    const mqy_api *table = chosen[LAYER_VALIDATION] ? validation_wrap(&core) : &core;
    if (chosen[LAYER_TRACE] && trace_open(setting_text(SETTING_TRACE_FILE)) != MQY_OK)
        log_always("warning", "there will be no trace; set MQY_TRACE_FILE: %s", mqy_last_error());
    outermost_table = trace_is_on ? tracing_wrap(table) : table;
}
