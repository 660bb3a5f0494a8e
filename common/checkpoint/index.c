#include "checkpoint/index.h"

#include "base/text.h"
#include "checkpoint/impostor.h"
#include "checkpoint/json_file.h"
#include "checkpoint/listing.h"
#include "checkpoint/spelling.h"

#include <stdlib.h>
#include <unistd.h>

#define INDEX_METADATA_KEY "metadata"

static mqy_result take_entry(void *user, const char *name, json_t *value)
{
    index_file *index = user;
    if (strcmp(name, WEIGHT_MAP_KEY) == 0)
        index->weight_map = json_incref(value);
    else if (strcmp(name, INDEX_METADATA_KEY) == 0)
        index->metadata = json_incref(value);
    else if (strcmp(name, "error") == 0)
        index->error = json_incref(value);
    return MQY_OK;
}

static mqy_result read_entries(index_file *index, const opened_file *file)
{
    const char *path = index->path;
    /* Editors put a mark at the start of a file. */
    size_t mark = text_starts_with(file->start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    const char *text = file->start + mark;
    text += strspn(text, " \t\r\n");
    if (text[0] != '{' || text[1] == '\0') /* in UTF-16, a zero follows */
        TRY(impostor_check(path, file, "a checkpoint index"));

    json_file json = {.descriptor = file->descriptor,
                      .path = path,
                      .offset = mark,
                      .size = file->size - mark,
                      .what = "index",
                      .entries = "entries",
                      .long_entry = WEIGHT_MAP_KEY,
                      .text_entry = INDEX_METADATA_KEY};
    TRY(json_file_read(&json, take_entry, index));
    if (json_is_object(index->weight_map))
        return MQY_OK;
    if (json_is_string(index->error))
        return FAIL(MQY_ERROR_FORMAT, "%s: is not a checkpoint index, but a server's error: %.200s", path,
                    json_string_value(index->error));
    return FAIL(MQY_ERROR_FORMAT, "%s: is not a checkpoint index: it has no \"" WEIGHT_MAP_KEY "\" object",
                path);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static mqy_result list_files(index_file *index)
{
    const char **files = calloc(json_object_size(index->weight_map) + 1, sizeof *files);
    if (!files)
        return FAIL_NO_MEMORY("the list of files");
    index->files = files;
    size_t count = 0;
    const char *name;
    json_t *file;
    json_object_foreach (index->weight_map, name, file) {
        if (!json_is_string(file) || !name_is_inside_folder(json_string_value(file)))
            return FAIL(MQY_ERROR_FORMAT,
                        "%s: tensor \"%.200s\" does not name a file inside the index's folder", index->path,
                        name);
        files[count++] = json_string_value(file);
    }
    qsort(files, count, sizeof *files, by_name);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(files[i], files[i - 1]) != 0)
            files[index->file_count++] = files[i];
    }
    return MQY_OK;
}

mqy_result index_read(const char *path, index_file *index)
{
    *index = (index_file){.path = strdup(path)};
    if (!index->path)
        return FAIL_NO_MEMORY("a path");
    opened_file file;
    TRY(impostor_open(path, &file));
    TRY(impostor_close(path, &file, read_entries(index, &file)));
    return list_files(index);
}

void index_free(index_file *index)
{
    free(index->path);
    free(index->files);
    json_decref(index->weight_map);
    json_decref(index->metadata);
    json_decref(index->error);
}

mqy_result index_locate(const index_file *index, const char *name, char path[PATH_MAX])
{
    char folder[PATH_MAX];
    path_folder(folder, index->path);
    TRY(path_join(path, folder, name));
    return spelling_find_path(path);
}

static mqy_result add_listed_file(mqy_checkpoint *checkpoint, const index_file *index, const char *name)
{
    char path[PATH_MAX];
    TRY(index_locate(index, name, path));
    mqy_result result = shard_add(checkpoint, path, index->weight_map, name);
    if (result == MQY_ERROR_NOT_FOUND)
        return FAIL(result, "%s: a shard is missing: %s", index->path, mqy_last_error());
    return result;
}

/* Writers of shards put the user's metadata here, beside totals that a conversion or a slice would falsify.
 */
static mqy_result add_metadata(mqy_checkpoint *checkpoint, const index_file *index)
{
    const char *key;
    json_t *value;
    json_object_foreach (index->metadata, key, value) {
        if (strcmp(key, "total_size") != 0 && strcmp(key, "total_parameters") != 0)
            TRY(metadata_add(checkpoint, index->path, key, value));
    }
    return MQY_OK;
}

mqy_result index_add(mqy_checkpoint *checkpoint, const index_file *index)
{
    for (size_t i = 0; i < index->file_count; i++)
        TRY(add_listed_file(checkpoint, index, index->files[i]));
    const char *name;
    json_t *file;
    json_object_foreach (index->weight_map, name, file) {
        if (!tensor_number(checkpoint, name))
            return FAIL(MQY_ERROR_FORMAT, "%s: lists tensor \"%.200s\" in %s, which does not hold it",
                        index->path, name, json_string_value(file));
    }
    return add_metadata(checkpoint, index);
}
