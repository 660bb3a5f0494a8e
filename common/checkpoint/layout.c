/* Tells what a path is, or why it has no weights. */
#include "checkpoint/layout.h"

#include "base/home_path.h"
#include "base/text.h"
#include "checkpoint/spelling.h"
#include "checkpoint/survey.h"

#define NO_WEIGHTS "%s: the folder has no " WEIGHTS_PATTERN " or " WEIGHTS_PATTERN ".index.json file"

static bool has_weights(const listing *files)
{
    return listing_find(files, WEIGHTS_PATTERN) || listing_find(files, INDEX_PATTERN);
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

mqy_result layout_explain_lack(const listing *files)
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

static mqy_result add_snapshot(mqy_checkpoint *checkpoint, const char *folder)
{
    char snapshot[PATH_MAX];
    listing files;
    TRY(hub_cache_find_snapshot(folder, snapshot));
    TRY(listing_read(snapshot, &files));
    mqy_result result = choice_add_model(checkpoint, &files);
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

static mqy_result add_folder(mqy_checkpoint *checkpoint, const char *path)
{
    listing files;
    TRY(listing_read(path, &files));
    bool is_cached_model = listing_has(&files, "snapshots") && !has_weights(&files);
    mqy_result result =
        is_cached_model ? add_cached_model(checkpoint, path) : choice_add_model(checkpoint, &files);
    listing_free(&files);
    return result;
}

static mqy_result add_pattern(mqy_checkpoint *checkpoint, const char *path)
{
    char folder[PATH_MAX];
    listing files;
    path_folder(folder, path);
    TRY(listing_read(folder[0] ? folder : ".", &files));
    mqy_result result = choice_add_matches(checkpoint, &files, basename(path));
    listing_free(&files);
    return result;
}

mqy_result layout_add_index(mqy_checkpoint *checkpoint, const char *path)
{
    index_file index;
    mqy_result result = index_read(path, &index);
    if (result == MQY_OK)
        result = index_add(checkpoint, &index);
    if (result == MQY_OK) {
        mqy_result numbering = survey_check_index(&index);
        checkpoint->is_partial = numbering == MQY_ERROR_NOT_FOUND;
        result = checkpoint->is_partial ? MQY_OK : numbering;
    }
    index_free(&index);
    return result;
}

mqy_result layout_add(mqy_checkpoint *checkpoint, const char *given)
{
    char path[PATH_MAX];
    TRY(home_path_expand(given, path));
    TRY(spelling_find_path(path));
    if (path_is_folder(path))
        return add_folder(checkpoint, path);
    if (text_ends_with(path, ".json"))
        return layout_add_index(checkpoint, path);
    if (strchr(basename(path), '*') && !path_exists(path))
        return add_pattern(checkpoint, path);
    checkpoint->is_partial = numbering_parse(basename(path)).total > 1;
    return shard_add(checkpoint, path, NULL, NULL);
}
