/* The metadata of all of a checkpoint's files, as one list that lacks no value. */
#include "base/text.h"
#include "checkpoint/model.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static bool has_other_value(const mqy_checkpoint *checkpoint, const char *key, const json_t *value)
{
    const json_t *present = json_object_get(checkpoint->metadata, key);
    return present && !json_equal(present, value);
}

static mqy_result set(mqy_checkpoint *checkpoint, const char *key, json_t *value)
{
    return json_object_set_nocheck(checkpoint->metadata, key, value) == 0 ? MQY_OK
                                                                          : FAIL_NO_MEMORY("metadata");
}

mqy_result metadata_add(mqy_checkpoint *checkpoint, const char *path, const char *key, json_t *value)
{
    if (!has_other_value(checkpoint, key, value))
        return set(checkpoint, key, value);

    char file[NAME_MAX + 1];
    text_escape(basename(path), file, sizeof file); /* a file's name need not be UTF-8 */
    char *longer = malloc(strlen(key) + sizeof file + sizeof "@#18446744073709551615");
    if (!longer)
        return FAIL_NO_MEMORY("metadata");
    char *end = stpcpy(stpcpy(stpcpy(longer, key), "@"), file);
    for (size_t number = 2; has_other_value(checkpoint, longer, value); number++)
        sprintf(end, "#%zu", number);
    mqy_result result = set(checkpoint, longer, value);
    free(longer);
    return result;
}

mqy_result metadata_list_keys(mqy_checkpoint *checkpoint)
{
    checkpoint->metadata_keys = calloc(json_object_size(checkpoint->metadata) + 1, sizeof(const char *));
    if (!checkpoint->metadata_keys)
        return FAIL_NO_MEMORY("metadata");
    size_t count = 0;
    const char *key;
    json_t *value;
    json_object_foreach (checkpoint->metadata, key, value)
        checkpoint->metadata_keys[count++] = key;
    return MQY_OK;
}
