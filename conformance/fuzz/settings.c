/* An environment, a variable to a line. Each setting ends up within its range, or is refused, and no mistake
 * is silent. */
#include "support.h"

/* The library reads its environment only once, so this needs its insides. */
#include "base/settings.c" // NOLINT(bugprone-suspicious-include)

#include <math.h>

static size_t warnings;

void log_always(const char *label, const char *format, ...)
{
    CHECK(strcmp(label, "warning") == 0 && format[0] != '\0');
    warnings++;
}

void log_set_level(mqy_log_level level)
{
    CHECK(level <= MQY_LOG_DEBUG);
}

static void check_integer(const char *text)
{
    uint64_t ours;
    errno = 0;
    uint64_t theirs = strtoull(text, NULL, 10);
    bool is_integer = errno == 0 && text[0] != '\0' && text[strspn(text, "0123456789")] == '\0';
    CHECK(parse_integer(text, &ours) == is_integer);
    CHECK(!is_integer || ours == theirs);
}

static void check_size(const char *text)
{
    uint64_t ours;
    if (!parse_size(text, &ours))
        return;
    char *unit;
    long double theirs = strtold(text, &unit);
    const char *letters = "kKmMgGtT";
    unit += strspn(unit, " \t");
    const char *letter = *unit ? strchr(letters, *unit) : NULL;
    if (letter)
        theirs = ldexpl(theirs, 10 * (int)((letter - letters) / 2 + 1));
    CHECK(fabsl((long double)ours - theirs) <= 2);

    char spelled[24];
    uint64_t again;
    snprintf(spelled, sizeof spelled, "%" PRIu64 "B", ours);
    CHECK(parse_size(spelled, &again) && again == ours);
}

static void check_setting(setting_id id)
{
    const setting_row *row = &setting_rows[id];
    const setting_value *value = &values[id];
    setting_value again = {.text = value->text};
    CHECK(parse(row, &again) == (value->refusal == MQY_OK));
    if (value->refusal != MQY_OK) {
        CHECK(row->is_binding && strstr(value->problem, value->origin));
        return;
    }
    CHECK(again.number == value->number && value->percent >= 0 && value->percent <= 100);
    if (row->type == TYPE_SOFT_LIMIT && value->number == 0 && value->percent == 0)
        CHECK(strtold(value->text, NULL) == 0 && !strchr(value->text, '%'));
    if (row->type == TYPE_INTEGER || row->type == TYPE_SIZE)
        CHECK(value->number >= row->least && value->number <= row->most);
    if (row->type == TYPE_BOOLEAN || row->type == TYPE_SWITCH)
        CHECK(value->number <= 1);
    if (row->type == TYPE_ENGINE_INDEX)
        CHECK(value->number > 0 && value->number <= UINT32_MAX);

    const char *given = getenv(row->names[0]);
    const char *taken = getenv(value->origin);
    if (strcmp(value->origin, DEFAULT_ORIGIN) != 0)
        CHECK(value->text[0] != '\0' && taken && strstr(taken, value->text));
    else if (given && given[strspn(given, " \t\r\n\"'")] != '\0')
        CHECK(warnings > 0 && !row->is_binding);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    char *variables[8] = {0};
    char *rest = text;
    for (size_t i = 0; rest && i + 1 < COUNT_OF(variables); i++) {
        variables[i] = strsep(&rest, "\n");
        const char *equals = strchr(variables[i], '=');
        check_integer(equals ? equals + 1 : variables[i]);
        check_size(equals ? equals + 1 : variables[i]);
    }
    CHECK(edit_distance(text, SETTING_PREFIX) == edit_distance(SETTING_PREFIX, text) &&
          edit_distance(text, text) == 0);

    char **own = environ;
    environ = variables;
    warnings = 0;
    read_environment();
    for (setting_id id = 0; id < SETTING_COUNT; id++)
        check_setting(id);
    environ = own;
    free(text);
    return 0;
}
