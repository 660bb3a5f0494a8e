#include "intel/device/settings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const device_profile profiles[] = {
    /* name, PCI id, revision, compute engines, copy engines, memory */
    {"dg2", 0x56a0, 0x08, 4, 1, 16 * GIB}, /* Arc A770 */
    {"bmg", 0xe20b, 0x00, 1, 1, 12 * GIB}, /* Arc B580 */
    {"pvc", 0x0bda, 0x2f, 4, 9, 48 * GIB}, /* Data Center GPU Max 1100 */
    {"mtl", 0x7d55, 0x08, 1, 1, 0},        /* the graphics of a Core Ultra 100H */
};

static simulator_settings chosen;

static bool is_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && strcmp(value, "1") == 0;
}

static device_profile profile_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(profiles); i++)
        if (strcmp(profiles[i].name, name) == 0)
            return profiles[i];
    violation("setting", "MEMQUAY_I915_PROFILE names no profile");
}

static uint64_t parse_mebibytes(const char *text)
{
    char *end;
    uint64_t count = strtoull(text, &end, 10);
    if (*end || count == 0 || count > UINT32_MAX)
        violation("setting", "MEMQUAY_I915_MEMORY_MIB is \"%s\"; give a number, such as 512", text);
    return count * MIB;
}

static void read_settings(void)
{
    chosen.profile = profile_named(getenv("MEMQUAY_I915_PROFILE"));
    const char *memory = getenv("MEMQUAY_I915_MEMORY_MIB");
    if (memory && chosen.profile.memory > 0)
        chosen.profile.memory = parse_mebibytes(memory);
    chosen.takes_read_only_pages = is_on("MEMQUAY_I915_TAKES_READ_ONLY");
    chosen.is_verbose = is_on("MEMQUAY_I915_VERBOSE");
}

const simulator_settings *settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &chosen;
}

void trace(const char *format, ...)
{
    if (!settings()->is_verbose)
        return;
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "i915: %s\n", line);
}

uint64_t ticks_now(void)
{
    uint64_t now = engine_now();
    return now / NANOSECONDS_PER_SECOND * TICKS_PER_SECOND +
           now % NANOSECONDS_PER_SECOND * TICKS_PER_SECOND / NANOSECONDS_PER_SECOND;
}
