#include "tally.h"

#include "results.h"

static void note_skip(tally *self, const char *text)
{
    size_t i = 0;
    while (i < self->skip_count && strcmp(self->skips[i].text, text) != 0)
        i++;
    if (i == MOST_REASONS)
        return;
    if (i == self->skip_count)
        snprintf(self->skips[self->skip_count++].text, LONGEST_TEXT, "%s", text);
    self->skips[i].tests++;
}

static void count_result(tally *self, const char *result, const char *test, const char *detail)
{
    bool starts = strcmp(result, RESULT_STARTED) == 0;
    snprintf(self->open_test, sizeof self->open_test, "%s", starts ? test : "");
    if (strcmp(result, RESULT_PASSED) == 0) {
        self->counts.passed++;
    } else if (strcmp(result, RESULT_UNSUPPORTED) == 0 && feature_find(detail) < FEATURE_COUNT) {
        self->counts.unsupported++;
        self->unsupported[feature_find(detail)]++;
    } else if (strcmp(result, RESULT_SKIPPED) == 0) {
        self->counts.skipped++;
        note_skip(self, detail);
    } else if (!starts) {
        self->counts.failed++;
    }
}

void tally_read(FILE *results, tally *self)
{
    *self = (tally){0};
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, results) > 0) {
        char *rest = line;
        const char *topic = strsep(&rest, "\t");
        const char *result = strsep(&rest, "\t");
        const char *test = strsep(&rest, "\t");
        const char *detail = strsep(&rest, "\n");
        if (!rest) /* the process was killed within this line */
            break;
        count_result(self, result, test, detail);
        write_result(topic, result, test, detail);
    }
    free(line);
}
