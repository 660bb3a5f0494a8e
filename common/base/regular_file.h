/* Opening, reading and writing regular files, with errors that name them. */
#ifndef MEMQUAY_BASE_REGULAR_FILE_H
#define MEMQUAY_BASE_REGULAR_FILE_H

#include "base/support.h"

#include <memquay/system_calls.h>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define AS_FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* Linux's own ENOTSUPP, which libc does not name, but which network file systems let through. */
#define KERNELS_NOT_SUPPORTED 524

/* A system call, through the table that tests may replace. */
#define SYSTEM_CALL(name, ...) (mqy_system_calls_get()->name(__VA_ARGS__))

/* It fails for anything but a regular file. */
static inline mqy_result regular_file_status(int descriptor, const char *path, struct stat *status)
{
    while (SYSTEM_CALL(fstat, descriptor, status) != 0) {
        if (errno != EINTR)
            return fail_errno(path, "get its size");
    }
    if (!S_ISREG(status->st_mode))
        return FAIL(MQY_ERROR_IO, "%s: is %s", path,
                    S_ISDIR(status->st_mode) ? "a folder" : "not a regular file");
    return MQY_OK;
}

static inline mqy_result regular_file_size(int descriptor, const char *path, uint64_t *size)
{
    struct stat status;
    TRY(regular_file_status(descriptor, path, &status));
    *size = (uint64_t)status.st_size;
    return MQY_OK;
}

static inline int open_uninterrupted(int folder, const char *path, int flags, mode_t mode)
{
    int opened;
    do
        opened = SYSTEM_CALL(openat, folder, path, flags | O_CLOEXEC | O_NOCTTY, mode);
    while (opened < 0 && errno == EINTR);
    return opened;
}

/* Returns a descriptor, which may be of any kind of file, or -1 with errno set. It does not wait for a FIFO's
 * other end, but it does for the holder of a lease, such as a file server, whom the system gives a deadline.
 */
static inline int regular_file_try_open_at(int folder, const char *path, int flags, mode_t mode)
{
    int opened = open_uninterrupted(folder, path, flags | O_NONBLOCK, mode);
    if (opened < 0)
        return errno == EWOULDBLOCK ? open_uninterrupted(folder, path, flags, mode) : -1;
    fcntl(opened, F_SETFL, flags); /* FUSE would pass O_NONBLOCK on with each read */
    return opened;
}

static inline int regular_file_try_open(const char *path, int flags)
{
    return regular_file_try_open_at(AT_FDCWD, path, flags, 0666);
}

static inline mqy_result regular_file_open(const char *path, int flags, int *descriptor, uint64_t *size)
{
    int opened = regular_file_try_open(path, flags);
    if (opened < 0)
        return fail_errno(path, "open");
    mqy_result result = regular_file_size(opened, path, size);
    if (result != MQY_OK) {
        close(opened);
        return result;
    }
    *descriptor = opened;
    return MQY_OK;
}

/* Reads all size bytes, through short reads and interruptions. */
static inline mqy_result regular_file_read(int descriptor, const char *path, uint64_t offset, uint64_t size,
                                           void *to)
{
    for (uint64_t done = 0; done < size;) {
        ssize_t got = SYSTEM_CALL(pread, descriptor, (char *)to + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno == ESTALE)
            return FAIL(MQY_ERROR_IO,
                        "%s: cannot read: it has been replaced or removed on its server. Open it again",
                        path);
        if (got < 0 && errno != EINTR)
            return fail_errno(path, "read");
        if (got == 0)
            return FAIL(MQY_ERROR_END_OF_FILE, "%s: has no byte %" PRIu64 ". Did it shrink while being read?",
                        path, offset + done);
        if (got > 0)
            done += (uint64_t)got;
    }
    return MQY_OK;
}

/* Writes all size bytes. If it fails, *done says how many it has written. */
static inline mqy_result regular_file_write_counted(int descriptor, const char *path, uint64_t offset,
                                                    uint64_t size, const void *from, uint64_t *done)
{
    for (*done = 0; *done < size;) {
        ssize_t put = SYSTEM_CALL(pwrite, descriptor, (const char *)from + *done, size - *done,
                                  (off_t)(offset + *done));
        if (put == 0)
            errno = ENOSPC;
        if (put <= 0 && errno != EINTR)
            return fail_errno(path, "write");
        if (put > 0)
            *done += (uint64_t)put;
    }
    return MQY_OK;
}

static inline mqy_result regular_file_write(int descriptor, const char *path, uint64_t offset, uint64_t size,
                                            const void *from)
{
    uint64_t done;
    return regular_file_write_counted(descriptor, path, offset, size, from, &done);
}

/* Whether errno says that the file system lacks the call. */
static inline bool errno_means_unsupported(void)
{
    return errno == EINVAL || errno == EOPNOTSUPP || errno == ENOSYS || errno == KERNELS_NOT_SUPPORTED;
}

/* After a folder's sync. Some file systems sync only what is open for writing. */
static inline bool errno_refuses_folder_sync(void)
{
    return errno == EBADF || errno == EACCES || errno == EPERM || errno == EISDIR || errno == EROFS;
}

static inline bool sync_file_system(int descriptor)
{
    return syncfs(descriptor) == 0 || errno_means_unsupported();
}

/* It does as much as the file system can. On failure, errno has the cause. */
static inline bool regular_file_sync(int descriptor)
{
    int status;
    do
        status = SYSTEM_CALL(fsync, descriptor);
    while (status != 0 && errno == EINTR);
    return status == 0 || (errno_means_unsupported() && sync_file_system(descriptor));
}

/* Makes a file's name survive a power cut. A folder may be writable and not readable, or refuse a sync, so
 * the file's whole file system may have to do. On failure, errno has the cause. */
static inline bool regular_file_sync_name(int descriptor, const char *folder_path)
{
    int folder = SYSTEM_CALL(openat, AT_FDCWD, folder_path, AS_FOLDER, 0);
    if (folder < 0)
        return sync_file_system(descriptor);
    int cause = regular_file_sync(folder) ? 0 : errno;
    close(folder);
    errno = cause;
    return cause == 0 || (errno_refuses_folder_sync() && sync_file_system(descriptor));
}

#endif
