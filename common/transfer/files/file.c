#include "transfer/files/file.h"

#include "base/log.h"
#include "base/regular_file.h"
#include "base/settings.h"
#include "base/sized_struct.h"

#include <limits.h>
#include <stdio.h>

#define ACCESS_FLAGS (MQY_FILE_READ | MQY_FILE_WRITE)

typedef struct descriptor_path {
    char text[32];
} descriptor_path;

static mqy_file *file_of(store *bytes)
{
    return (mqy_file *)((char *)bytes - offsetof(mqy_file, store));
}

static mqy_result read_store(store *bytes, uint64_t offset, uint64_t size, void *to)
{
    mqy_file *file = file_of(bytes);
    TRY(regular_file_read(file->descriptor, file->path, offset, size, to));
    file->bytes_read += size;
    return MQY_OK;
}

static void destroy_store(object *self)
{
    mqy_file *file = file_of((store *)self);
    if (file->direct_descriptor >= 0)
        close(file->direct_descriptor);
    close(file->descriptor);
    failure_release(file->sync_failure);
    free(file->unsynced_folder);
    free(file);
}

static void file_destroy(object *self)
{
    mqy_file *file = (mqy_file *)self;
    object_release(file->owner);
    object_release(&file->store.object);
}

/* ---- Opening ---- */

static mqy_result check_flags(const char *path, mqy_file_flags flags, mqy_file_flags optional)
{
    mqy_file_flags route = flags & FILE_ROUTE_FLAGS;
    if (!(flags & ACCESS_FLAGS) || (flags & ~(ACCESS_FLAGS | MQY_FILE_UNCHANGING | optional | route)) ||
        (route & (route - 1)))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the flags are 0x%x; give MQY_FILE_READ, MQY_FILE_WRITE or both, and at will "
                    "%sMQY_FILE_UNCHANGING and one route",
                    path, flags, optional ? "MQY_FILE_CREATE, " : "");
    return MQY_OK;
}

static int access_mode(mqy_file_flags flags)
{
    return !(flags & MQY_FILE_WRITE) ? O_RDONLY : flags & MQY_FILE_READ ? O_RDWR : O_WRONLY;
}

static mqy_file_flags route_of_setting(void)
{
    static const mqy_file_flags routes[] = {[FILE_ROUTE_BUFFERED] = MQY_FILE_ROUTE_BUFFERED,
                                            [FILE_ROUTE_DIRECT] = MQY_FILE_ROUTE_DIRECT,
                                            [FILE_ROUTE_MAPPED] = MQY_FILE_ROUTE_MAPPED,
                                            [FILE_ROUTE_DRIVER] = MQY_FILE_ROUTE_DRIVER};
    return routes[setting_number(SETTING_FILE_ROUTE)];
}

/* The path is resolved now, since the working folder may change. */
static char *folder_of(const char *path)
{
    char *folder = realpath(path, NULL);
    if (!folder)
        return strdup(""); /* which cannot be opened, so that the whole file system is synced */
    strrchr(folder, '/')[1] = '\0';
    return folder;
}

/* It takes over the descriptor. */
static mqy_result create(object *owner, const char *path, int descriptor, mqy_file_flags flags,
                         mqy_file **opened)
{
    mqy_file *file = calloc(1, sizeof *file + strlen(path) + 1);
    if (!file || ((flags & MQY_FILE_CREATE) && !(file->unsynced_folder = folder_of(path)))) {
        free(file);
        close(descriptor);
        return FAIL_NO_MEMORY("a file");
    }
    object_init(&file->object, file_destroy);
    object_init(&file->store.object, destroy_store);
    file->store.read = read_store;
    file->owner = object_retain(owner);
    file->descriptor = descriptor;
    file->direct_descriptor = -1;
    file->flags = flags & FILE_ROUTE_FLAGS ? flags : flags | route_of_setting();
    memcpy(file->path, path, strlen(path) + 1);
    *opened = file;
    return MQY_OK;
}

mqy_result file_open(object *owner, const char *path, mqy_file_flags flags, mqy_file **opened)
{
    TRY(check_flags(path, flags, MQY_FILE_CREATE));
    int descriptor;
    uint64_t size;
    TRY(regular_file_open(path, access_mode(flags) | (flags & MQY_FILE_CREATE ? O_CREAT : 0), &descriptor,
                          &size));
    return create(owner, path, descriptor, flags, opened);
}

/* It reaches the file even after a rename or an unlink. */
static descriptor_path path_of_descriptor(int descriptor)
{
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

static int reopen(int descriptor, int flags)
{
    int opened;
    do
        opened = SYSTEM_CALL(openat, AT_FDCWD, path_of_descriptor(descriptor).text, flags | O_CLOEXEC, 0);
    while (opened < 0 && errno == EINTR);
    return opened;
}

static mqy_result duplicate(int descriptor, const char *name, mqy_file_flags flags, int *ours)
{
    int status = fcntl(descriptor, F_GETFL);
    if (status < 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: is not open", name);
    uint64_t size;
    TRY(regular_file_size(descriptor, name, &size));
    if ((status & O_PATH) || ((status & O_ACCMODE) != O_RDWR && (status & O_ACCMODE) != access_mode(flags)))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the descriptor is not open for %s", name,
                    !(flags & MQY_FILE_WRITE) ? "reading"
                    : flags & MQY_FILE_READ   ? "both reading and writing"
                                              : "writing");
    /* A duplicate would share these, and then refuse or misplace our transfers. */
    bool is_unfit = (status & O_DIRECT) || ((status & O_APPEND) && (flags & MQY_FILE_WRITE));
    *ours = is_unfit ? reopen(descriptor, access_mode(flags)) : fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (*ours < 0)
        return fail_errno(name, is_unfit ? "open it again without O_DIRECT and O_APPEND" : "duplicate it");
    return MQY_OK;
}

mqy_result file_wrap(object *owner, int descriptor, mqy_file_flags flags, mqy_file **opened)
{
    char name[PATH_MAX] = "";
    if (readlink(path_of_descriptor(descriptor).text, name, sizeof name - 1) <= 0)
        snprintf(name, sizeof name, "descriptor %d", descriptor);
    TRY(check_flags(name, flags, 0));
    int ours = -1;
    TRY(duplicate(descriptor, name, flags, &ours));
    return create(owner, name, ours, flags, opened);
}

mqy_result file_check_use(const mqy_file *file, const object *owner, mqy_file_flags access)
{
    if (file->owner != owner)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: was opened in another context", file->path);
    if (access & ~file->flags)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: was opened without %s", file->path,
                    access == MQY_FILE_READ ? "MQY_FILE_READ" : "MQY_FILE_WRITE");
    return MQY_OK;
}

/* ---- Direct I/O ---- */

void file_refuse_direct(mqy_file *file)
{
    fail_errno(file->path, "use O_DIRECT");
    if (!atomic_exchange(&file->refuses_direct, true))
        log_line(MQY_LOG_INFO, "%s; it goes through the page cache", mqy_last_error());
}

int file_direct_descriptor(mqy_file *file)
{
    latch_lock(&file->direct_lock);
    if (file->direct_descriptor < 0 && !file->refuses_direct) {
        file->direct_descriptor = reopen(file->descriptor, access_mode(file->flags) | O_DIRECT);
        if (file->direct_descriptor < 0 && errno != EMFILE && errno != ENFILE &&
            errno != ENOMEM) /* they pass */
            file_refuse_direct(file);
    }
    int descriptor = file->refuses_direct ? -1 : file->direct_descriptor;
    latch_unlock(&file->direct_lock);
    return descriptor;
}

/* ---- Syncing ---- */

static mqy_result sync_locked(mqy_file *file)
{
    if (!regular_file_sync(file->descriptor))
        return fail_errno(file->path, "sync");
    if (file->unsynced_folder && !regular_file_sync_name(file->descriptor, file->unsynced_folder))
        return fail_errno(file->path, "sync its folder");
    free(file->unsynced_folder);
    file->unsynced_folder = NULL;
    return MQY_OK;
}

/* Linux reports lost pages to one fsync only, and the next would succeed without them. */
mqy_result file_sync_now(mqy_file *file)
{
    latch_lock(&file->sync_lock);
    mqy_result result = file->sync_failure ? failure_raise(file->sync_failure) : sync_locked(file);
    if (result != MQY_OK && !file->sync_failure)
        file->sync_failure = failure_capture(result);
    latch_unlock(&file->sync_lock);
    return result;
}

/* ---- The public calls ---- */

mqy_result mqy_file_describe(mqy_file *file, mqy_file_info *info)
{
    TRY(process_check());
    REQUIRE(file);
    REQUIRE(info);
    mqy_file_info ours = {.struct_size = sizeof ours,
                          .bytes_read = file->bytes_read,
                          .route = file->route,
                          .bytes_written = file->bytes_written};
    TRY(regular_file_size(file->descriptor, file->path, &ours.size));
    return STRUCT_WRITE(mqy_file_info, info, &ours);
}

mqy_result mqy_file_cancel(mqy_file *file)
{
    TRY(process_check());
    REQUIRE(file);
    file->cancels++;
    return MQY_OK;
}

void mqy_file_retain(mqy_file *file)
{
    object_retain((object *)file);
}

void mqy_file_release(mqy_file *file)
{
    object_release((object *)file);
}
