/* For tests: the system calls through which Memquay reaches the contents of files, in a table that can be
 * replaced to inject faults. memquay.h does not include it. */
#ifndef MEMQUAY_SYSTEM_CALLS_H
#define MEMQUAY_SYSTEM_CALLS_H

#include <memquay/core.h>

#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct iovec;
struct stat;

/* Each has the meaning of Linux's call of that name, sets errno, and is called from any thread. Which calls
 * an operation makes may change between releases. */
typedef struct mqy_system_calls {
    size_t struct_size;
    int (*openat)(int folder, const char *path, int flags, mode_t mode);
    int (*fstat)(int descriptor, struct stat *status);
    ssize_t (*pread)(int descriptor, void *to, size_t size, off_t offset);
    ssize_t (*pwrite)(int descriptor, const void *from, size_t size, off_t offset);
    int (*fsync)(int descriptor);
    int (*fallocate)(int descriptor, int mode, off_t offset, off_t size);
    int (*renameat)(int from_folder, const char *from, int to_folder, const char *to);
    void *(*mmap)(void *address, size_t size, int protection, int flags, int descriptor, off_t offset);
    int (*madvise)(void *address, size_t size, int advice);
    /* These two only ask whether a page is cached. */
    int (*mincore)(void *address, size_t size, unsigned char *pages);
    ssize_t (*preadv2)(int descriptor, const struct iovec *vectors, int count, off_t offset, int flags);
    /* Only where its result matters: after writes. */
    int (*close)(int descriptor);
} mqy_system_calls;

/* The table in use, whose slots are all set. It never changes, and lasts as long as the process. */
MQY_API const mqy_system_calls *mqy_system_calls_get(void);
/* Puts a copy in use, in the whole process. A NULL slot, or a NULL table, means the system's own. Calls that
 * are under way go on in the old functions. */
MQY_API mqy_result mqy_system_calls_set(const mqy_system_calls *calls);

#ifdef __cplusplus
}
#endif

#endif
