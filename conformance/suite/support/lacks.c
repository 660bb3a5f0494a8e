#include "lacks.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

static const struct {
    const char *name, *reason;
} features[FEATURE_COUNT] = {
#define DESCRIBE(identifier, name, reason) {name, reason},
    EACH_FEATURE(DESCRIBE)
#undef DESCRIBE
};

static const char *profile;
static bool is_declared;
static bool lacking[FEATURE_COUNT];

const char *feature_name(feature which)
{
    return features[which].name;
}

const char *feature_reason(feature which)
{
    return features[which].reason;
}

feature feature_find(const char *name)
{
    feature which = 0;
    while (which < FEATURE_COUNT && strcmp(features[which].name, name) != 0)
        which++;
    return which;
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

static bool names_profile(char *patterns)
{
    for (char *rest, *word = strtok_r(patterns, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest)) {
        if (fnmatch(word, profile, 0) == 0)
            return true;
    }
    return false;
}

static bool refuse_feature(unsigned line_number, const char *word)
{
    fprintf(stderr, "memquay-conformance: %s:%u: there is no feature \"%s\". There are:", lacks_file(),
            line_number, word);
    for (feature each = 0; each < FEATURE_COUNT; each++)
        fprintf(stderr, " %s", features[each].name);
    fputc('\n', stderr);
    return false;
}

/* Other profiles' lines are checked too, so that a mistake shows without their hardware. */
static bool read_line(char *line, unsigned number)
{
    line[strcspn(line, "#")] = '\0';
    if (line[strspn(line, BLANKS)] == '\0')
        return true;
    char *patterns = strsep(&line, ":");
    if (!line) {
        fprintf(stderr, "memquay-conformance: %s:%u: a line must be \"PROFILE...: FEATURE...\"\n",
                lacks_file(), number);
        return false;
    }
    bool is_ours = names_profile(patterns);
    is_declared |= is_ours;
    for (char *rest, *word = strtok_r(line, BLANKS, &rest); word; word = strtok_r(NULL, BLANKS, &rest)) {
        feature which = feature_find(word);
        if (which == FEATURE_COUNT)
            return refuse_feature(number, word);
        lacking[which] |= is_ours;
    }
    return true;
}

static bool read_lines(FILE *file)
{
    char *line = NULL;
    size_t capacity = 0;
    bool is_sound = true;
    for (unsigned number = 1; is_sound && getline(&line, &capacity, file) > 0; number++)
        is_sound = read_line(line, number);
    free(line);
    return is_sound;
}

bool lacks_read(const char *adapter)
{
    profile = variable(PROFILE_VARIABLE) ? variable(PROFILE_VARIABLE) : adapter;
    const char *path = lacks_file();
    if (!path || is_declared)
        return true;
    FILE *file = fopen(path, "re");
    if (!file) {
        fprintf(stderr, "memquay-conformance: %s: %s\n", path, strerror(errno));
        return false;
    }
    bool is_sound = read_lines(file);
    fclose(file);
    if (is_sound && !is_declared)
        fprintf(stderr, "memquay-conformance: %s has no line for \"%s\". If it lacks nothing, add \"%s:\"\n",
                path, profile, profile);
    return is_sound && is_declared;
}

bool lacks_are_declared(void)
{
    return is_declared;
}

bool is_declared_lacking(feature which)
{
    return lacking[which];
}

const char *lacks_file(void)
{
    return variable(LACKS_VARIABLE);
}

const char *lacks_profile(void)
{
    return profile;
}
