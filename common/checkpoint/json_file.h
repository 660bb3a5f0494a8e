/* Reads the JSON object of a header or an index, an entry at a time: a tree of all of it would take up to 70
 * times its size. */
#ifndef MEMQUAY_CHECKPOINT_JSON_FILE_H
#define MEMQUAY_CHECKPOINT_JSON_FILE_H

#include "base/support.h"

#include <jansson.h>

typedef struct json_file {
    int descriptor;
    const char *path;
    uint64_t offset, size;
    const char *what;       /* "header" or "index" */
    const char *entries;    /* what messages call its entries */
    const char *long_entry; /* the name of the one entry that may have as many members as there are tensors */
    const char
        *text_entry; /* that of an entry whose members all become strings, as they are spelled; or NULL */
} json_file;

/* The name and the value last for the call, unless it takes a reference. Their text has NUL_IN_TEXT for a
 * NUL. A number that is no json_int_t is a real, without its value. */
typedef mqy_result json_entry_function(void *user, const char *name, json_t *value);

/* Stops at the first failure. No name comes twice. */
mqy_result json_file_read(const json_file *file, json_entry_function *take, void *user);

#endif
