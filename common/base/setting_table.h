/* A row for each setting: its names, what it takes, and its help. */
#ifndef MEMQUAY_BASE_SETTING_TABLE_H
#define MEMQUAY_BASE_SETTING_TABLE_H

#include "base/settings.h"

#include <stdbool.h>

#define SETTING_PREFIX "MQY_"

typedef enum setting_type {
    TYPE_TEXT,
    TYPE_TRUSTED_PATH, /* it leads to code, or to files that are written: a setuid program ignores it */
    TYPE_BOOLEAN,
    TYPE_SWITCH,
    TYPE_INTEGER,
    TYPE_SIZE,
    TYPE_LIMIT,      /* a size or a percentage */
    TYPE_SOFT_LIMIT, /* the same, but 0 bytes stands for none */
    TYPE_CHOICE,
    TYPE_ENGINE_INDEX,
    TYPE_ENGINE_RANGE
} setting_type;

typedef struct setting_row {
    const char *names[3]; /* its own, then its aliases in order of precedence */
    setting_type type;
    bool is_binding; /* it keeps work off devices or out of memory, so no default can stand in for it */
    const char *fallback;
    const char *choices;
    uint64_t least, most;
    const char *help;
} setting_row;

extern const setting_row setting_rows[SETTING_COUNT];
/* It depends on the machine, so it is filled in when the settings are read. */
extern char default_io_threads[24];

#endif
