#include "base/setting_values.h"

#include "base/support.h"

#include <strings.h>

enum {
    LONGEST_COMPARED = 63
};

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool take_integer(const char **text, uint64_t *value)
{
    const char *start = *text;
    for (*value = 0; is_digit(**text); (*text)++) {
        if (__builtin_mul_overflow(*value, 10, value) || __builtin_add_overflow(*value, **text - '0', value))
            return false;
    }
    return *text > start;
}

bool parse_choice(const char *text, const char *choices, uint64_t *value)
{
    for (*value = 0; *choices; (*value)++) {
        size_t length = strcspn(choices, ",");
        if (strlen(text) == length && strncasecmp(text, choices, length) == 0)
            return true;
        choices += length;
        choices += strspn(choices, ", ");
    }
    return false;
}

bool parse_boolean(const char *text, uint64_t *value)
{
    bool known = parse_choice(text, "0, 1, off, on, false, true, no, yes", value);
    *value %= 2;
    return known;
}

bool parse_integer(const char *text, uint64_t *value)
{
    return take_integer(&text, value) && *text == '\0';
}

/* By hand, because strtod follows the locale's decimal point. */
bool parse_size(const char *text, uint64_t *value)
{
    uint64_t whole;
    double fraction = 0;
    if (!take_integer(&text, &whole))
        return false;
    if (*text == '.') {
        double place = 1;
        for (text++; is_digit(*text); text++) {
            place *= 10;
            fraction += (*text - '0') / place;
        }
    }
    text += strspn(text, " \t");

    uint64_t unit = 1;
    uint64_t position;
    if (parse_choice(text, "k, kb, kib, m, mb, mib, g, gb, gib, t, tb, tib", &position))
        unit = KIB << (10 * (position / 3));
    else if (fraction > 0 || (*text != '\0' && strcasecmp(text, "b") != 0))
        return false;
    return !__builtin_mul_overflow(whole, unit, value) &&
           !__builtin_add_overflow(*value, (uint64_t)(fraction * (double)unit), value);
}

size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST_COMPARED);
    size_t b_length = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (a[i - 1] != b[j - 1]);
            diagonal = row[j];
            row[j] = min_u64(replaced, min_u64(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}
