/* Jansson parses each name and each value. Only the punctuation between them is read here. */
#include "checkpoint/format.h"
#include "checkpoint/json_window.h"

#include <stdlib.h>

enum {
    MOST_TRIES = 8
};

typedef struct json_reader {
    json_window *window;
    json_t *names; /* so far */
    json_entry_function *take;
    void *user;
} json_reader;

static mqy_result fail_no_memory(const json_file *file)
{
    return FAIL(MQY_ERROR_OUT_OF_MEMORY, "%s: out of host memory for the %s", file->path, file->what);
}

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

static size_t feed_jansson(void *to, size_t room, void *from)
{
    json_window *window = from;
    if (errno == ENOMEM || window_peek(window) == EOF)
        return 0;
    uint64_t used = window->position - window->start;
    size_t size = min_u64(room, window->length - used);
    memcpy(to, window->bytes + used, size);
    window->position += size;
    return size;
}

/* Returns false if an allocation may have failed. Where its buffer cannot grow, Jansson drops a character and
 * goes on. */
static bool load_value(json_window *window, uint64_t start, json_t **value, json_error_t *error)
{
    window->position = start;
    errno = 0;
    *value = json_load_callback(feed_jansson, window,
                                JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, error);
    window->position = start + (uint64_t)error->position;
    if (errno != ENOMEM)
        return true;
    json_decref(*value);
    return false;
}

static mqy_result parse_value(json_window *window, json_t **value)
{
    uint64_t start = window->position;
    json_error_t error = {0};
    /* glibc's malloc also leaves ENOMEM behind when it has succeeded in another way. */
    for (int tries = 1; !load_value(window, start, value, &error); tries++) {
        if (tries == MOST_TRIES)
            return fail_no_memory(window->file);
    }
    if (*value)
        return MQY_OK;
    TRY(window->result);
    if (error.text[0] == '\0')
        return fail_no_memory(window->file);
    return window_fail_syntax(window, error.text);
}

static mqy_result read_named_value(const json_reader *reader, const char *name)
{
    json_window *window = reader->window;
    if (json_object_get(reader->names, name))
        return FAIL(MQY_ERROR_FORMAT, "%s: the %s has a duplicate of \"%.200s\"", window->file->path,
                    window->file->what, name);
    if (json_object_set_new(reader->names, name, json_null()) != 0)
        return fail_no_memory(window->file);
    if (!take_mark(window, ':'))
        return window_fail_syntax(window, "':' expected");
    json_t *value;
    TRY(parse_value(window, &value));
    mqy_result result = reader->take(reader->user, name, value);
    json_decref(value);
    return result;
}

static mqy_result read_entry(const json_reader *reader)
{
    if (peek_past_spaces(reader->window) != '"')
        return window_fail_syntax(reader->window, "a name in double quotes expected");
    json_t *name;
    TRY(parse_value(reader->window, &name));
    mqy_result result = read_named_value(reader, json_string_value(name));
    json_decref(name);
    return result;
}

static mqy_result read_object(const json_reader *reader)
{
    json_window *window = reader->window;
    if (peek_past_spaces(window) != '{') {
        TRY(window->result);
        return FAIL(MQY_ERROR_FORMAT, "%s: the %s is not a JSON object", window->file->path,
                    window->file->what);
    }
    uint64_t brace = window->position;
    TRY(json_check_limits(window));
    window->position = brace + 1;
    if (!take_mark(window, '}')) {
        do
            TRY(read_entry(reader));
        while (take_mark(window, ','));
        if (!take_mark(window, '}'))
            return window_fail_syntax(window, "',' or '}' expected");
    }
    return peek_past_spaces(window) == EOF ? window->result : window_fail_syntax(window, "the end expected");
}

mqy_result json_file_read(const json_file *file, json_entry_function *take, void *user)
{
    if (file->size > LARGEST_JSON)
        return FAIL(MQY_ERROR_FORMAT, "%s: the %s has %" PRIu64 " bytes, and the limit is %" PRIu64,
                    file->path, file->what, file->size, LARGEST_JSON);
    json_reader reader = {calloc(1, sizeof *reader.window), json_object(), take, user};
    if (reader.window)
        reader.window->file = file;
    mqy_result result = reader.window && reader.names ? read_object(&reader) : fail_no_memory(file);
    json_decref(reader.names);
    free(reader.window);
    return result;
}
