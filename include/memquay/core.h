/* Results, errors, the version, and the names of the opaque objects. */
#ifndef MEMQUAY_CORE_H
#define MEMQUAY_CORE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MQY_VERSION_MAJOR 0
#define MQY_VERSION_MINOR 1
#define MQY_VERSION_PATCH 0

#if defined(__GNUC__)
#define MQY_API __attribute__((visibility("default")))
#define MQY_PRINTF(format_index, first_value) __attribute__((format(printf, format_index, first_value)))
#else
#define MQY_API
#define MQY_PRINTF(format_index, first_value)
#endif

/* Failures are negative, and mqy_last_error() explains each. Any call may give INVALID_ARGUMENT, VERSION or
 * OUT_OF_MEMORY, and any that reaches a driver DRIVER, DEVICE_LOST or UNSUPPORTED. A call's comment names the
 * failures that are particular to it. A call that fails to make an object sets its handle to NULL. */
typedef enum mqy_result {
    MQY_OK = 0,
    MQY_NOT_READY = 1,               /* not a failure: the work is still running */
    MQY_ERROR_INVALID_ARGUMENT = -1, /* such as NULL, an unknown flag, or another context's object */
    MQY_ERROR_OUT_OF_RANGE = -2,     /* a range that leaves its object, or an index past the last */
    MQY_ERROR_OUT_OF_MEMORY = -3,    /* of the host or a device, after eviction has been tried */
    MQY_ERROR_UNSUPPORTED = -4,      /* the request is valid, but this device or release cannot do it */
    MQY_ERROR_NOT_FOUND = -5,        /* no such file, name or entry */
    MQY_ERROR_BUSY = -6,             /* an open view or mapping is in the way, or it would wait for itself */
    MQY_ERROR_READ_ONLY = -7,        /* a write that the object's policy, flags or usage forbid */
    MQY_ERROR_IO = -8,               /* the system refused a file operation */
    MQY_ERROR_END_OF_FILE = -9,      /* a file is shorter than the read */
    MQY_ERROR_FORMAT = -10,          /* a file is malformed or damaged */
    MQY_ERROR_VERSION = -11,         /* a struct or a file is newer than the library */
    MQY_ERROR_DRIVER = -12,          /* any other failure of a driver */
    MQY_ERROR_DEVICE_LOST = -13,     /* the device has hung or faulted, or was reset */
    MQY_ERROR_CANCELLED = -14        /* by a progress function, or mqy_file_cancel */
} mqy_result;

typedef struct mqy_device mqy_device;
typedef struct mqy_context mqy_context;
typedef struct mqy_queue mqy_queue;
typedef struct mqy_event mqy_event;
typedef struct mqy_buffer mqy_buffer;
typedef struct mqy_image mqy_image;
typedef struct mqy_view mqy_view;
typedef struct mqy_file mqy_file;

/* The running library's version, as "major.minor.patch". */
MQY_API const char *mqy_version(void);

/* The enumerator's name, such as "MQY_ERROR_IO". Never NULL. */
MQY_API const char *mqy_result_name(mqy_result result);

/* The calling thread's latest failure: what was tried, with which values, and the cause. It is ""
 * before the first, and valid until the thread's next call. Paths and names appear in it unescaped. */
MQY_API const char *mqy_last_error(void);

/* Sets the calling thread's latest failure, for libraries built on this one. mqy_last_error() may be
 * among the values. */
MQY_API void mqy_set_last_error(const char *format, ...) MQY_PRINTF(1, 2);

#ifdef __cplusplus
}
#endif

#endif
