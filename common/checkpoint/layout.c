/* Chooses the files of a folder, or says why it has none. */
#include "checkpoint/layout.h"

#include "base/text.h"

#include <stdlib.h>

#define NO_WEIGHTS "%s: the folder has no *" WEIGHTS_SUFFIX " or *" INDEX_SUFFIX " file"

static mqy_result add_file(mqy_checkpoint *checkpoint, const char *path)
{
    return text_ends_with(path, ".json") ? index_add(checkpoint, path)
                                         : shard_add(checkpoint, path, NULL, NULL);
}

static mqy_result add_from_folder(mqy_checkpoint *checkpoint, const listing *files, const char *name)
{
    char path[PATH_MAX];
    TRY(path_join(path, files->folder, name));
    return add_file(checkpoint, path);
}

static bool has_weights(const listing *files)
{
    return listing_find(files, "*" WEIGHTS_SUFFIX) || listing_find(files, "*" INDEX_SUFFIX);
}

static bool subfolder_has_weights(const listing *files, const char *name)
{
    char path[PATH_MAX];
    listing inner;
    if (path_join(path, files->folder, name) != MQY_OK || listing_read(path, &inner) != MQY_OK)
        return false;
    bool found = has_weights(&inner);
    listing_free(&inner);
    return found;
}

static mqy_result explain_lack_of_weights(const listing *files)
{
    static const char unfinished[] = "is a download that has not finished";
    static const char pytorch[] = "is in PyTorch's format; convert it to safetensors";
    static const struct {
        const char *pattern, *description;
    } hints[] = {
        {"*" WEIGHTS_SUFFIX "*.part", unfinished},
        {"*" WEIGHTS_SUFFIX "*.crdownload", unfinished},
        {"*" WEIGHTS_SUFFIX "*.incomplete", unfinished},
        {"*model*.bin", pytorch},
        {"*.pt", pytorch},
        {"*.pth", pytorch},
        {"*.ckpt", pytorch},
        {"*.gguf", "is a GGUF file; get the model's safetensors files"},
        {"*.onnx", "is an ONNX file; get the model's safetensors files"},
        {"*.h5", "is an HDF5 file; convert it to safetensors"},
        {"models--*", "is a cached model; name the folder of the one to load"},
    };
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        const char *name = listing_find(files, hints[i].pattern);
        if (name)
            return FAIL(MQY_ERROR_NOT_FOUND, NO_WEIGHTS ". %s %s", files->folder, name, hints[i].description);
    }
    for (size_t i = 0; i < files->count; i++) {
        const char *name = files->entries[i]->d_name;
        if (subfolder_has_weights(files, name))
            return FAIL(MQY_ERROR_NOT_FOUND, NO_WEIGHTS ", but its folder %s has; name the one to load",
                        files->folder, name);
    }
    return FAIL(MQY_ERROR_NOT_FOUND, NO_WEIGHTS, files->folder);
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
    bool counts_from_zero = number + 1 == total && listing_has(files, zeroth);
    if (!listing_has(files, next) && !counts_from_zero)
        return FAIL(MQY_ERROR_NOT_FOUND, "%s: the shard %s is missing", files->folder, next);
    return MQY_OK;
}

static mqy_result add_model_folder(mqy_checkpoint *checkpoint, const listing *files)
{
    if (!has_weights(files))
        return explain_lack_of_weights(files);
    static const char *const usual[] = {"model" WEIGHTS_SUFFIX, "model" INDEX_SUFFIX};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (listing_has(files, usual[i]))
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
    for (size_t i = 0; i < files->count; i++) {
        const char *name = files->entries[i]->d_name;
        if (!text_ends_with(name, WEIGHTS_SUFFIX))
            continue;
        TRY(check_next_shard(files, name));
        TRY(add_from_folder(checkpoint, files, name));
    }
    return MQY_OK;
}

static mqy_result add_snapshot(mqy_checkpoint *checkpoint, const char *folder)
{
    char snapshot[PATH_MAX];
    listing files;
    TRY(hub_cache_find_snapshot(folder, snapshot));
    TRY(listing_read(snapshot, &files));
    mqy_result result = add_model_folder(checkpoint, &files);
    listing_free(&files);
    return result;
}

static mqy_result add_cached_model(mqy_checkpoint *checkpoint, const char *folder)
{
    mqy_result result = add_snapshot(checkpoint, folder);
    if (result == MQY_ERROR_NOT_FOUND)
        hub_cache_note_downloads(folder);
    return result;
}

mqy_result layout_add(mqy_checkpoint *checkpoint, const char *path)
{
    if (!path_is_folder(path))
        return add_file(checkpoint, path);
    listing files;
    TRY(listing_read(path, &files));
    bool is_cached_model = listing_has(&files, "snapshots") && !has_weights(&files);
    mqy_result result =
        is_cached_model ? add_cached_model(checkpoint, path) : add_model_folder(checkpoint, &files);
    listing_free(&files);
    return result;
}
