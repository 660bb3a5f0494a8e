/* One safetensors file: a little-endian u64 N, N bytes of JSON, then data that the tensors tile exactly. */
#include "base/regular_file.h"
#include "checkpoint/model.h"

#include <stdlib.h>
#include <strings.h>

#define CUT_SHORT " Was the download cut short?"

enum {
    LENGTH_SIZE = 8
};

/* What people have in place of their weights, by how it starts. */
static const char *recognise(const char *start)
{
    static const struct {
        const char *magic, *description;
    } impostors[] = {
        {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull` to get the weights"},
        {"<!doctype", "a web page; the download failed"},
        {"<html", "a web page; the download failed"},
        {"GGUF", "a GGUF file"},
        {"PK\3\4", "a zip archive, such as a PyTorch .bin or .pt file"},
        {"\x80\x02", "a Python pickle"},
        {"\x80\x04", "a Python pickle"},
    };
    start += strspn(start, " \t\r\n");
    for (size_t i = 0; i < COUNT_OF(impostors); i++) {
        if (strncasecmp(start, impostors[i].magic, strlen(impostors[i].magic)) == 0)
            return impostors[i].description;
    }
    return NULL;
}

static mqy_result read_header_size(int descriptor, const char *path, uint64_t file_size, uint64_t *size)
{
    if (file_size < LENGTH_SIZE)
        return FAIL(MQY_ERROR_FORMAT, "%s: has %" PRIu64 " bytes, too few for a safetensors file." CUT_SHORT,
                    path, file_size);
    char start[64] = "";
    TRY(regular_file_read(descriptor, path, 0, min_u64(file_size, sizeof start - 1), start));
    memcpy(size, start, LENGTH_SIZE);
    if (*size <= min_u64(LARGEST_JSON, file_size - LENGTH_SIZE))
        return MQY_OK;
    const char *impostor = start[LENGTH_SIZE] == '{' ? NULL : recognise(start);
    if (impostor)
        return FAIL(MQY_ERROR_FORMAT, "%s: is not a safetensors file, but %s", path, impostor);
    if (*size > LARGEST_JSON)
        return FAIL(MQY_ERROR_FORMAT,
                    "%s: is not a safetensors file: its header would have %" PRIu64
                    " bytes, and the limit is %" PRIu64,
                    path, *size, LARGEST_JSON);
    return FAIL(MQY_ERROR_FORMAT,
                "%s: the header ends at byte %" PRIu64 ", but the file has %" PRIu64 "." CUT_SHORT, path,
                LENGTH_SIZE + *size, file_size);
}

static mqy_result add_metadata(mqy_checkpoint *checkpoint, const char *path, json_t *metadata)
{
    if (!metadata || json_is_null(metadata))
        return MQY_OK;
    if (!json_is_object(metadata))
        return FAIL(MQY_ERROR_FORMAT, "%s: " METADATA_KEY " is not a JSON object", path);
    const char *key;
    json_t *value;
    json_object_foreach (metadata, key, value) {
        if (!json_is_string(value))
            return FAIL(MQY_ERROR_FORMAT, "%s: the value of \"%.200s\" in " METADATA_KEY " is not a string",
                        path, key);
        if (!json_object_get(checkpoint->metadata, key) &&
            json_object_set(checkpoint->metadata, key, value) != 0)
            return FAIL_NO_MEMORY("metadata");
    }
    return MQY_OK;
}

/* Appends them to the checkpoint's tensors, which so owns them whatever happens next. */
static mqy_result parse_tensors(mqy_checkpoint *checkpoint, const char *path, json_t *header,
                                uint64_t data_start)
{
    size_t room = checkpoint->tensor_count + json_object_size(header) + 1;
    tensor *tensors = realloc(checkpoint->tensors, room * sizeof *tensors);
    if (!tensors)
        return FAIL_NO_MEMORY("the list of tensors");
    checkpoint->tensors = tensors;
    const char *name;
    json_t *entry;
    json_object_foreach (header, name, entry) {
        if (strcmp(name, METADATA_KEY) == 0)
            continue;
        tensor *added = &tensors[checkpoint->tensor_count++];
        *added = (tensor){.shard = checkpoint->shard_count - 1};
        mqy_result result = tensor_parse(name, entry, added);
        if (result != MQY_OK)
            return FAIL(result, "%s: tensor \"%.200s\" %s", path, name, mqy_last_error());
        added->offset += data_start;
    }
    return MQY_OK;
}

static int by_position(const void *a, const void *b)
{
    const tensor *first = a;
    const tensor *second = b;
    if (first->offset != second->offset)
        return compare_u64(first->offset, second->offset);
    return first->size != second->size ? compare_u64(first->size, second->size)
                                       : strcmp(first->name, second->name);
}

static mqy_result check_tiling(const char *path, const tensor *tensors, size_t count, uint64_t data_start,
                               uint64_t file_size)
{
    uint64_t end = data_start;
    for (size_t i = 0; i < count; i++) {
        const tensor *next = &tensors[i];
        if (next->offset != end)
            return FAIL(MQY_ERROR_FORMAT,
                        "%s: tensor \"%.200s\" starts at byte %" PRIu64
                        ", but the data before it ends at %" PRIu64 ": %s",
                        path, next->name, next->offset, end,
                        next->offset < end ? "they overlap" : "there is a hole");
        end += next->size;
        if (end > file_size)
            return FAIL(MQY_ERROR_FORMAT,
                        "%s: tensor \"%.200s\" ends at byte %" PRIu64 ", but the file has %" PRIu64
                        "." CUT_SHORT,
                        path, next->name, end, file_size);
    }
    if (end < file_size)
        return FAIL(MQY_ERROR_FORMAT, "%s: has %" PRIu64 " trailing bytes after its tensors", path,
                    file_size - end);
    return MQY_OK;
}

static void drop_tensors_of_other_files(mqy_checkpoint *checkpoint, size_t first, const json_t *weight_map,
                                        const char *listed_name)
{
    size_t kept = first;
    for (size_t i = first; i < checkpoint->tensor_count; i++) {
        tensor next = checkpoint->tensors[i];
        const char *home = json_string_value(json_object_get(weight_map, next.name));
        if (home && strcmp(home, listed_name) != 0) {
            free(next.name);
            free(next.shape);
        } else {
            checkpoint->tensors[kept++] = next;
        }
    }
    checkpoint->tensor_count = kept;
}

static mqy_result number_tensors(mqy_checkpoint *checkpoint, const char *path, size_t first)
{
    for (size_t i = first; i < checkpoint->tensor_count; i++) {
        const tensor *next = &checkpoint->tensors[i];
        const json_t *twin = json_object_get(checkpoint->numbers, next->name);
        if (twin)
            return FAIL(MQY_ERROR_FORMAT, "%s: tensor \"%.200s\" is also in %s; name the one file to load",
                        path, next->name,
                        checkpoint->shards[checkpoint->tensors[json_integer_value(twin)].shard].path);
        if (json_object_set_new(checkpoint->numbers, next->name, json_integer((json_int_t)i)) != 0)
            return FAIL_NO_MEMORY("the names of tensors");
        checkpoint->size += next->size;
    }
    return MQY_OK;
}

static mqy_result read_header(mqy_checkpoint *checkpoint, int descriptor, const char *path,
                              uint64_t file_size)
{
    uint64_t header_size;
    json_t *header;
    TRY(read_header_size(descriptor, path, file_size, &header_size));
    TRY(json_read_object(descriptor, path, LENGTH_SIZE, header_size, "header", &header));
    size_t first = checkpoint->tensor_count;
    mqy_result result = add_metadata(checkpoint, path, json_object_get(header, METADATA_KEY));
    if (result == MQY_OK)
        result = parse_tensors(checkpoint, path, header, LENGTH_SIZE + header_size);
    json_decref(header);
    TRY(result);
    size_t count = checkpoint->tensor_count - first;
    qsort(checkpoint->tensors + first, count, sizeof(tensor), by_position);
    return check_tiling(path, checkpoint->tensors + first, count, LENGTH_SIZE + header_size, file_size);
}

/* The header and the data go through two descriptors, and must come from one file. */
static mqy_result open_for_loading(mqy_context *context, shard *added, int descriptor)
{
    struct stat ours;
    struct stat now;
    TRY(mqy_file_open(context, added->path, MQY_FILE_READ, &added->file));
    if (fstat(descriptor, &ours) != 0 || stat(added->path, &now) != 0)
        return fail_errno(added->path, "open");
    if (ours.st_ino != now.st_ino || ours.st_dev != now.st_dev)
        return FAIL(MQY_ERROR_IO, "%s: was replaced while it was being opened", added->path);
    return MQY_OK;
}

mqy_result shard_add(mqy_checkpoint *checkpoint, const char *path, const json_t *weight_map,
                     const char *listed_name)
{
    shard *shards = realloc(checkpoint->shards, (checkpoint->shard_count + 1) * sizeof *shards);
    if (!shards)
        return FAIL_NO_MEMORY("the list of files");
    checkpoint->shards = shards;
    shard *added = &shards[checkpoint->shard_count++];
    *added = (shard){.path = strdup(path)};
    if (!added->path)
        return FAIL_NO_MEMORY("a path");

    int descriptor;
    uint64_t file_size;
    size_t first = checkpoint->tensor_count;
    TRY(regular_file_open(path, O_RDONLY, &descriptor, &file_size));
    mqy_result result = read_header(checkpoint, descriptor, path, file_size);
    if (result == MQY_OK && checkpoint->context)
        result = open_for_loading(checkpoint->context, added, descriptor);
    close(descriptor);
    TRY(result);
    if (weight_map)
        drop_tensors_of_other_files(checkpoint, first, weight_map, listed_name);
    return number_tensors(checkpoint, path, first);
}
