/* An index file. No path that it leads to may leave its folder, and each tensor comes from the file it names.
 */
#include "support.h"

#include "base/text.h"

#include <memquay/checkpoint.h>

#include <stdlib.h>
#include <utf8proc.h>

#define FOLDER "fuzzed/"
#define PATH FOLDER "index.json"
#define BYTE_AT(begin, end) "{\"dtype\":\"U8\",\"shape\":[],\"data_offsets\":[" #begin "," #end "]}"

static const uint8_t *input;
static size_t input_size;

/* Walks the path as the kernel would, if there were no links. */
static void check_stays_inside(const char *path)
{
    CHECK(text_starts_with(path, FOLDER) && path[strlen(FOLDER)] != '/');
    int depth = 0;
    for (const char *part = path + strlen(FOLDER); *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length == 2 && text_starts_with(part, ".."))
            depth--;
        else if (length != 1 || part[0] != '.')
            depth++;
        CHECK(depth >= 0);
        part += length;
    }
    CHECK(depth > 0);
}

static int open_shard(const char *header)
{
    char bytes[256] = "";
    uint64_t length = strlen(header);
    memcpy(bytes, &length, 8);
    memcpy(bytes + 8, header, length + 1);
    return memory_file(bytes, 8 + length + 2);
}

/* A name's last character chooses the file, so that many spellings lead to one. Both shards have "b". */
static int open_file(const char *path)
{
    check_stays_inside(path);
    if (strcmp(path, PATH) == 0)
        return memory_file(input, input_size);
    if (text_ends_with(path, "1"))
        return open_shard("{\"a\":" BYTE_AT(0, 1) ",\"b\":" BYTE_AT(1, 2) "}");
    if (text_ends_with(path, "2"))
        return open_shard("{\"b\":" BYTE_AT(0, 1) ",\"c\":" BYTE_AT(1, 2) "}");
    return -1;
}

/* In one normal form, and without needless slashes. The caller frees it. */
static char *plain_spelling(const char *path)
{
    char *plain = (char *)utf8proc_NFC((const utf8proc_uint8_t *)path);
    CHECK(plain);
    char *end = plain;
    for (const char *next = plain; *next; next++) {
        if (*next != '/' || (next[1] != '/' && next[1] != '\0'))
            *end++ = *next;
    }
    *end = '\0';
    return plain;
}

static void check_same_file(const char *opened, const char *named)
{
    char *spellings[] = {plain_spelling(opened), plain_spelling(named)};
    CHECK(strcmp(spellings[0], spellings[1]) == 0);
    free(spellings[0]);
    free(spellings[1]);
}

static void check_opened(const mqy_checkpoint *checkpoint, json_t *weight_map)
{
    CHECK(json_is_object(weight_map));
    const char *name;
    json_t *file;
    json_object_foreach (weight_map, name, file) {
        size_t number;
        mqy_tensor_info tensor = {.struct_size = sizeof tensor};
        CHECK(mqy_checkpoint_find(checkpoint, name, &number) == MQY_OK);
        CHECK(mqy_checkpoint_tensor(checkpoint, number, &tensor) == MQY_OK);
        check_same_file(tensor.path + strlen(FOLDER), json_string_value(file));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = data;
    input_size = size;
    serve_files(open_file);
    size_t mark = size >= 3 && memcmp(data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    bool is_beyond_jansson;
    json_t *index = reference_json(data + mark, size - mark, &is_beyond_jansson);

    mqy_checkpoint *checkpoint;
    mqy_set_last_error("none");
    mqy_result result = mqy_checkpoint_open(NULL, PATH, &checkpoint);
    if (result == MQY_OK) {
        if (!is_beyond_jansson)
            check_opened(checkpoint, json_object_get(index, "weight_map"));
    } else {
        CHECK((result == MQY_ERROR_FORMAT || result == MQY_ERROR_NOT_FOUND) && !checkpoint);
        check_message(FOLDER);
        CHECK(!index || !text_starts_with(mqy_last_error(), PATH ": the index is not valid JSON"));
    }
    mqy_checkpoint_release(checkpoint);
    json_decref(index);
    return 0;
}
