/* One safetensors file: a little-endian u64 N, N bytes of JSON, then data that the tensors tile exactly. */
#include "checkpoint/impostor.h"
#include "checkpoint/json_file.h"
#include "checkpoint/model.h"
#include "checkpoint/spelling.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    LENGTH_SIZE = 8
};

typedef struct header_reader {
    mqy_checkpoint *checkpoint;
    const char *path;
    uint64_t data_start;
} header_reader;

/* The list, with room for one more; or NULL, and then the list is as it was. */
static void *with_room(void *list, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return list;
    size_t larger = 2 * count + 1;
    void *moved = reallocarray(list, larger, item_size);
    if (moved)
        *capacity = larger;
    return moved;
}

static mqy_result read_header_size(const char *path, const opened_file *file, uint64_t *size)
{
    if (file->size < LENGTH_SIZE)
        return FAIL(MQY_ERROR_FORMAT, "%s: has %" PRIu64 " bytes, too few for a safetensors file." CUT_SHORT,
                    path, file->size);
    memcpy(size, file->start, LENGTH_SIZE);
    /* The length of a sound header may spell another format's signature. */
    if (*size > LARGEST_JSON || strspn(file->start + LENGTH_SIZE, "{ \t\r\n") == 0)
        TRY(impostor_check(path, file, "a safetensors file"));
    if (*size > LARGEST_JSON)
        return FAIL(MQY_ERROR_FORMAT,
                    "%s: is not a safetensors file: its header would have %" PRIu64
                    " bytes, and the limit is %" PRIu64,
                    path, *size, LARGEST_JSON);
    if (*size > file->size - LENGTH_SIZE)
        return FAIL(MQY_ERROR_FORMAT,
                    "%s: the header ends at byte %" PRIu64 ", but the file has %" PRIu64 "." CUT_SHORT, path,
                    LENGTH_SIZE + *size, file->size);
    return MQY_OK;
}

static mqy_result add_metadata(mqy_checkpoint *checkpoint, const char *path, json_t *metadata)
{
    if (json_is_null(metadata))
        return MQY_OK;
    if (!json_is_object(metadata))
        return FAIL(MQY_ERROR_FORMAT, "%s: " METADATA_KEY " is not a JSON object", path);
    const char *key;
    json_t *value;
    json_object_foreach (metadata, key, value) {
        if (!json_is_string(value))
            return FAIL(MQY_ERROR_FORMAT, "%s: the value of \"%.200s\" in " METADATA_KEY " is not a string",
                        path, key);
        TRY(metadata_add(checkpoint, path, key, value));
    }
    return MQY_OK;
}

/* Appends it to the checkpoint's tensors, which so owns it whatever happens next. */
static mqy_result add_tensor(const header_reader *reader, const char *name, const json_t *entry)
{
    mqy_checkpoint *checkpoint = reader->checkpoint;
    if (++checkpoint->tensors_read > MOST_TENSORS)
        return FAIL(MQY_ERROR_FORMAT, "%s: with this file, the checkpoint passes the limit of %d tensors",
                    reader->path, MOST_TENSORS);
    tensor *tensors = with_room(checkpoint->tensors, checkpoint->tensor_count, &checkpoint->tensor_capacity,
                                sizeof *tensors);
    if (!tensors)
        return FAIL_NO_MEMORY("the list of tensors");
    checkpoint->tensors = tensors;
    tensor *added = &tensors[checkpoint->tensor_count++];
    *added = (tensor){.shard = checkpoint->shard_count - 1};
    mqy_result result = tensor_parse(name, entry, added);
    if (result != MQY_OK)
        return FAIL(result, "%s: tensor \"%.200s\" %s", reader->path, name, mqy_last_error());
    added->offset += reader->data_start;
    return MQY_OK;
}

static mqy_result add_entry(void *user, const char *name, json_t *value)
{
    const header_reader *reader = user;
    if (strcmp(name, METADATA_KEY) == 0)
        return add_metadata(reader->checkpoint, reader->path, value);
    return add_tensor(reader, name, value);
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

const json_t *tensor_number(const mqy_checkpoint *checkpoint, const char *name)
{
    spelling_room room;
    const json_t *number = json_object_get(checkpoint->numbers, name);
    if (number)
        return number;
    const char *normal = spelling_normal(name, &room);
    number = json_object_get(checkpoint->numbers, normal);
    return number ? number : json_object_get(checkpoint->normal_numbers, normal);
}

static mqy_result enter_name(mqy_checkpoint *checkpoint, const char *name, json_int_t number)
{
    spelling_room room;
    const char *normal = spelling_normal(name, &room);
    if (json_object_set_new_nocheck(checkpoint->numbers, name, json_integer(number)) != 0 ||
        (strcmp(normal, name) != 0 &&
         json_object_set_new_nocheck(checkpoint->normal_numbers, normal, json_integer(number)) != 0))
        return FAIL_NO_MEMORY("the names of tensors");
    return MQY_OK;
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
        TRY(enter_name(checkpoint, next->name, (json_int_t)i));
        checkpoint->highest_rank = max_u64(checkpoint->highest_rank, next->rank);
        checkpoint->size += next->size;
    }
    return MQY_OK;
}

static mqy_result read_header(mqy_checkpoint *checkpoint, const char *path, const opened_file *file)
{
    json_file header = {.descriptor = file->descriptor,
                        .path = path,
                        .offset = LENGTH_SIZE,
                        .what = "header",
                        .entries = "tensors",
                        .long_entry = METADATA_KEY};
    TRY(read_header_size(path, file, &header.size));
    size_t first = checkpoint->tensor_count;
    header_reader reader = {checkpoint, path, LENGTH_SIZE + header.size};
    TRY(json_file_read(&header, add_entry, &reader));
    size_t count = checkpoint->tensor_count - first;
    tensor *added = count > 0 ? checkpoint->tensors + first : NULL;
    if (added)
        qsort(added, count, sizeof *added, by_position);
    return check_tiling(path, added, count, reader.data_start, file->size);
}

/* The header and the data go through two descriptors, and must come from one state of one file. So this comes
 * before the header is read: from here on, the handle notices a change. */
static mqy_result open_for_loading(mqy_context *context, shard *added, const opened_file *file)
{
    struct stat now;
    TRY(mqy_file_open(context, added->path, MQY_FILE_READ | MQY_FILE_UNCHANGING, &added->file));
    if (stat(added->path, &now) != 0)
        return fail_errno(added->path, "open");
    if (file->status.st_ino != now.st_ino || file->status.st_dev != now.st_dev)
        return FAIL(MQY_ERROR_IO, "%s: was replaced while it was being opened. Open it again", added->path);
    return MQY_OK;
}

mqy_result shard_add(mqy_checkpoint *checkpoint, const char *path, const json_t *weight_map,
                     const char *listed_name)
{
    shard *shards =
        with_room(checkpoint->shards, checkpoint->shard_count, &checkpoint->shard_capacity, sizeof *shards);
    if (!shards)
        return FAIL_NO_MEMORY("the list of files");
    checkpoint->shards = shards;
    shard *added = &shards[checkpoint->shard_count++];
    *added = (shard){.path = strdup(path)};
    if (!added->path)
        return FAIL_NO_MEMORY("a path");

    opened_file file;
    size_t first = checkpoint->tensor_count;
    TRY(impostor_open(path, &file));
    mqy_result result = checkpoint->context ? open_for_loading(checkpoint->context, added, &file) : MQY_OK;
    if (result == MQY_OK)
        result = read_header(checkpoint, path, &file);
    TRY(impostor_close(path, &file, result));
    if (weight_map)
        drop_tensors_of_other_files(checkpoint, first, weight_map, listed_name);
    return number_tensors(checkpoint, path, first);
}
