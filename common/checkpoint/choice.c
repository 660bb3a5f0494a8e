/* Takes one whole model from a folder, or names those to choose from. */
#include "base/text.h"
#include "checkpoint/layout.h"
#include "checkpoint/spelling.h"
#include "checkpoint/survey.h"

#include <fnmatch.h>
#include <stdlib.h>

enum {
    MOST_NAMED = 12 /* in a message */
};

/* How strongly a name says that it is the folder's model. */
typedef enum standing {
    USUAL_NAME,
    HAS_INDEX,
    OTHER_NAME,
    ACCESSORY
} standing;

static bool have_one_base(const candidate *a, const candidate *b)
{
    return a->base_size == b->base_size && memcmp(a->stem, b->stem, a->base_size) == 0;
}

static bool is_variant(const candidate *given)
{
    return given->stem[given->base_size] != '\0';
}

static bool is_whole(const candidate *given)
{
    return given->kind == SINGLE_FILE || given->kind == WHOLE_INDEX || given->kind == WHOLE_SET;
}

static standing standing_of(const survey *found, const candidate *given)
{
    static const char *const accessories[] = {"adapter*",       "*adapter",   "lora*",      "*[-_.]lora",
                                              "*lora_weights*", "optimizer*", "scheduler*", "rng_state*"};
    if (given->base_size == strlen("model") && text_starts_with(given->stem, "model"))
        return USUAL_NAME;
    for (size_t i = 0; i < COUNT_OF(accessories); i++) {
        if (fnmatch(accessories[i], given->stem, FNM_CASEFOLD) == 0)
            return ACCESSORY;
    }
    /* The indexes come last. */
    for (size_t i = found->count; i > 0 && !found->candidates[i - 1].files; i--) {
        if (have_one_base(&found->candidates[i - 1], given))
            return HAS_INDEX;
    }
    return OTHER_NAME;
}

/* Lower is better. So a model that lacks a shard is reported, and no variant or adapter loads in its place.
 */
static unsigned rank_of(const survey *found, const candidate *given)
{
    unsigned rank = standing_of(found, given);
    rank = rank << 1 | (given->kind == STALE_INDEX);
    rank = rank << 1 | is_variant(given);
    return rank << 3 | given->kind;
}

/* Whether the user may as well mean the other. An index settles which shards of its name are current. */
static bool is_rival(const survey *found, const candidate *best, const candidate *other)
{
    if (other == best || other->is_listed || standing_of(found, other) != standing_of(found, best))
        return false;
    if (!have_one_base(best, other))
        return true;
    if (strcmp(best->stem, other->stem) == 0)
        return is_whole(other) && (best->files || !other->files);
    return is_variant(best) && is_whole(best) && is_whole(other);
}

/* When an index has failed, its numbered shards are a way round it. */
static bool is_worth_naming(const candidate *given, const candidate *failed)
{
    if (!failed)
        return !given->is_listed;
    return given != failed && is_whole(given) &&
           (!given->is_listed || (!failed->files && given->files->total > 0));
}

/* Adds to the last error the candidates, or the alternatives to one that has failed, if there are any. */
static void name_candidates(const survey *found, const candidate *failed, const char *lead)
{
    size_t named = 0;
    for (const candidate *next = found->candidates; next < found->candidates + found->count; next++) {
        if (!is_worth_naming(next, failed) || ++named > MOST_NAMED)
            continue;
        mqy_set_last_error("%s%s'%s'%s", mqy_last_error(), named == 1 ? lead : ", ", next->name,
                           is_whole(next) ? "" : " (incomplete)");
    }
    if (named > MOST_NAMED)
        mqy_set_last_error("%s and %zu more", mqy_last_error(), named - MOST_NAMED);
}

static mqy_result add_files(mqy_checkpoint *checkpoint, const char *folder, const numbered_name *files,
                            size_t count)
{
    TRY(numbering_check(folder, files, count));
    for (size_t i = 0; i < count; i++) {
        char path[PATH_MAX];
        TRY(path_join(path, folder, files[i].name));
        TRY(shard_add(checkpoint, path, NULL, NULL));
    }
    return MQY_OK;
}

static mqy_result add_candidate(mqy_checkpoint *checkpoint, const char *folder, const candidate *chosen)
{
    const index_file *index = &chosen->index;
    if (chosen->files)
        return add_files(checkpoint, folder, chosen->files, chosen->file_count);
    if (chosen->kind == UNREADABLE_INDEX) /* to have the cause again */
        return layout_add_index(checkpoint, index->path);
    if (index->file_count == 0)
        return FAIL(MQY_ERROR_FORMAT, "%s: lists no tensor", index->path);
    TRY(index_add(checkpoint, index));
    mqy_result result = survey_check_index(index);
    if (result == MQY_ERROR_NOT_FOUND)
        return FAIL(result, "%s from it. To load only what the index lists, name the index",
                    mqy_last_error());
    return result;
}

static mqy_result add_best(mqy_checkpoint *checkpoint, const survey *found)
{
    const char *folder = found->names->folder;
    const candidate *end = found->candidates + found->count;
    const candidate *best = NULL;
    for (const candidate *next = found->candidates; next < end; next++) {
        if (!next->is_listed && (!best || rank_of(found, next) < rank_of(found, best)))
            best = next;
    }
    if (!best)
        return layout_explain_lack(found->names);
    for (const candidate *next = found->candidates; next < end; next++) {
        if (!is_rival(found, best, next))
            continue;
        mqy_set_last_error("%s: holds several checkpoints", folder);
        name_candidates(found, NULL, ": ");
        return FAIL(MQY_ERROR_FORMAT,
                    "%s. To choose, name the one to load at the end of the path, or '" WEIGHTS_PATTERN
                    "' if all the files make one model",
                    mqy_last_error());
    }
    mqy_result result = add_candidate(checkpoint, folder, best);
    if (result == MQY_ERROR_NOT_FOUND || result == MQY_ERROR_FORMAT)
        name_candidates(found, best, "; to load another checkpoint of this folder, end the path with ");
    return result;
}

mqy_result choice_add_model(mqy_checkpoint *checkpoint, const listing *names)
{
    survey found;
    mqy_result result = survey_take(names, &found);
    if (result == MQY_OK)
        result = add_best(checkpoint, &found);
    survey_free(&found);
    return result;
}

/* The pattern of a set, as a message gives it, means that set alone, whatever else it matches. */
static size_t match_files(const listing *names, const char *pattern, bool is_of_set, numbered_name *files)
{
    size_t count = 0;
    for (size_t i = 0; i < names->count; i++) {
        spelling_room room;
        const char *name = names->entries[i]->d_name;
        files[count] = numbering_parse(name);
        bool matches = is_of_set ? strcmp(pattern, files[count].pattern) == 0
                                 : fnmatch(pattern, spelling_normal(name, &room), 0) == 0;
        count += matches && text_ends_with(name, WEIGHTS_SUFFIX);
    }
    return count;
}

mqy_result choice_add_matches(mqy_checkpoint *checkpoint, const listing *names, const char *pattern)
{
    spelling_room room;
    const char *normal = spelling_normal(pattern, &room);
    numbered_name *files = calloc(names->count + 1, sizeof *files);
    if (!files)
        return FAIL_NO_MEMORY("the list of files");
    size_t count = strcmp(normal, WEIGHTS_PATTERN) == 0 ? 0 : match_files(names, normal, true, files);
    if (count == 0)
        count = match_files(names, normal, false, files);
    numbering_sort(files, count);
    mqy_result result =
        count > 0 ? add_files(checkpoint, names->folder, files, count)
                  : FAIL(MQY_ERROR_NOT_FOUND, "%s: no safetensors file matches %s", names->folder, pattern);
    free(files);
    return result;
}
