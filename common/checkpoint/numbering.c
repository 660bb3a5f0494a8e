#include "checkpoint/numbering.h"

#include "base/text.h"
#include "checkpoint/format.h"
#include "checkpoint/spelling.h"

#include <fnmatch.h>
#include <stdlib.h>

#define DIGITS "0123456789"
#define OF "[-_]of[-_][0-9]*"

static bool starts_like(const char *text, const char *pattern)
{
    return fnmatch(pattern, text, 0) == 0;
}

size_t numbering_base_size(const char *stem)
{
    static const char *const marks[] = {".[!0-9]*", " (*", " copy*", " - Copy*", "[-_]fp[0-9]*", "[-_]bf16*"};
    for (const char *at = stem; *at; at++) {
        for (size_t i = 0; i < COUNT_OF(marks); i++) {
            if (starts_like(at, marks[i]))
                return (size_t)(at - stem);
        }
    }
    return strlen(stem);
}

/* The last number that has a total, as the model's own name may have one; else the last before any variant.
 */
static char *find_number(char *name, uint64_t *total)
{
    char *found = NULL;
    const char *end_of_base = name + numbering_base_size(name);
    for (char *at = name; *(at += strcspn(at, DIGITS)); at += strspn(at, DIGITS)) {
        const char *after = at + strspn(at, DIGITS);
        if (starts_like(after, OF)) {
            *total = strtoull(after + strlen("-of-"), NULL, 10);
            found = at;
        } else if (*total == 0 && at < end_of_base) {
            found = at;
        }
    }
    return found;
}

numbered_name numbering_parse(const char *name)
{
    spelling_room room;
    numbered_name parsed = {.name = name};
    const char *normal = spelling_normal(name, &room);
    snprintf(parsed.pattern, sizeof parsed.pattern, "%s", strlen(normal) <= NAME_MAX ? normal : name);
    char *number = find_number(parsed.pattern, &parsed.total);
    if (number) {
        parsed.number = strtoull(number, NULL, 10);
        parsed.digits = (int)strspn(number, DIGITS);
    } else if (starts_like(parsed.pattern, "[a-z]" WEIGHTS_SUFFIX)) {
        number = parsed.pattern;
        parsed.number = (uint64_t)(*number - 'a');
        parsed.digits = 1;
    } else {
        return parsed;
    }
    parsed.has_number = true;
    *number = '*';
    memmove(number + 1, number + parsed.digits, strlen(number + parsed.digits) + 1);
    return parsed;
}

static int by_pattern_then_number(const void *a, const void *b)
{
    const numbered_name *first = a;
    const numbered_name *second = b;
    int order = strcmp(first->pattern, second->pattern);
    order = order != 0 ? order : compare_u64(first->number, second->number);
    return order != 0 ? order : strcmp(first->name, second->name);
}

void numbering_sort(numbered_name *names, size_t count)
{
    qsort(names, count, sizeof *names, by_pattern_then_number);
}

static size_t count_alike(const numbered_name *names, size_t count)
{
    size_t alike = 1;
    while (alike < count && strcmp(names[alike].pattern, names->pattern) == 0)
        alike++;
    return alike;
}

size_t numbering_set_size(const numbered_name *names, size_t count)
{
    if (names->total > 0)
        return count_alike(names, count);
    if (!names->has_number || names->number > 1)
        return 1;
    size_t alike = count_alike(names, count);
    for (size_t i = 1; i < alike; i++) {
        if (names[i].number != names->number + i)
            return 1;
    }
    return alike;
}

/* Some publishers count from 0, and some of those give the last number in place of the total. */
static mqy_result check_set(const char *owner, const numbered_name *set, size_t count)
{
    uint64_t next = min_u64(set->number, 1);
    uint64_t last = set->total - (set->number == 0);
    for (size_t i = 0; i < count && set[i].number <= next; i++)
        next = set[i].number + 1;
    if (next > last && set[count - 1].number > set->total)
        return FAIL(MQY_ERROR_FORMAT,
                    "%s: the number of %s is above its total. Remove it, or list it in an index", owner,
                    set[count - 1].name);
    if (next > last)
        return MQY_OK;
    const char *star = strrchr(set->pattern, '*');
    return FAIL(MQY_ERROR_NOT_FOUND, "%s: the shard %.*s%0*" PRIu64 "%s is missing", owner,
                (int)(star - set->pattern), set->pattern, set->digits, next, star + 1);
}

mqy_result numbering_check(const char *owner, const numbered_name *names, size_t count)
{
    for (size_t first = 0, size; first < count; first += size) {
        size = count_alike(names + first, count - first);
        if (names[first].total > 0)
            TRY(check_set(owner, names + first, size));
    }
    return MQY_OK;
}

/* How many bytes at the text say how a model is stored, and not which it is. */
static size_t storage_mark_size(const char *text)
{
    static const char *const words[] = {WEIGHTS_SUFFIX, ".index", ".json"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (text_starts_with(text, words[i]))
            return strlen(words[i]);
    }
    size_t size = strlen("-*-of-");
    return starts_like(text, "[-_.]\\*" OF) ? size + strspn(text + size, DIGITS) : 0;
}

void numbering_stem(const char *pattern, char stem[NAME_MAX + 1])
{
    size_t size = 0;
    while (*pattern && size < NAME_MAX) {
        size_t skipped = storage_mark_size(pattern);
        pattern += skipped;
        if (skipped == 0)
            stem[size++] = *pattern++;
    }
    stem[size] = '\0';
}
