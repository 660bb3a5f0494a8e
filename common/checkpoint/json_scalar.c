/* JSON's strings, numbers and words. Jansson's parser cannot read them for us: where its buffer fails to grow
 * it runs off that buffer's end, and it refuses a name with a NUL and a number beyond 64 bits. */
#include "base/text.h"
#include "checkpoint/format.h"
#include "checkpoint/json_window.h"

#include <stdlib.h>
#include <utf8proc.h>

typedef struct growing_text {
    char *bytes;
    size_t size, capacity;
} growing_text;

static mqy_result append(const json_window *window, growing_text *text, const void *bytes, size_t size)
{
    if (!text->bytes || text->capacity - text->size < size) {
        size_t capacity = 2 * text->size + 128;
        char *moved = realloc(text->bytes, capacity);
        if (!moved)
            return window_fail_no_memory(window);
        text->bytes = moved;
        text->capacity = capacity;
    }
    memcpy(text->bytes + text->size, bytes, size);
    text->size += size;
    return MQY_OK;
}

static bool take_word(json_window *window, const char *word)
{
    uint64_t start = window->position;
    while (*word && window_take(window) == *word)
        word++;
    if (*word)
        window->position = start;
    return !*word;
}

/* The four digits of a \u, or -1. */
static int32_t take_code_unit(json_window *window)
{
    char digits[5] = "";
    for (size_t i = 0; i < 4; i++)
        digits[i] = (char)window_take(window);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (int32_t)strtol(digits, NULL, 16) : -1;
}

/* The character that follows a backslash, or -1. */
static int32_t take_escape(json_window *window)
{
    static const char letters[] = "\"\\/bfnrt";
    int letter = window_take(window);
    if (letter != 'u') {
        const char *found = letter > 0 ? strchr(letters, letter) : NULL;
        return found ? "\"\\/\b\f\n\r\t"[found - letters] : -1;
    }
    int32_t high = take_code_unit(window);
    if (high < 0xd800 || high > 0xdfff)
        return high;
    int32_t low = high < 0xdc00 && take_word(window, "\\u") ? take_code_unit(window) : -1;
    return low >= 0xdc00 && low <= 0xdfff ? 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00) : -1;
}

static mqy_result append_escape(json_window *window, growing_text *text)
{
    uint8_t bytes[4];
    int32_t character = take_escape(window);
    if (character < 0)
        return window_fail_syntax(window, "an escape that stands for no character");
    if (character == 0)
        return append(window, text, NUL_IN_TEXT, strlen(NUL_IN_TEXT));
    return append(window, text, bytes, (size_t)utf8proc_encode_char(character, bytes));
}

static mqy_result append_character(json_window *window, int lead, growing_text *text)
{
    char bytes[5] = {(char)lead};
    for (size_t i = 1; lead >= 0x80 && i < 4 && (window_peek(window) & 0xc0) == 0x80; i++)
        bytes[i] = (char)window_take(window);
    size_t size = text_character_size(bytes);
    if (size == 0 || bytes[size] != '\0')
        return window_fail_syntax(window, "text that is not UTF-8");
    return append(window, text, bytes, size);
}

static mqy_result take_string(json_window *window, growing_text *text)
{
    for (int byte; (byte = window_take(window)) != '"';) {
        if (byte < ' ')
            return window_fail_syntax(window, "a closing quote expected");
        TRY(byte == '\\' ? append_escape(window, text) : append_character(window, byte, text));
    }
    return MQY_OK;
}

/* Returns how many there are. Their value stops at UINT64_MAX. */
static size_t take_digits(json_window *window, uint64_t *value)
{
    size_t count = 0;
    *value = 0;
    for (int byte; (byte = window_peek(window)) >= '0' && byte <= '9'; window->position++, count++)
        *value = *value > INT64_MAX / 10 ? UINT64_MAX : *value * 10 + (uint64_t)(byte - '0');
    return count;
}

static mqy_result read_number(json_window *window, json_t **value)
{
    uint64_t whole;
    uint64_t unused;
    bool is_negative = take_word(window, "-");
    if (take_word(window, "NaN") || take_word(window, "Infinity")) { /* as Python writes them */
        *value = json_real(0);
        return *value ? MQY_OK : window_fail_no_memory(window);
    }
    bool starts_with_zero = window_peek(window) == '0';
    size_t digits = take_digits(window, &whole);
    uint64_t end_of_whole = window->position;
    bool is_valid = starts_with_zero ? digits == 1 : digits > 0;
    if (is_valid && take_word(window, "."))
        is_valid = take_digits(window, &unused) > 0;
    if (is_valid && (take_word(window, "e") || take_word(window, "E"))) {
        window->position += window_peek(window) == '+' || window_peek(window) == '-';
        is_valid = take_digits(window, &unused) > 0;
    }
    if (!is_valid)
        return window_fail_syntax(window, "a value expected");
    if (window->position == end_of_whole && whole <= INT64_MAX)
        *value = json_integer(is_negative ? -(json_int_t)whole : (json_int_t)whole);
    else
        *value = json_real(0);
    return *value ? MQY_OK : window_fail_no_memory(window);
}

/* Makes a string of the text if result is MQY_OK, and frees the text. */
static mqy_result finish_string(const json_window *window, mqy_result result, growing_text *text,
                                json_t **value)
{
    *value = result == MQY_OK ? json_stringn_nocheck(text->bytes ? text->bytes : "", text->size) : NULL;
    free(text->bytes);
    return result == MQY_OK && !*value ? window_fail_no_memory(window) : result;
}

mqy_result json_read_scalar(json_window *window, json_t **value)
{
    if (take_word(window, "\"")) {
        growing_text text = {0};
        return finish_string(window, take_string(window, &text), &text, value);
    }
    *value = take_word(window, "null")    ? json_null()
             : take_word(window, "true")  ? json_true()
             : take_word(window, "false") ? json_false()
                                          : NULL;
    return *value ? MQY_OK : read_number(window, value);
}

static mqy_result take_until(json_window *window, uint64_t end, growing_text *text)
{
    while (window->position < end)
        TRY(append_character(window, window_take(window), text));
    return MQY_OK;
}

mqy_result json_read_spelling(json_window *window, uint64_t start, json_t **value)
{
    growing_text text = {0};
    uint64_t end = window->position;
    window->position = start;
    return finish_string(window, take_until(window, end, &text), &text, value);
}
