/* Tells what people have in place of their weights or their index. */
#ifndef MEMQUAY_CHECKPOINT_IMPOSTOR_H
#define MEMQUAY_CHECKPOINT_IMPOSTOR_H

#include "base/support.h"

#include <sys/stat.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define CUT_SHORT " Was the download cut short?"

enum {
    START_SIZE = 128
};

typedef struct opened_file {
    int descriptor;
    uint64_t size;
    struct stat status;     /* at the open */
    char start[START_SIZE]; /* its first bytes, and then zeros, at least one */
} opened_file;

/* The caller closes it, unless it fails. A link that leads nowhere is said to be one. */
mqy_result impostor_open(const char *path, opened_file *file);
/* Returns the result of reading the file, unless the file has changed since the open. */
mqy_result impostor_close(const char *path, const opened_file *file, mqy_result result);

/* Fails if the file's start shows it to be something else than what is wanted, such as "an index". */
mqy_result impostor_check(const char *path, const opened_file *file, const char *wanted);

#endif
