/* Small helpers that need only the public API, so that every part of the project can share them. */
#ifndef MEMQUAY_BASE_SUPPORT_H
#define MEMQUAY_BASE_SUPPORT_H

#include <memquay/core.h>

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#define TRY(call)                  \
    do {                           \
        mqy_result tried = (call); \
        if (tried != MQY_OK)       \
            return tried;          \
    } while (0)

/* Words the thread's last error, and has the value of result. */
#define FAIL(result, ...) (mqy_set_last_error(__VA_ARGS__), (result))
#define FAIL_NO_MEMORY(what) FAIL(MQY_ERROR_OUT_OF_MEMORY, "out of host memory for %s", what)

#define REQUIRE(argument)                                                                   \
    do {                                                                                    \
        if (!(argument))                                                                    \
            return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %s is NULL", __func__, #argument); \
    } while (0)

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline int compare_u64(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static inline uint64_t divide_up(uint64_t value, uint64_t unit)
{
    return value / unit + (value % unit != 0);
}

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
    return divide_up(value, unit) * unit;
}

/* Fails with errno's cause, as "PATH: cannot ACTION: cause". */
static inline mqy_result fail_errno(const char *path, const char *action)
{
    int cause = errno;
    char text[128];
    mqy_set_last_error("%s: cannot %s: %s", path, action, strerror_r(cause, text, sizeof text));
    if (cause == ENOENT || cause == ENOTDIR)
        return MQY_ERROR_NOT_FOUND;
    return cause == ENOMEM ? MQY_ERROR_OUT_OF_MEMORY : MQY_ERROR_IO;
}

/* As memset, for a small struct on a hot path. GCC would use a string instruction, which is slow to start. */
static inline void zero_small(void *memory, size_t size)
{
#pragma GCC unroll 16
    for (size_t at = 0; at < size; at += 32)
        memset((char *)memory + at, 0, min_u64(size - at, 32));
}

#endif
