/* Which files make up a checkpoint: index files and model folders. */
#include "base/regular_file.h"
#include "base/text.h"
#include "checkpoint/model.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>

#define WEIGHTS_SUFFIX ".safetensors"
#define INDEX_SUFFIX WEIGHTS_SUFFIX ".index.json"

/* The folder is the first folder_length bytes of its text, and may be empty. */
static mqy_result join(char path[PATH_MAX], const char *folder, size_t folder_length, const char *name)
{
    const char *slash = folder_length == 0 || folder[folder_length - 1] == '/' ? "" : "/";
    if (snprintf(path, PATH_MAX, "%.*s%s%s", (int)folder_length, folder, slash, name) >= PATH_MAX)
        return FAIL(MQY_ERROR_FORMAT, "%s: the path of \"%.200s\" is too long", folder, name);
    return MQY_OK;
}

/* By its spelling alone: in a Hugging Face cache, the files are links that do lead outside. */
static bool stays_in_folder(const char *name)
{
    return name[0] != '\0' && name[0] != '/' && strcmp(name, "..") != 0 && strncmp(name, "../", 3) != 0 &&
           !strstr(name, "/../") && !text_ends_with(name, "/..");
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* files has room for one name a tensor. */
static mqy_result add_listed_files(mqy_checkpoint *checkpoint, const char *index, json_t *weight_map,
                                   const char **files)
{
    size_t count = 0;
    const char *name;
    json_t *file;
    json_object_foreach (weight_map, name, file) {
        if (!json_is_string(file) || !stays_in_folder(json_string_value(file)))
            return FAIL(MQY_ERROR_FORMAT,
                        "%s: tensor \"%.200s\" does not name a file inside the index's folder", index, name);
        files[count++] = json_string_value(file);
    }
    qsort(files, count, sizeof *files, by_name);
    const char *slash = strrchr(index, '/');
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && strcmp(files[i], files[i - 1]) == 0)
            continue;
        char path[PATH_MAX];
        TRY(join(path, index, slash ? (size_t)(slash - index) + 1 : 0, files[i]));
        TRY(shard_add(checkpoint, path, weight_map, files[i]));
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
    if (!json_is_object(weight_map))
        return FAIL(MQY_ERROR_FORMAT, "%s: is not a checkpoint index: it has no \"weight_map\" object",
                    index);
    const char **files = calloc(json_object_size(weight_map) + 1, sizeof *files);
    if (!files)
        return FAIL_NO_MEMORY("the list of files");
    mqy_result result = add_listed_files(checkpoint, index, weight_map, files);
    free(files);
    return result;
}

static mqy_result add_file(mqy_checkpoint *checkpoint, const char *path)
{
    if (!text_ends_with(path, ".json"))
        return shard_add(checkpoint, path, NULL, NULL);
    int descriptor = -1;
    uint64_t size = 0;
    json_t *index = NULL;
    TRY(regular_file_open(path, O_RDONLY, &descriptor, &size));
    mqy_result result = json_read_object(descriptor, path, 0, size, "index", &index);
    close(descriptor);
    TRY(result);
    result = add_weight_map(checkpoint, path, json_object_get(index, "weight_map"));
    json_decref(index);
    return result;
}

typedef struct listing {
    const char *folder;
    struct dirent **entries;
    size_t count;
} listing;

/* Hidden files are left out: macOS puts a "._" twin beside each file that it copies. */
static int is_candidate(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return name[0] != '.' && (text_ends_with(name, WEIGHTS_SUFFIX) || text_ends_with(name, INDEX_SUFFIX));
}

static bool lists(const listing *files, const char *name)
{
    for (size_t i = 0; i < files->count; i++) {
        if (strcmp(files->entries[i]->d_name, name) == 0)
            return true;
    }
    return false;
}

static mqy_result add_from_folder(mqy_checkpoint *checkpoint, const listing *files, const char *name)
{
    char path[PATH_MAX];
    TRY(join(path, files->folder, strlen(files->folder), name));
    return add_file(checkpoint, path);
}

/* Without an index, only a name like "model-00002-of-00003" tells that a shard is missing. Each shard
 * vouches for the next, and the last for the first. */
static mqy_result check_next_shard(const listing *files, const char *name)
{
    const char *of = NULL; /* the last, as the model's own name may have one */
    for (const char *found = name; (found = strstr(found, "-of-")); found++)
        of = found;
    const char *digits = of;
    while (of && digits > name && strchr("0123456789", digits[-1]))
        digits--;
    unsigned long total = digits != of ? strtoul(of + strlen("-of-"), NULL, 10) : 0;
    unsigned long number = total > 0 ? strtoul(digits, NULL, 10) : 0;
    if (total == 0 || number > total)
        return MQY_OK;
    char next[2 * NAME_MAX];
    char zeroth[2 * NAME_MAX];
    int prefix = (int)(digits - name);
    snprintf(next, sizeof next, "%.*s%0*lu%s", prefix, name, (int)(of - digits), number % total + 1, of);
    snprintf(zeroth, sizeof zeroth, "%.*s%0*d%s", prefix, name, (int)(of - digits), 0, of);
    bool counts_from_zero = number + 1 == total && lists(files, zeroth);
    if (!lists(files, next) && !counts_from_zero)
        return FAIL(MQY_ERROR_NOT_FOUND, "%s: the shard %s is missing", files->folder, next);
    return MQY_OK;
}

static mqy_result add_listing(mqy_checkpoint *checkpoint, const listing *files)
{
    static const char *const usual[] = {"model" WEIGHTS_SUFFIX, "model" INDEX_SUFFIX};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (lists(files, usual[i]))
            return add_from_folder(checkpoint, files, usual[i]);
    }
    const char *index = NULL;
    for (size_t i = 0; i < files->count; i++) {
        const char *name = files->entries[i]->d_name;
        if (!text_ends_with(name, INDEX_SUFFIX))
            continue;
        if (index)
            return FAIL(MQY_ERROR_FORMAT, "%s: has both %s and %s; name the one to load", files->folder,
                        index, name);
        index = name;
    }
    if (index)
        return add_from_folder(checkpoint, files, index);
    if (files->count == 0)
        return FAIL(MQY_ERROR_NOT_FOUND,
                    "%s: the folder has no *" WEIGHTS_SUFFIX " or *" INDEX_SUFFIX " file", files->folder);
    for (size_t i = 0; i < files->count; i++) {
        TRY(check_next_shard(files, files->entries[i]->d_name));
        TRY(add_from_folder(checkpoint, files, files->entries[i]->d_name));
    }
    return MQY_OK;
}

mqy_result layout_add(mqy_checkpoint *checkpoint, const char *path)
{
    listing files = {.folder = path};
    int count = scandir(path, &files.entries, is_candidate, versionsort);
    if (count < 0)
        return errno == ENOTDIR ? add_file(checkpoint, path) : fail_errno(path, "open");
    files.count = (size_t)count;
    mqy_result result = add_listing(checkpoint, &files);
    for (size_t i = 0; i < files.count; i++)
        free(files.entries[i]);
    free(files.entries);
    return result;
}
