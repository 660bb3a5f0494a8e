#include "system.h"

#include "injector.h"
#include "ledger.h"
#include "next.h"

#include <memquay/system_calls.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static bool fails(const char *call, int cause)
{
    if (!injector_strikes(FAULT_SYSTEM, call))
        return false;
    errno = cause;
    return true;
}

/* ---- The table ---- */

#define IN_TABLE(type, name, cause, parameters, arguments)      \
    static type table_##name parameters                         \
    {                                                           \
        return fails(#name, cause) ? (type)-1 : name arguments; \
    }

/* clang-format off */
IN_TABLE(int, openat, EIO, (int folder, const char *path, int flags, mode_t mode), (folder, path, flags, mode))
IN_TABLE(int, fstat, EIO, (int file, struct stat *status), (file, status))
IN_TABLE(ssize_t, pread, EIO, (int file, void *to, size_t size, off_t at), (file, to, size, at))
IN_TABLE(ssize_t, pwrite, ENOSPC, (int file, const void *from, size_t size, off_t at), (file, from, size, at))
IN_TABLE(int, fallocate, ENOSPC, (int file, int mode, off_t at, off_t size), (file, mode, at, size))
IN_TABLE(int, renameat, EIO, (int folder, const char *from, int other, const char *to), (folder, from, other, to))
IN_TABLE(void *, mmap, EIO, (void *start, size_t size, int protection, int flags, int file, off_t at),
         (start, size, protection, flags, file, at))
IN_TABLE(int, madvise, EIO, (void *start, size_t size, int advice), (start, size, advice))
IN_TABLE(int, mincore, EIO, (void *start, size_t size, unsigned char *pages), (start, size, pages))
IN_TABLE(ssize_t, preadv2, EIO, (int file, const struct iovec *vectors, int count, off_t at, int flags),
         (file, vectors, count, at, flags))

/* No power is cut here, and the disk would take most of a sweep's time. */
static int table_fsync(int file)
/* clang-format on */
{
    (void)file;
    return fails("fsync", EIO) ? -1 : 0;
}

mqy_result system_faults_install(void)
{
    return mqy_system_calls_set(&(mqy_system_calls){.struct_size = sizeof(mqy_system_calls),
                                                    .openat = table_openat,
                                                    .fstat = table_fstat,
                                                    .pread = table_pread,
                                                    .pwrite = table_pwrite,
                                                    .fsync = table_fsync,
                                                    .fallocate = table_fallocate,
                                                    .renameat = table_renameat,
                                                    .mmap = table_mmap,
                                                    .madvise = table_madvise,
                                                    .mincore = table_mincore,
                                                    .preadv2 = table_preadv2});
}

/* ---- The rest, which the public table need not have ---- */

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */

#define IN_LIBC(type, name, failure, cause, parameters, arguments)                                  \
    REPLACES_LIBC type name parameters                                                              \
    {                                                                                               \
        return ledger_is_product(CALLER) && fails(#name, cause) ? (failure) : NEXT(name) arguments; \
    }

/* clang-format off */
IN_LIBC(int, mkdir, -1, ENOSPC, (const char *path, mode_t mode), (path, mode))
IN_LIBC(int, mkdirat, -1, ENOSPC, (int folder, const char *path, mode_t mode), (folder, path, mode))
IN_LIBC(int, flock, -1, EIO, (int file, int operation), (file, operation))
IN_LIBC(int, linkat, -1, EIO, (int folder, const char *from, int other, const char *to, int flags),
        (folder, from, other, to, flags))
IN_LIBC(int, unlinkat, -1, EIO, (int folder, const char *path, int flags), (folder, path, flags))
IN_LIBC(int, fstatat, -1, EIO, (int folder, const char *path, struct stat *status, int flags),
        (folder, path, status, flags))
IN_LIBC(struct dirent *, readdir, NULL, EIO, (DIR *listing), (listing))
IN_LIBC(ssize_t, getrandom, -1, EIO, (void *to, size_t size, unsigned flags), (to, size, flags))

REPLACES_LIBC int syncfs(int file)
/* clang-format on */
{
    return table_fsync(file);
}

/* Linux closes the descriptor whatever it returns. */
REPLACES_LIBC int close(int file)
{
    int result = NEXT(close)(file);
    return ledger_is_product(CALLER) && fails(__func__, EIO) ? -1 : result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
