/* Short-lived files and folders in the benchmark's folder, and a file's place in the page cache. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_BENCH_SCRATCH_H
#define MEMQUAY_TOOLS_MEMQUAY_BENCH_SCRATCH_H

#include "base/support.h"

#include <limits.h>

typedef struct scratch {
    int descriptor;
    char path[PATH_MAX];
} scratch;

/* It is empty. Remove it whatever the result. */
mqy_result scratch_create(const char *folder, scratch *file);
void scratch_remove(scratch *file);

/* Drops its size bytes from the page cache. MQY_ERROR_UNSUPPORTED if any stay, as on tmpfs. */
mqy_result scratch_make_cold(const scratch *file, uint64_t size);

/* An empty folder, to be a cache folder. Removing it frees the path, and accepts NULL. */
mqy_result scratch_create_folder(const char *parent, char **path);
void scratch_remove_folder(char *path);

#endif
