#include "base/setting_values.h"

#include "base/support.h"

#include <locale.h>
#include <stdlib.h>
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

static bool take_signed(const char **text, int64_t *value)
{
    *text += strspn(*text, " \t");
    bool is_negative = **text == '-';
    *text += is_negative || **text == '+';
    uint64_t magnitude;
    if (!take_integer(text, &magnitude) || magnitude > INT64_MAX)
        return false;
    *value = is_negative ? -(int64_t)magnitude : (int64_t)magnitude;
    *text += strspn(*text, " \t");
    return true;
}

static bool parse_signed(const char *text, int64_t *value)
{
    return take_signed(&text, value) && *text == '\0';
}

bool parse_switch(const char *text, uint64_t *value)
{
    int64_t number;
    if (!parse_signed(text, &number))
        return parse_boolean(text, value);
    *value = number != 0;
    return true;
}

bool parse_engine_index(const char *text, uint64_t *value)
{
    int64_t index = -1;
    if (strcasecmp(text, "all") != 0 && (!parse_signed(text, &index) || index >= 32))
        return false;
    *value = index < 0 ? UINT32_MAX : UINT64_C(1) << index;
    return true;
}

bool parse_engine_range(const char *text, uint64_t *value)
{
    int64_t first = 0;
    int64_t last;
    if (!strchr(text, ':')) {
        bool known = parse_switch(text, value);
        *value = *value && !(parse_signed(text, &first) && first == -1) ? UINT64_MAX : 0;
        return known;
    }
    if (!take_signed(&text, &first) || *text != ':' || !parse_signed(text + 1, &last) || first < -1 ||
        last < first)
        return false;
    *value = 0;
    for (int index = 0; index < 64; index++)
        *value |= (uint64_t)(index >= first && index <= last) << index;
    return true;
}

/* "12", "1.5", ".5" or "8e9", whatever the locale, and the spaces after it. */
static bool take_decimal(const char **text, long double *value)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    char *end;
    errno = 0;
    *value = strtold_l(*text, &end, plain);
    bool is_decimal = errno == 0 && end > *text && (is_digit(**text) || **text == '.') &&
                      end <= *text + strspn(*text, "0123456789.eE+-");
    freelocale(plain);
    *text = end + strspn(end, " \t");
    return is_decimal;
}

bool parse_size(const char *text, uint64_t *value)
{
    bool has_exponent = strpbrk(text, "eE") != NULL;
    long double bytes;
    if (!take_decimal(&text, &bytes))
        return false;
    uint64_t unit;
    bool has_unit =
        parse_choice(text, "k, kb, ki, kib, m, mb, mi, mib, g, gb, gi, gib, t, tb, ti, tib", &unit);
    if (has_unit)
        bytes *= (long double)(KIB << (10 * (unit / 4)));
    else if (*text != '\0' && strcasecmp(text, "b") != 0)
        return false;
    /* Less than a byte must not become 0, which stands for no limit. */
    if (bytes >= 0x1p64L || (bytes > 0 && bytes < 1))
        return false;
    *value = (uint64_t)bytes;
    return has_unit || has_exponent || (long double)*value == bytes; /* "1.5" has lost its unit */
}

bool parse_percentage(const char *text, double *value)
{
    long double percent;
    if (!take_decimal(&text, &percent) || strcmp(text, "%") != 0 || percent > 100)
        return false;
    *value = (double)percent;
    return true;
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
