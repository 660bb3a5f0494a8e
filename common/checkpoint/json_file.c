/* JSON's objects and arrays. */
#include "checkpoint/format.h"
#include "checkpoint/json_window.h"

#include <stdlib.h>

typedef struct json_reader {
    json_window window;
    size_t depth;
    bool is_in_text_entry;
    json_entry_function *take;
    void *user;
} json_reader;

static mqy_result read_value(json_reader *reader, json_t **value);

static int peek_past_spaces(json_window *window)
{
    int byte;
    while ((byte = window_peek(window)) == ' ' || byte == '\t' || byte == '\r' || byte == '\n')
        window->position++;
    return byte;
}

static bool take_mark(json_window *window, char mark)
{
    bool is_there = peek_past_spaces(window) == mark;
    window->position += is_there;
    return is_there;
}

static mqy_result read_as_text(json_reader *reader, json_t **value)
{
    bool is_string = peek_past_spaces(&reader->window) == '"';
    uint64_t start = reader->window.position;
    TRY(read_value(reader, value));
    if (is_string)
        return MQY_OK;
    json_decref(*value);
    return json_read_spelling(&reader->window, start, value);
}

/* The outermost object keeps only its names. */
static mqy_result read_named_value(json_reader *reader, json_t *object, const char *name)
{
    json_window *window = &reader->window;
    const json_file *file = window->file;
    if (json_object_get(object, name))
        return FAIL(MQY_ERROR_FORMAT, "%s: the %s has a duplicate of \"%.200s\"", file->path, file->what,
                    name);
    if (!take_mark(window, ':'))
        return window_fail_syntax(window, "':' expected");
    if (reader->depth == 1)
        reader->is_in_text_entry = file->text_entry && strcmp(name, file->text_entry) == 0;
    json_t *value;
    TRY(reader->depth == 2 && reader->is_in_text_entry ? read_as_text(reader, &value)
                                                       : read_value(reader, &value));
    if (reader->depth == 1) {
        mqy_result result = reader->take(reader->user, name, value);
        json_decref(value);
        TRY(result);
        value = json_null();
    }
    return json_object_set_new_nocheck(object, name, value) == 0 ? MQY_OK : window_fail_no_memory(window);
}

static mqy_result read_member(json_reader *reader, json_t *object)
{
    if (peek_past_spaces(&reader->window) != '"')
        return window_fail_syntax(&reader->window, "a name in double quotes expected");
    json_t *name;
    TRY(json_read_scalar(&reader->window, &name));
    mqy_result result = read_named_value(reader, object, json_string_value(name));
    json_decref(name);
    return result;
}

static mqy_result read_element(json_reader *reader, json_t *array)
{
    json_t *value;
    TRY(read_value(reader, &value));
    return json_array_append_new(array, value) == 0 ? MQY_OK : window_fail_no_memory(&reader->window);
}

static mqy_result fill_container(json_reader *reader, json_t *container)
{
    json_window *window = &reader->window;
    bool is_object = json_is_object(container);
    char closing = is_object ? '}' : ']';
    if (reader->depth > DEEPEST_JSON) /* the file may have changed since its limits were checked */
        return window_fail_syntax(window, "less nesting expected");
    if (take_mark(window, closing))
        return MQY_OK;
    do
        TRY(is_object ? read_member(reader, container) : read_element(reader, container));
    while (take_mark(window, ','));
    if (!take_mark(window, closing))
        return window_fail_syntax(window, is_object ? "',' or '}' expected" : "',' or ']' expected");
    return MQY_OK;
}

static mqy_result read_value(json_reader *reader, json_t **value)
{
    if (take_mark(&reader->window, '{'))
        *value = json_object();
    else if (take_mark(&reader->window, '['))
        *value = json_array();
    else
        return json_read_scalar(&reader->window, value);
    if (!*value)
        return window_fail_no_memory(&reader->window);
    reader->depth++;
    mqy_result result = fill_container(reader, *value);
    reader->depth--;
    if (result != MQY_OK)
        json_decref(*value);
    return result;
}

static mqy_result read_text(json_reader *reader)
{
    json_window *window = &reader->window;
    if (peek_past_spaces(window) != '{') {
        TRY(window->result);
        return FAIL(MQY_ERROR_FORMAT, "%s: the %s is not a JSON object", window->file->path,
                    window->file->what);
    }
    uint64_t brace = window->position;
    TRY(json_check_limits(window));
    window->position = brace;
    json_t *names;
    TRY(read_value(reader, &names));
    json_decref(names);
    return peek_past_spaces(window) == EOF ? window->result : window_fail_syntax(window, "the end expected");
}

mqy_result json_file_read(const json_file *file, json_entry_function *take, void *user)
{
    if (file->size > LARGEST_JSON)
        return FAIL(MQY_ERROR_FORMAT, "%s: the %s has %" PRIu64 " bytes, and the limit is %" PRIu64,
                    file->path, file->what, file->size, LARGEST_JSON);
    json_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return FAIL_NO_MEMORY(file->path);
    reader->window.file = file;
    reader->take = take;
    reader->user = user;
    mqy_result result = read_text(reader);
    free(reader);
    return result;
}
