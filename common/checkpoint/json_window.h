/* The JSON text in a range of a file, seen through a window, so that it is never in memory as a whole. */
#ifndef MEMQUAY_CHECKPOINT_JSON_WINDOW_H
#define MEMQUAY_CHECKPOINT_JSON_WINDOW_H

#include "base/regular_file.h"
#include "checkpoint/json_file.h"

#include <stdio.h>

typedef struct json_window {
    const json_file *file;
    uint64_t position;      /* in the text, as start is; it may be moved either way */
    uint64_t start, length; /* of bytes */
    mqy_result result;      /* a read that fails looks like the end, so check this before any other error */
    unsigned char bytes[64 * KIB];
} json_window;

/* The byte at the position, or EOF. */
static inline int window_peek(json_window *window)
{
    if (window->position - window->start >= window->length) {
        const json_file *file = window->file;
        if (window->position >= file->size || window->result != MQY_OK)
            return EOF;
        window->start = window->position;
        window->length = min_u64(file->size - window->start, sizeof window->bytes);
        window->result = regular_file_read(file->descriptor, file->path, file->offset + window->start,
                                           window->length, window->bytes);
        if (window->result != MQY_OK) {
            window->length = 0;
            return EOF;
        }
    }
    return window->bytes[window->position - window->start];
}

static inline int window_take(json_window *window)
{
    int byte = window_peek(window);
    window->position += byte != EOF;
    return byte;
}

static inline mqy_result window_fail_syntax(const json_window *window, const char *cause)
{
    TRY(window->result);
    return FAIL(MQY_ERROR_FORMAT, "%s: the %s is not valid JSON: %s, at its byte %" PRIu64,
                window->file->path, window->file->what, cause, window->position);
}

static inline mqy_result window_fail_no_memory(const json_window *window)
{
    return FAIL(MQY_ERROR_OUT_OF_MEMORY, "%s: out of host memory for the %s", window->file->path,
                window->file->what);
}

/* Reads the string, number or word at the position. */
mqy_result json_read_scalar(json_window *window, json_t **value);
/* Gives the text from start to the position as a string. */
mqy_result json_read_spelling(json_window *window, uint64_t start, json_t **value);

/* Goes over the object at the position, without parsing it, and refuses one that passes a limit. */
mqy_result json_check_limits(json_window *window);

#endif
