/* Paths that begin with ~. No shell expands those in quotes, service files or a program's own text. */
#ifndef MEMQUAY_BASE_HOME_PATH_H
#define MEMQUAY_BASE_HOME_PATH_H

#include "base/support.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* Copies path, with $HOME in place of a first component that is "~". */
static inline mqy_result home_path_expand(const char *path, char expanded[PATH_MAX])
{
    bool is_in_home = path[0] == '~' && (path[1] == '/' || path[1] == '\0');
    const char *home = is_in_home ? secure_getenv("HOME") : "";
    if (is_in_home && (!home || home[0] == '\0'))
        return FAIL(MQY_ERROR_NOT_FOUND, "%s: ~ stands for HOME, which is not set. Give the whole path",
                    path);
    if (snprintf(expanded, PATH_MAX, "%s%s", home, path + is_in_home) >= PATH_MAX)
        return FAIL(MQY_ERROR_IO, "%.60s...: the path is longer than %d bytes", path, PATH_MAX - 1);
    return MQY_OK;
}

#endif
