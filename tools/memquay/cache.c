/* memquay cache. Text is printed as the files are found, since JSON cannot keep a name's stray bytes. */
#include "base/home_path.h"
#include "base/text.h"
#include "options.h"
#include "output.h"

#include <dirent.h>
#include <fnmatch.h>

typedef struct survey {
    const options *given;
    bool verifies;
    size_t sound_count, damaged_count;
    uint64_t bytes; /* of the sound objects */
    json_t *report; /* only with --json */
} survey;

static const char *kind_of(const mqy_image_info *image)
{
    static const char *const kinds[] = {[MQY_IMAGE_1D] = "1D image",
                                        [MQY_IMAGE_2D] = "2D image",
                                        [MQY_IMAGE_3D] = "3D image",
                                        [MQY_IMAGE_1D_ARRAY] = "1D array",
                                        [MQY_IMAGE_2D_ARRAY] = "2D array"};
    return image ? kinds[image->type] : "buffer";
}

static json_t *image_as_json(const mqy_image_info *image)
{
    if (!image)
        return json_null();
    return json_pack("{ss sI sI sI sI}", "kind", kind_of(image), "width", (json_int_t)image->width, "height",
                     (json_int_t)image->height, "depth", (json_int_t)image->depth, "pixel_bytes",
                     (json_int_t)image->pixel_size);
}

static mqy_result note_sound(survey *self, const mqy_cache_entry *entry)
{
    char key[17]; /* as text, since most readers of JSON would round the number */
    snprintf(key, sizeof key, "%016" PRIx64, entry->key);
    self->sound_count++;
    self->bytes += entry->size;
    if (self->report)
        return add_to_list(self->report, "objects",
                           json_pack("{so ss so sI so}", "path", json_text(entry->path), "key", key, "name",
                                     json_text(entry->name), "bytes", (json_int_t)entry->size, "image",
                                     image_as_json(entry->image)));
    if (!self->verifies) {
        printf("%s %9s  %-8s  ", key, format_bytes(entry->size).text, kind_of(entry->image));
        text_print(stdout, entry->name);
        putchar('\n');
    }
    return MQY_OK;
}

static mqy_result note_damaged(survey *self, mqy_result status, const mqy_cache_entry *entry)
{
    self->damaged_count++;
    if (self->verifies)
        print_error();
    if (self->report)
        return add_to_list(self->report, "damaged",
                           json_pack("{so so ss so}", "path", json_text(entry->path), "name",
                                     json_text(entry->name), "result", mqy_result_name(status), "error",
                                     json_text(mqy_last_error())));
    if (!self->verifies) {
        fputs("damaged: ", stdout);
        text_print(stdout, mqy_last_error());
        putchar('\n');
    }
    return MQY_OK;
}

static mqy_result note_entry(void *user, mqy_result status, const mqy_cache_entry *entry)
{
    return status == MQY_OK ? note_sound(user, entry) : note_damaged(user, status, entry);
}

static void print_totals(const survey *self)
{
    printf("%zu object%s, %s", self->sound_count, self->sound_count == 1 ? "" : "s",
           format_bytes(self->bytes).text);
    if (self->damaged_count > 0)
        printf(", and %zu damaged", self->damaged_count);
    puts(self->verifies ? "; every byte matches its checksum" : "");
}

static mqy_result survey_and_report(survey *self)
{
    const char *folder = self->given->path;
    TRY(mqy_cache_list(folder, self->verifies ? MQY_CACHE_VERIFY : 0, note_entry, self));
    bool has_failed = self->verifies && self->damaged_count > 0;
    if (self->report)
        TRY(print_json(json_incref(self->report)));
    else if (!has_failed)
        print_totals(self);
    if (has_failed)
        return FAIL(MQY_ERROR_FORMAT, "%s: %zu of %zu objects %s damaged", folder, self->damaged_count,
                    self->damaged_count + self->sound_count, self->damaged_count == 1 ? "is" : "are");
    return MQY_OK;
}

static mqy_result survey_folder(const options *given, bool verifies)
{
    survey self = {.given = given, .verifies = verifies};
    if (given->json) {
        self.report = json_pack("{so sb s[] s[]}", "folder", json_text(given->path), "verified", verifies,
                                "objects", "damaged");
        if (!self.report)
            return FAIL_NO_MEMORY("the report");
    }
    mqy_result result = survey_and_report(&self);
    json_decref(self.report);
    return result;
}

static int is_work_folder(const struct dirent *entry)
{
    return fnmatch("memquay-????????????????.work", entry->d_name, 0) == 0;
}

/* report is NULL for text. */
static mqy_result note_kept(json_t *report, const char *folder, const char *name)
{
    char path[PATH_MAX + NAME_MAX + 1];
    snprintf(path, sizeof path, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
    if (report)
        return add_to_list(report, "kept", json_text(path));
    fputs("kept: ", stdout);
    text_print(stdout, path);
    putchar('\n');
    return MQY_OK;
}

static mqy_result report_kept(json_t *report, const char *given)
{
    char folder[PATH_MAX];
    TRY(home_path_expand(given, folder));
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_work_folder, alphasort);
    mqy_result result = MQY_OK;
    for (int i = 0; i < count; i++) {
        if (result == MQY_OK)
            result = note_kept(report, folder, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    if (count > 0 && !report)
        puts("Their processes are running, or cannot be seen from here. If you know that one has ended, give "
             "its\n"
             "folder to memquay cache clean.");
    return result;
}

static mqy_result clean_folder(const options *given)
{
    uint64_t freed;
    TRY(mqy_cache_clean(given->path, &freed));
    if (!given->json) {
        printf("Freed %s that dead processes had left\n", format_bytes(freed).text);
        return report_kept(NULL, given->path);
    }
    json_t *report =
        json_pack("{so sI s[]}", "folder", json_text(given->path), "freed_bytes", (json_int_t)freed, "kept");
    mqy_result result = report ? report_kept(report, given->path) : FAIL_NO_MEMORY("the report");
    if (result == MQY_OK)
        result = print_json(json_incref(report));
    json_decref(report);
    return result;
}

mqy_result run_cache(const options *given)
{
    return given->action == CACHE_CLEAN ? clean_folder(given)
                                        : survey_folder(given, given->action == CACHE_VERIFY);
}
