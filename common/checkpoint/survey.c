#include "checkpoint/survey.h"

#include "base/text.h"
#include "checkpoint/spelling.h"

#include <fnmatch.h>
#include <stdlib.h>

static candidate *add_candidate(survey *found, candidate_kind kind, const char *name)
{
    spelling_room room;
    candidate *added = &found->candidates[found->count++];
    *added = (candidate){.kind = kind, .name = name};
    numbering_stem(spelling_normal(name, &room), added->stem);
    added->base_size = numbering_base_size(added->stem);
    return added;
}

static void group_files(survey *found)
{
    numbering_sort(found->files, found->file_count);
    for (size_t first = 0, size; first < found->file_count; first += size) {
        const numbered_name *files = &found->files[first];
        bool follows_sibling = first > 0 && strcmp(files[-1].pattern, files->pattern) == 0;
        size = follows_sibling ? 1 : numbering_set_size(files, found->file_count - first);
        candidate *added;
        if (size == 1 && files->total == 0)
            added = add_candidate(found, SINGLE_FILE, files->name);
        else if (numbering_check(found->names->folder, files, size) == MQY_OK)
            added = add_candidate(found, WHOLE_SET, files->pattern);
        else
            added = add_candidate(found, PARTIAL_SET, files->pattern);
        added->files = files;
        added->file_count = size;
    }
}

mqy_result survey_check_index(const index_file *index)
{
    numbered_name *names = calloc(index->file_count + 1, sizeof *names);
    if (!names)
        return FAIL_NO_MEMORY("the list of files");
    for (size_t i = 0; i < index->file_count; i++)
        names[i] = numbering_parse(basename(index->files[i]));
    numbering_sort(names, index->file_count);
    mqy_result result = numbering_check(index->path, names, index->file_count);
    free(names);
    return result == MQY_ERROR_FORMAT ? MQY_OK : result; /* shards are added that way */
}

/* Counts the index's files that exist, and enters the names of those that are in its own folder. */
static mqy_result find_listed_files(const index_file *index, json_t *listed, size_t *present)
{
    for (size_t i = 0; i < index->file_count; i++) {
        char path[PATH_MAX];
        const char *name = index->files[i];
        while (text_starts_with(name, "./"))
            name += strlen("./");
        TRY(index_locate(index, name, path));
        *present += path_exists(path);
        if (!strchr(name, '/') && json_object_set_new_nocheck(listed, basename(path), json_null()) != 0)
            return FAIL_NO_MEMORY("the list of files");
    }
    return MQY_OK;
}

static void claim_listed_files(survey *found, candidate *index, const json_t *listed)
{
    for (candidate *next = found->candidates; next->files; next++) {
        size_t count = 0;
        for (size_t i = 0; i < next->file_count; i++)
            count += json_object_get(listed, next->files[i].name) != NULL;
        bool is_numbered_whole = next->kind == WHOLE_SET && next->files->total > 0;
        if (is_numbered_whole && count == index->index.file_count && count < next->file_count)
            index->kind = STALE_INDEX;
        else
            next->is_listed |= count > 0;
    }
}

static mqy_result judge_index(survey *found, candidate *added, json_t *listed)
{
    size_t present = 0;
    TRY(find_listed_files(&added->index, listed, &present));
    mqy_result result =
        present == added->index.file_count ? survey_check_index(&added->index) : MQY_ERROR_NOT_FOUND;
    if (result == MQY_ERROR_OUT_OF_MEMORY)
        return result;
    added->kind = present == 0 ? STALE_INDEX : result == MQY_OK ? WHOLE_INDEX : PARTIAL_INDEX;
    claim_listed_files(found, added, listed);
    return MQY_OK;
}

static mqy_result add_index(survey *found, const char *name)
{
    char path[PATH_MAX];
    TRY(path_join(path, found->names->folder, name));
    candidate *added = add_candidate(found, UNREADABLE_INDEX, name);
    mqy_result result = index_read(path, &added->index);
    if (result == MQY_ERROR_FORMAT || result == MQY_ERROR_NOT_FOUND)
        return MQY_OK;
    TRY(result);
    json_t *listed = json_object();
    result = listed ? judge_index(found, added, listed) : FAIL_NO_MEMORY("the list of files");
    json_decref(listed);
    return result;
}

static bool is_file_like(const struct dirent *entry, const char *pattern)
{
    return entry->d_type != DT_DIR && fnmatch(pattern, entry->d_name, 0) == 0;
}

mqy_result survey_take(const listing *names, survey *found)
{
    *found = (survey){.names = names,
                      .files = calloc(names->count + 1, sizeof *found->files),
                      .candidates = calloc(names->count + 1, sizeof *found->candidates)};
    if (!found->files || !found->candidates)
        return FAIL_NO_MEMORY("the list of files");
    for (size_t i = 0; i < names->count; i++) {
        if (is_file_like(names->entries[i], WEIGHTS_PATTERN))
            found->files[found->file_count++] = numbering_parse(names->entries[i]->d_name);
    }
    group_files(found);
    for (size_t i = 0; i < names->count; i++) {
        if (is_file_like(names->entries[i], INDEX_PATTERN))
            TRY(add_index(found, names->entries[i]->d_name));
    }
    return MQY_OK;
}

void survey_free(survey *found)
{
    for (size_t i = 0; i < found->count; i++)
        index_free(&found->candidates[i].index);
    free(found->candidates);
    free(found->files);
}
