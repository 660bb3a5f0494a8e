/* memquay cache. Text is printed as the files are found, since JSON cannot keep a name's stray bytes. */
#include "base/text.h"
#include "options.h"
#include "output.h"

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

static mqy_result clean_folder(const options *given)
{
    uint64_t freed;
    TRY(mqy_cache_clean(given->path, &freed));
    if (given->json)
        return print_json(
            json_pack("{so sI}", "folder", json_text(given->path), "freed_bytes", (json_int_t)freed));
    printf("Freed %s that dead processes had left\n", format_bytes(freed).text);
    return MQY_OK;
}

mqy_result run_cache(const options *given)
{
    return given->action == CACHE_CLEAN ? clean_folder(given)
                                        : survey_folder(given, given->action == CACHE_VERIFY);
}
