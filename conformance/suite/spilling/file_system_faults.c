#include "file_system_faults.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#define REPLACES_LIBC __attribute__((visibility("default")))

struct file_system_faults file_system;

int end_faults_and_tear_down(void **state)
{
    file_system.lock_error = 0;
    file_system.link_error = 0;
    file_system.seems_remote = false;
    file_system.write_back = (write_back_function *)NULL;
    return fixture_tear_down(state);
}

int refuse_with(int cause)
{
    errno = cause;
    return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

REPLACES_LIBC int flock(int descriptor, int operation)
{
    int cause = file_system.lock_error;
    if (cause == 0)
        return (int)syscall(SYS_flock, descriptor, operation);
    return cause == EVERY_LOCK_IS_GRANTED ? 0 : refuse_with(cause);
}

REPLACES_LIBC int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    int cause = file_system.link_error;
    return cause ? refuse_with(cause) : (int)syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
}

REPLACES_LIBC int fstatfs(int descriptor, struct statfs *status)
{
    int result = (int)syscall(SYS_fstatfs, descriptor, status);
    if (file_system.seems_remote)
        status->f_type = NFS_SUPER_MAGIC;
    return result;
}

REPLACES_LIBC int sync_file_range(int descriptor, off_t offset, off_t size, unsigned flags)
{
    write_back_function *replacement = file_system.write_back;
    return replacement ? replacement(descriptor)
                       : (int)syscall(SYS_sync_file_range, descriptor, offset, size, flags);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
