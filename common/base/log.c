#include "base/log.h"

#include "base/text.h"

#include <stdarg.h>

static mqy_log_level threshold; /* set once, while the settings are read */

static MQY_PRINTF(2, 0) void print_line(const char *label, const char *format, va_list values)
{
    char line[2048];
    vsnprintf(line, sizeof line, format, values);
    flockfile(stderr);
    fprintf(stderr, "memquay: %s: ", label);
    text_print(stderr, line);
    fputc('\n', stderr);
    funlockfile(stderr);
}

void log_set_level(mqy_log_level level)
{
    threshold = level;
}

bool log_wants(mqy_log_level level)
{
    return level <= threshold && level != MQY_LOG_OFF;
}

void log_line(mqy_log_level level, const char *format, ...)
{
    static const char *const labels[] = {"note", "error", "warning", "info", "debug"};
    if (!log_wants(level))
        return;
    va_list values;
    va_start(values, format);
    print_line(labels[level], format, values);
    va_end(values);
}

void log_always(const char *label, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    print_line(label, format, values);
    va_end(values);
}
