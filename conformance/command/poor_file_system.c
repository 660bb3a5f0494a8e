/* A library to preload, under which calls fail as on a network or FUSE file system. POOR_rename=38 makes
 * every rename fail with that errno, and likewise for the other names below. */
#undef _FORTIFY_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

#define FAILS(name) fails("POOR_" #name)

static bool fails(const char *variable)
{
    const char *cause = getenv(variable);
    if (cause)
        errno = (int)strtol(cause, NULL, 10);
    return cause != NULL;
}

static bool is_written_file(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
           (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

static bool is_temporary(int descriptor)
{
    char link[64];
    char path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/.memquay-");
}

int renameat(int folder, const char *from, int other, const char *to)
{
    if (FAILS(rename) || (faccessat(other, to, F_OK, 0) == 0 && FAILS(rename_over)))
        return -1;
    return (int)syscall(SYS_renameat2, folder, from, other, to, 0);
}

int link(const char *from, const char *to)
{
    return FAILS(link) ? -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int unlink(const char *path)
{
    return !strstr(path, ".memquay-") && FAILS(unlink_old) ? -1 : unlinkat(AT_FDCWD, path, 0);
}

int fsync(int descriptor)
{
    if (is_written_file(descriptor) ? FAILS(sync_file) : FAILS(sync_folder))
        return -1;
    return (int)syscall(SYS_fsync, descriptor);
}

int syncfs(int descriptor)
{
    return FAILS(sync_folder) ? -1 : (int)syscall(SYS_fsync, descriptor);
}

int close(int descriptor)
{
    bool is_written = is_written_file(descriptor);
    int result = (int)syscall(SYS_close, descriptor);
    return is_written && FAILS(close) ? -1 : result;
}

ssize_t pwrite(int descriptor, const void *from, size_t size, off_t offset)
{
    if (!is_temporary(descriptor) && FAILS(write_copy))
        return -1;
    return syscall(SYS_pwrite64, descriptor, from, size, offset);
}

int fchown(int descriptor, uid_t owner, gid_t group)
{
    return FAILS(chown) ? -1 : (int)syscall(SYS_fchown, descriptor, owner, group);
}

int fchmod(int descriptor, mode_t mode)
{
    return FAILS(chmod) ? -1 : (int)syscall(SYS_fchmod, descriptor, mode);
}

int fsetxattr(int descriptor, const char *name, const void *value, size_t size, int flags)
{
    return FAILS(set_attribute) ? -1 : (int)syscall(SYS_fsetxattr, descriptor, name, value, size, flags);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
