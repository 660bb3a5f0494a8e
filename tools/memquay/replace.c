#include "replace.h"

#include "base/regular_file.h"
#include "base/text.h"
#include "permissions.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/random.h>

#define BYTES_AT_ONCE MIB

static int folder_size(const char *path)
{
    return (int)(basename(path) - path);
}

/* Such as /dev/stdout, which must not be replaced whatever it leads to. */
static bool stands_for_descriptor(const char *path)
{
    char target[PATH_MAX] = "";
    return readlink(path, target, sizeof target - 1) > 0 &&
           (text_starts_with(target, "/proc/") || text_starts_with(target, "fd/"));
}

static int create(const char *path, mode_t mode)
{
    return open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

mqy_result replace_begin(const char *path, char **temporary, int *descriptor)
{
    struct stat old;
    uint64_t random;
    bool exists = stat(path, &old) == 0;
    if ((!exists && errno != ENOENT) || getrandom(&random, sizeof random, 0) < 0)
        return fail_errno(path, "create");
    if ((exists && !S_ISREG(old.st_mode)) || stands_for_descriptor(path))
        return FAIL(MQY_ERROR_IO, "%s: exists, and is not a regular file", path);
    char *name;
    if (asprintf(&name, "%.*s.memquay-%016" PRIx64, folder_size(path), path, random) < 0)
        return FAIL_NO_MEMORY("a file");
    /* A file that replaces none gets what the umask or the folder's default ACL gives. */
    *descriptor = create(name, exists ? 0600 : 0666);
    if (*descriptor < 0) {
        mqy_result result = fail_errno(path, "create");
        free(name);
        return result;
    }
    *temporary = name;
    return permissions_check(path, *descriptor);
}

/* A network file system may report only here that it could not store the bytes. */
static mqy_result sync_and_close(const char *path, int descriptor, mqy_result result)
{
    if (result == MQY_OK && !regular_file_sync(descriptor))
        result = fail_errno(path, "write");
    if (close(descriptor) != 0 && result == MQY_OK)
        result = fail_errno(path, "write");
    return result;
}

static mqy_result copy_contents(const char *from, const char *path, int descriptor)
{
    static char bytes[BYTES_AT_ONCE];
    int source;
    uint64_t size;
    TRY(regular_file_open(from, O_RDONLY, &source, &size));
    mqy_result result = MQY_OK;
    for (uint64_t done = 0; done < size && result == MQY_OK; done += sizeof bytes) {
        uint64_t piece = min_u64(size - done, sizeof bytes);
        result = regular_file_read(source, from, done, piece, bytes);
        if (result == MQY_OK)
            result = regular_file_write(descriptor, path, done, piece, bytes);
    }
    close(source);
    return result;
}

static mqy_result copy_to_free_name(const char *temporary, const char *path)
{
    int descriptor = create(path, 0600);
    if (descriptor < 0)
        return fail_errno(path, "create");
    mqy_result result = copy_contents(temporary, path, descriptor);
    if (result == MQY_OK)
        result = permissions_inherit(temporary, descriptor);
    result = sync_and_close(path, descriptor, result);
    if (result != MQY_OK)
        unlink(path);
    return result;
}

static mqy_result sync_name(const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", folder_size(path), path);
    int descriptor = regular_file_try_open(path, O_RDONLY);
    mqy_result result =
        regular_file_sync_name(descriptor, folder) ? MQY_OK : fail_errno(path, "sync its folder");
    if (descriptor >= 0)
        close(descriptor);
    return result;
}

/* For a file that is mounted by itself, as in a container. */
static mqy_result overwrite(const char *path, const char *temporary, bool *is_old_gone)
{
    int descriptor = open(path, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0)
        return fail_errno(path, "replace");
    *is_old_gone = true;
    return sync_and_close(path, descriptor, copy_contents(temporary, path, descriptor));
}

/* Some file systems cannot rename, or not over a file. There the old file goes first, and the new one keeps
 * its temporary name until path is whole. */
static mqy_result replace_in_steps(const char *path, const char *temporary, bool *is_old_gone)
{
    struct stat old;
    if (lstat(path, &old) == 0) {
        TRY(sync_name(temporary));
        if (unlink(path) != 0)
            return errno == EBUSY && old.st_nlink == 1 ? overwrite(path, temporary, is_old_gone)
                                                       : fail_errno(path, "replace");
        *is_old_gone = true;
    }
    if (SYSTEM_CALL(renameat, AT_FDCWD, temporary, AT_FDCWD, path) == 0 || link(temporary, path) == 0)
        return MQY_OK;
    return copy_to_free_name(temporary, path);
}

static mqy_result move_into_place(const char *path, char **temporary)
{
    if (SYSTEM_CALL(renameat, AT_FDCWD, *temporary, AT_FDCWD, path) == 0)
        return MQY_OK;
    if (!errno_means_unsupported() && errno != EPERM && errno != EXDEV && errno != EEXIST && errno != EBUSY)
        return fail_errno(path, "replace");
    bool is_old_gone = false;
    mqy_result result = replace_in_steps(path, *temporary, &is_old_gone);
    if (result != MQY_OK && is_old_gone) {
        mqy_set_last_error("%s. The old file is gone, and the whole new one is %s", mqy_last_error(),
                           *temporary);
        free(*temporary);
        *temporary = NULL;
    }
    return result;
}

mqy_result replace_commit(const char *path, char **temporary, int descriptor)
{
    TRY(sync_and_close(path, descriptor, permissions_inherit(path, descriptor)));
    TRY(move_into_place(path, temporary));
    mqy_result result = sync_name(path);
    return result == MQY_OK
               ? MQY_OK
               : FAIL(result, "%s. It has been saved, but a power cut may undo that", mqy_last_error());
}
