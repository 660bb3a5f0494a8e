/* Counts brackets, commas and colons. Whether they make valid JSON is found out later. */
#include "checkpoint/format.h"
#include "checkpoint/json_window.h"

typedef struct census {
    size_t depth;
    size_t entries;
    /* Of the current entry. */
    char name[201];
    bool is_long;
    size_t members, values;
} census;

/* Keeps its start, as it is spelled, if there is room. */
static void skip_string(json_window *window, char *start, size_t room)
{
    size_t kept = 0;
    bool is_escaped = false;
    for (int byte; (byte = window_take(window)) != EOF && (byte != '"' || is_escaped);) {
        is_escaped = byte == '\\' && !is_escaped;
        if (kept + 1 < room)
            start[kept++] = (char)byte;
    }
    if (room > 0)
        start[kept] = '\0';
}

static mqy_result count_entry(const json_file *file, census *seen)
{
    seen->is_long = strcmp(seen->name, file->long_entry) == 0;
    seen->members = 0;
    seen->values = 0;
    if (!seen->is_long && ++seen->entries > MOST_TENSORS)
        return FAIL(MQY_ERROR_FORMAT, "%s: the %s passes the limit of %d %s", file->path, file->what,
                    MOST_TENSORS, file->entries);
    return MQY_OK;
}

static mqy_result count_value(const json_file *file, census *seen)
{
    if (seen->depth < 2)
        return MQY_OK;
    bool is_member = seen->is_long && seen->depth == 2;
    size_t *count = is_member ? &seen->members : &seen->values;
    size_t limit = is_member ? MOST_TENSORS : MOST_VALUES_IN_ENTRY;
    if (++*count > limit)
        return FAIL(MQY_ERROR_FORMAT, "%s: \"%s\" in the %s passes the limit of %zu %s", file->path,
                    seen->name, file->what, limit, is_member ? "entries" : "values");
    return MQY_OK;
}

static mqy_result count_bracket(const json_file *file, census *seen)
{
    if (++seen->depth > DEEPEST_JSON)
        return FAIL(MQY_ERROR_FORMAT, "%s: the %s passes the limit of %d levels of nesting", file->path,
                    file->what, DEEPEST_JSON);
    return count_value(file, seen);
}

mqy_result json_check_limits(json_window *window)
{
    census seen = {0};
    do {
        int byte = window_take(window);
        if (byte == EOF)
            break;
        if (byte == '\0') /* a download has only made room for the rest */
            return window_fail_syntax(window, "a zero byte");
        if (byte == '"')
            skip_string(window, seen.name, seen.depth == 1 ? sizeof seen.name : 0);
        else if (byte == '{' || byte == '[')
            TRY(count_bracket(window->file, &seen));
        else if (byte == '}' || byte == ']')
            seen.depth--;
        else if (byte == ',')
            TRY(count_value(window->file, &seen));
        else if (byte == ':' && seen.depth == 1)
            TRY(count_entry(window->file, &seen));
    } while (seen.depth > 0);
    return window->result;
}
