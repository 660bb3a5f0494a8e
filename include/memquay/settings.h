/* The settings in force. They are read from the environment once, at first use. */
#ifndef MEMQUAY_SETTINGS_H
#define MEMQUAY_SETTINGS_H

#include <memquay/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Its strings last as long as the library. */
typedef struct mqy_setting_info {
    size_t struct_size;
    const char *name;
    const char *value;
    const char *origin; /* the variable that gave the value, or "default" */
    const char *help;
    const char *problem; /* why the value fails the calls that need it; else NULL */
} mqy_setting_info;

/* Describes the index-th setting. MQY_ERROR_NOT_FOUND follows the last. */
MQY_API mqy_result mqy_setting_describe(size_t index, mqy_setting_info *info);

#ifdef __cplusplus
}
#endif

#endif
