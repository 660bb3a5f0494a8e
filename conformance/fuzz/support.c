#include "support.h"

#include "base/text.h"

#include <memquay/system_calls.h>

#include <sys/mman.h>
#include <unistd.h>

static int (*served)(const char *path);

void invariant_failed(const char *file, int line, const char *invariant)
{
    fprintf(stderr, "%s:%d: does not hold: %s\nThe last error: ", file, line, invariant);
    text_print(stderr, mqy_last_error());
    fputc('\n', stderr);
    abort();
}

void check_message(const char *path)
{
    const char *message = mqy_last_error();
    CHECK(text_starts_with(message, path) && strlen(message) > strlen(path) + strlen(": "));
    json_t *as_utf8 = json_string(message);
    CHECK(as_utf8);
    json_decref(as_utf8);
    for (const unsigned char *byte = (const unsigned char *)message; *byte; byte++)
        CHECK(*byte >= ' ' && *byte != 0x7f && (*byte != 0xc2 || byte[1] >= 0xa0));
}

json_t *reference_json(const uint8_t *text, size_t size, bool *is_beyond_jansson)
{
    json_error_t error;
    *is_beyond_jansson = false;
    if (memchr(text, 0, size)) /* it takes one after a number, which JSON does not */
        return NULL;
    json_t *parsed = json_loadb((const char *)text, size, JSON_REJECT_DUPLICATES, &error);
    if (!parsed) {
        enum json_error_code cause = json_error_code(&error);
        *is_beyond_jansson = cause == json_error_null_character || cause == json_error_null_byte_in_key ||
                             cause == json_error_numeric_overflow || memmem(text, size, "NaN", 3) ||
                             memmem(text, size, "Infinity", 8);
    }
    return parsed;
}

char *text_of(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    CHECK(text);
    return text;
}

int memory_file(const void *data, size_t size)
{
    int descriptor = memfd_create("fuzz", 0);
    CHECK(descriptor >= 0 && write(descriptor, data, size) == (ssize_t)size);
    return descriptor;
}

static int open_served(int folder, const char *path, int flags, mode_t mode)
{
    (void)folder;
    (void)flags;
    (void)mode;
    int descriptor = served(path);
    errno = ENOENT;
    return descriptor;
}

void serve_files(int (*open_file)(const char *path))
{
    mqy_system_calls calls = {.struct_size = sizeof calls, .openat = open_served};
    if (!served)
        CHECK(mqy_system_calls_set(&calls) == MQY_OK);
    served = open_file;
}
