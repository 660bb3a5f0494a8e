/* An index file: {"metadata": ..., "weight_map": {tensor: file}}. */
#include "base/text.h"
#include "checkpoint/impostor.h"
#include "checkpoint/json_file.h"
#include "checkpoint/layout.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct index_entries {
    json_t *weight_map;
    json_t *error; /* what a server sends in place of the file */
} index_entries;

static mqy_result take_entry(void *user, const char *name, json_t *value)
{
    index_entries *found = user;
    if (strcmp(name, WEIGHT_MAP_KEY) == 0)
        found->weight_map = json_incref(value);
    else if (strcmp(name, "error") == 0)
        found->error = json_incref(value);
    return MQY_OK;
}

static mqy_result read_entries(const char *path, const opened_file *file, index_entries *found)
{
    /* Editors put a mark at the start of a file. */
    size_t mark = text_starts_with(file->start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    const char *text = file->start + mark;
    text += strspn(text, " \t\r\n");
    if (text[0] != '{' || text[1] == '\0') /* in UTF-16, a zero follows */
        TRY(impostor_check(path, file, "a checkpoint index"));

    json_file index = {.descriptor = file->descriptor,
                       .path = path,
                       .offset = mark,
                       .size = file->size - mark,
                       .what = "index",
                       .entries = "entries",
                       .long_entry = WEIGHT_MAP_KEY};
    TRY(json_file_read(&index, take_entry, found));
    if (json_is_object(found->weight_map))
        return MQY_OK;
    if (json_is_string(found->error))
        return FAIL(MQY_ERROR_FORMAT, "%s: is not a checkpoint index, but a server's error: %.200s", path,
                    json_string_value(found->error));
    return FAIL(MQY_ERROR_FORMAT, "%s: is not a checkpoint index: it has no \"" WEIGHT_MAP_KEY "\" object",
                path);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static mqy_result add_listed_file(mqy_checkpoint *checkpoint, const char *index, json_t *weight_map,
                                  const char *name)
{
    char folder[PATH_MAX];
    char path[PATH_MAX];
    const char *slash = strrchr(index, '/');
    snprintf(folder, sizeof folder, "%.*s", slash ? (int)(slash - index) + 1 : 0, index);
    TRY(path_join(path, folder, name));
    mqy_result result = shard_add(checkpoint, path, weight_map, name);
    if (result == MQY_ERROR_NOT_FOUND)
        return FAIL(result, "%s: a shard is missing: %s", index, mqy_last_error());
    return result;
}

/* files has room for one name a tensor. */
static mqy_result add_listed_files(mqy_checkpoint *checkpoint, const char *index, json_t *weight_map,
                                   const char **files)
{
    size_t count = 0;
    const char *name;
    json_t *file;
    json_object_foreach (weight_map, name, file) {
        if (!json_is_string(file) || !name_is_inside_folder(json_string_value(file)))
            return FAIL(MQY_ERROR_FORMAT,
                        "%s: tensor \"%.200s\" does not name a file inside the index's folder", index, name);
        files[count++] = json_string_value(file);
    }
    qsort(files, count, sizeof *files, by_name);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(files[i], files[i - 1]) != 0)
            TRY(add_listed_file(checkpoint, index, weight_map, files[i]));
    }
    json_object_foreach (weight_map, name, file) {
        if (!json_object_get(checkpoint->numbers, name))
            return FAIL(MQY_ERROR_FORMAT, "%s: lists tensor \"%.200s\" in %s, which does not hold it", index,
                        name, json_string_value(file));
    }
    return MQY_OK;
}

static mqy_result add_weight_map(mqy_checkpoint *checkpoint, const char *index, json_t *weight_map)
{
    const char **files = calloc(json_object_size(weight_map) + 1, sizeof *files);
    if (!files)
        return FAIL_NO_MEMORY("the list of files");
    mqy_result result = add_listed_files(checkpoint, index, weight_map, files);
    free(files);
    return result;
}

mqy_result index_add(mqy_checkpoint *checkpoint, const char *path)
{
    opened_file file;
    index_entries found = {0};
    TRY(impostor_open(path, &file));
    mqy_result result = read_entries(path, &file, &found);
    close(file.descriptor);
    if (result == MQY_OK)
        result = add_weight_map(checkpoint, path, found.weight_map);
    json_decref(found.weight_map);
    json_decref(found.error);
    return result;
}
