#include "tally.h"

#include "suite/support/fixture.h"

#include <stdlib.h>

/* What follows the mark, or NULL. An adapter may have left the line before it unfinished. */
static const char *text_after(const char *line, const char *mark)
{
    const char *found = strstr(line, mark);
    return found ? found + strlen(mark) : NULL;
}

/* Other names are those of a scenario's tests, which are part of the test that started it. */
static bool ends_open_test(const tally *self, const char *line, const char *mark)
{
    const char *name = text_after(line, mark);
    return name && strcmp(name, self->open_test) == 0;
}

static void note_reason(tally *self, const char *text)
{
    size_t i = 0;
    while (i < self->reason_count && strcmp(self->reasons[i].text, text) != 0)
        i++;
    if (i == MOST_REASONS)
        return;
    if (i == self->reason_count)
        snprintf(self->reasons[self->reason_count++].text, LONGEST_TEXT, "%s", text);
    self->reasons[i].tests++;
}

static bool count_verdict(tally *self, const char *line, const char *reason)
{
    if (ends_open_test(self, line, "[       OK ] ")) {
        self->counts.passed++;
    } else if (ends_open_test(self, line, "[  FAILED  ] ") || ends_open_test(self, line, "[  ERROR   ] ")) {
        self->counts.failed++;
    } else if (ends_open_test(self, line, "[  SKIPPED ] ")) {
        self->counts.unsupported++;
        note_reason(self, reason);
    } else {
        return false;
    }
    return true;
}

void tally_read(FILE *output, tally *self)
{
    *self = (tally){0};
    char reason[LONGEST_TEXT] = "";
    char *line = NULL;
    size_t capacity = 0;
    rewind(output);
    while (getline(&line, &capacity, output) > 0) {
        line[strcspn(line, "\n")] = '\0';
        const char *begun = text_after(line, "[ RUN      ] ");
        const char *why = text_after(line, REASON_MARK);
        if (begun && !self->open_test[0]) {
            snprintf(self->open_test, sizeof self->open_test, "%s", begun);
            snprintf(reason, sizeof reason, "no reason was given");
        } else if (why) {
            snprintf(reason, sizeof reason, "%s", why);
        } else if (self->open_test[0] && count_verdict(self, line, reason)) {
            self->open_test[0] = '\0';
        }
    }
    free(line);
}
