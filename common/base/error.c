#include "base/failure.h"

#include <stdarg.h>
#include <stdio.h>

#define STRING_OF(token) #token
#define VERSION_STRING(major, minor, patch) STRING_OF(major) "." STRING_OF(minor) "." STRING_OF(patch)
#define NAME_CASE(result) \
    case result:          \
        return #result

/* Room for a path of PATH_MAX and the cause after it. */
enum {
    MESSAGE_SIZE = 5120
};

static _Thread_local char last_error[MESSAGE_SIZE];

const char *mqy_version(void)
{
    return VERSION_STRING(MQY_VERSION_MAJOR, MQY_VERSION_MINOR, MQY_VERSION_PATCH);
}

const char *mqy_result_name(mqy_result result)
{
    switch (result) {
        NAME_CASE(MQY_OK);
        NAME_CASE(MQY_NOT_READY);
        NAME_CASE(MQY_ERROR_INVALID_ARGUMENT);
        NAME_CASE(MQY_ERROR_OUT_OF_RANGE);
        NAME_CASE(MQY_ERROR_OUT_OF_MEMORY);
        NAME_CASE(MQY_ERROR_UNSUPPORTED);
        NAME_CASE(MQY_ERROR_NOT_FOUND);
        NAME_CASE(MQY_ERROR_BUSY);
        NAME_CASE(MQY_ERROR_READ_ONLY);
        NAME_CASE(MQY_ERROR_IO);
        NAME_CASE(MQY_ERROR_END_OF_FILE);
        NAME_CASE(MQY_ERROR_FORMAT);
        NAME_CASE(MQY_ERROR_VERSION);
        NAME_CASE(MQY_ERROR_DRIVER);
        NAME_CASE(MQY_ERROR_DEVICE_LOST);
        NAME_CASE(MQY_ERROR_CANCELLED);
    }
    return "an unknown result";
}

const char *mqy_last_error(void)
{
    return last_error;
}

void mqy_set_last_error(const char *format, ...)
{
    char message[MESSAGE_SIZE]; /* last_error may be among the values */
    message[0] = '\0';
    va_list values;
    va_start(values, format);
    if (format)
        vsnprintf(message, sizeof message, format, values);
    va_end(values);
    memcpy(last_error, message, strlen(message) + 1);
}

void error_set_fixed_words(const char *words)
{
    memcpy(last_error, words, strlen(words) + 1);
}
