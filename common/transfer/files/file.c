#include "transfer/files/file.h"

#include "base/regular_file.h"
#include "base/settings.h"
#include "base/sized_struct.h"
#include "transfer/files/runs.h"

#include <limits.h>
#include <stdio.h>

#define ACCESS_FLAGS (MQY_FILE_READ | MQY_FILE_WRITE)

/* ---- Without a transfer ---- */

mqy_result file_size_now(mqy_file *file, uint64_t *size)
{
    TRY(file_hold(file));
    mqy_result result = regular_file_size(file->descriptor, file->path, size);
    file_let_go(file);
    return result;
}

static mqy_file *file_of(store *bytes)
{
    return (mqy_file *)((char *)bytes - offsetof(mqy_file, store));
}

static mqy_result read_run(const void *argument, uint64_t offset, uint64_t size, char *to)
{
    const mqy_file *file = argument;
    return regular_file_read(file->descriptor, file->path, offset, size, to);
}

mqy_result file_read_rows(const mqy_file *file, const store_rows *rows)
{
    return store_rows_read(rows, rows->pitch - rows->width <= LONGEST_BUFFERED_GAP, read_run, file);
}

static mqy_result read_and_check(mqy_file *file, const store_rows *rows)
{
    const file_watch *watch = file_as_opened(file).watch;
    mqy_file_segment segment = {.file_offset = rows->offset,
                                .file_size = rows->width * rows->count,
                                .row_size = rows->count > 1 ? rows->width : 0,
                                .row_pitch = rows->pitch};
    TRY(file_read_rows(file, rows));
    if (watch)
        TRY(file_watch_check(watch, file, &segment, 1));
    file->bytes_read += segment.file_size;
    return MQY_OK;
}

static mqy_result read_store(store *bytes, const store_rows *list, size_t count)
{
    mqy_file *file = file_of(bytes);
    TRY(file_hold(file));
    mqy_result result = MQY_OK;
    for (size_t i = 0; i < count && result == MQY_OK; i++)
        result = read_and_check(file, &list[i]);
    file_let_go(file);
    return result;
}

static void destroy_store(object *self)
{
    mqy_file *file = file_of((store *)self);
    file_watch_end(&file->since_open);
    file_descriptors_close(file);
    file_history_leave(file->history);
    failure_release(file->lost_write);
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

static mqy_result set_up(mqy_file *file)
{
    struct stat status;
    TRY(regular_file_status(file->descriptor, file->path, &status));
    TRY(file_history_join(&status, &file->history));
    if ((file->flags & MQY_FILE_CREATE) && !(file->unsynced_folder = folder_of(file->path)))
        return FAIL_NO_MEMORY("a file");
    file->since_open.end = UINT64_MAX;
    return file->flags & MQY_FILE_UNCHANGING ? file_watch_begin(&file->since_open, file, NULL) : MQY_OK;
}

/* It takes over the descriptor. */
static mqy_result create(object *owner, const char *path, int descriptor, bool may_close,
                         mqy_file_flags flags, mqy_file **opened)
{
    mqy_file *file = calloc(1, sizeof *file + strlen(path) + 1);
    if (!file) {
        close(descriptor);
        return FAIL_NO_MEMORY("a file");
    }
    file->flags = flags & FILE_ROUTE_FLAGS ? flags : flags | route_of_setting();
    file->sync_lock.rank = RANK_FILE_SYNC;
    memcpy(file->path, path, strlen(path) + 1);
    file_descriptors_init(file, descriptor, may_close);
    mqy_result result = set_up(file);
    if (result != MQY_OK) {
        destroy_store(&file->store.object);
        return result;
    }
    object_init(&file->object, file_destroy);
    object_init(&file->store.object, destroy_store);
    file->store.read = read_store;
    file->owner = object_retain(owner);
    file_let_go(file);
    *opened = file;
    return MQY_OK;
}

mqy_result file_open(object *owner, const char *path, mqy_file_flags flags, mqy_file **opened)
{
    TRY(check_flags(path, flags, MQY_FILE_CREATE));
    int descriptor = descriptor_open(path, file_access_mode(flags) | (flags & MQY_FILE_CREATE ? O_CREAT : 0));
    if (descriptor < 0)
        return fail_errno(path, "open");
    /* Only the descriptor that has written is sure to hear of the disk's failures. */
    return create(owner, path, descriptor, !(flags & MQY_FILE_WRITE), flags, opened);
}

static mqy_result duplicate(int descriptor, const char *name, mqy_file_flags flags, int *ours)
{
    int status = fcntl(descriptor, F_GETFL);
    if (status < 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: is not open", name);
    uint64_t size;
    TRY(regular_file_size(descriptor, name, &size));
    if ((status & O_PATH) ||
        ((status & O_ACCMODE) != O_RDWR && (status & O_ACCMODE) != file_access_mode(flags)))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the descriptor is not open for %s", name,
                    !(flags & MQY_FILE_WRITE) ? "reading"
                    : flags & MQY_FILE_READ   ? "both reading and writing"
                                              : "writing");
    /* A duplicate would share these, and then refuse or misplace our transfers. */
    bool is_unfit = (status & O_DIRECT) || ((status & O_APPEND) && (flags & MQY_FILE_WRITE));
    *ours = is_unfit ? descriptor_open(path_of_descriptor(descriptor).text, file_access_mode(flags))
                     : descriptor_duplicate(descriptor);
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
    return create(owner, name, ours, false, flags, opened);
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
    TRY(file_size_now(file, &ours.size));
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
