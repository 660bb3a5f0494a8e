#include "output.h"

#include "base/text.h"

#include <stdlib.h>
#include <time.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

size_text format_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1000;
    size_text formatted;
    snprintf(formatted.text, sizeof formatted.text, "%.*f %s", unit > 0, amount, units[unit]);
    return formatted;
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    char *clean = malloc(strlen(text) * strlen(REPLACEMENT_CHARACTER) + 1);
    if (!clean)
        return NULL;
    char *end = clean;
    while (*text) {
        size_t size = text_character_size(text);
        end = size > 0 ? mempcpy(end, text, size) : stpcpy(end, REPLACEMENT_CHARACTER);
        text += size > 0 ? size : 1;
    }
    json_t *string = json_stringn(clean, (size_t)(end - clean));
    free(clean);
    return string;
}

mqy_result add_to_list(json_t *report, const char *list, json_t *entry)
{
    if (json_array_append_new(json_object_get(report, list), entry) != 0)
        return FAIL_NO_MEMORY("the report");
    return MQY_OK;
}

/* DEL is the one control that Jansson leaves as it is. */
static int print_piece(const char *piece, size_t size, void *unused)
{
    (void)unused;
    for (size_t i = 0; i < size; i++) {
        if (piece[i] == '\x7f')
            fputs("\\u007F", stdout);
        else
            putchar(piece[i]);
    }
    return 0;
}

mqy_result print_json(json_t *report)
{
    if (!report)
        return FAIL_NO_MEMORY("the report");
    json_dump_callback(report, print_piece, NULL,
                       JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(report);
    return MQY_OK;
}

void print_error(void)
{
    fputs("memquay: ", stderr);
    text_print(stderr, mqy_last_error());
    fputc('\n', stderr);
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
