#include "cache/folder.h"

#include "base/home_path.h"
#include "base/regular_file.h"
#include "base/text.h"
#include "cache/work_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#define PREFIX "memquay-"
#define OBJECT_SUFFIX ".object"

enum {
    ID_DIGITS = 16
};

/* ---- Names ---- */

entry_name folder_name_with(uint64_t id, const char *suffix)
{
    entry_name name;
    snprintf(name.text, sizeof name.text, PREFIX "%016" PRIx64 "%s", id, suffix);
    return name;
}

static bool is_name_with(const char *name, const char *suffix)
{
    return text_starts_with(name, PREFIX) && strspn(name + strlen(PREFIX), "0123456789abcdef") == ID_DIGITS &&
           strcmp(name + strlen(PREFIX) + ID_DIGITS, suffix) == 0;
}

entry_name folder_object_name(uint64_t key)
{
    return folder_name_with(key, OBJECT_SUFFIX);
}

bool folder_is_object_name(const char *name, uint64_t *key)
{
    if (!is_name_with(name, OBJECT_SUFFIX))
        return false;
    *key = strtoull(name + strlen(PREFIX), NULL, 16);
    return true;
}

bool folder_is_work_name(const char *name)
{
    return is_name_with(name, WORK_SUFFIX);
}

void folder_path_of(const cache_folder *self, const char *name, entry_path *path)
{
    snprintf(path->text, sizeof path->text, "%s/%s", self->path, name);
}

void folder_word_error(const cache_folder *self, const char *name, const char *action)
{
    int cause = errno;
    entry_path path;
    folder_path_of(self, name, &path);
    errno = cause;
    fail_errno(path.text, action);
}

/* ---- Files ---- */

bool folder_open_file(const cache_folder *self, const char *name, int flags, file_use *use)
{
    folder_path_of(self, name, &use->path);
    use->must_close = true;
    use->descriptor = regular_file_try_open_at(self->descriptor, name, flags, self->file_mode);
    return use->descriptor >= 0;
}

/* ---- Listing ---- */

DIR *folder_open_listing(int parent, const char *name)
{
    int descriptor = SYSTEM_CALL(openat, parent, name, AS_FOLDER | O_NOFOLLOW, 0);
    DIR *listing = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    int cause = errno;
    if (descriptor >= 0 && !listing)
        close(descriptor);
    errno = cause;
    return listing;
}

mqy_result folder_visit_listing(const cache_folder *self, const char *name, DIR *listing,
                                entry_function *visit, void *argument)
{
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry)
            return errno == 0 ? MQY_OK : folder_fail(self, name, "list the folder");
        TRY(visit(argument, entry->d_name));
    }
}

mqy_result folder_list(const cache_folder *self, entry_function *visit, void *argument)
{
    DIR *listing = folder_open_listing(self->descriptor, ".");
    if (!listing)
        return fail_errno(self->path, "list the folder");
    mqy_result result = folder_visit_listing(self, "", listing, visit, argument);
    closedir(listing);
    return result;
}

/* ---- The folder itself ---- */

static void folder_destroy(object *folder)
{
    cache_folder *self = (cache_folder *)folder;
    if (self->lock_descriptor >= 0)
        work_folder_delete(self);
    close(self->descriptor);
    free(self);
}

static int open_folder(int parent, const char *path)
{
    return SYSTEM_CALL(openat, parent, path, AS_FOLDER, 0);
}

/* Objects survive a power cut only if their folder does. */
static void sync_parent(const char *path)
{
    int folder = open_folder(AT_FDCWD, path);
    if (folder < 0)
        return;
    int parent = open_folder(folder, "..");
    if (parent >= 0) {
        SYSTEM_CALL(fsync, parent);
        close(parent);
    }
    close(folder);
}

static mqy_result make_folder(const char *path)
{
    if (mkdir(path, 0700) != 0)
        return errno == EEXIST ? MQY_OK : fail_errno(path, "create the cache folder");
    sync_parent(path);
    return MQY_OK;
}

static mqy_result make_folders(char *path)
{
    size_t length = strlen(path);
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        path[end] = '\0';
        /* A network file system may refuse a folder before it looks whether that exists. */
        if (access(path, F_OK) != 0)
            TRY(make_folder(path));
        path[end] = end < length ? '/' : '\0';
    }
    return MQY_OK;
}

static mqy_result open_descriptor(cache_folder *self, bool creates)
{
    self->descriptor = open_folder(AT_FDCWD, self->path);
    if (self->descriptor < 0 && errno == ENOENT && creates) {
        TRY(make_folders(self->path));
        self->descriptor = open_folder(AT_FDCWD, self->path);
    }
    if (self->descriptor >= 0)
        return MQY_OK;
    bool is_file = errno == ENOTDIR;
    mqy_result result = fail_errno(self->path, "open the cache folder");
    return is_file ? MQY_ERROR_IO : result;
}

/* No umask makes a folder so: somebody has meant its group to work in it together. */
static bool is_shared_with_group(int folder)
{
    struct stat status;
    return fstat(folder, &status) == 0 && (status.st_mode & S_ISGID) && (status.st_mode & S_IWGRP);
}

mqy_result folder_open(const char *given, bool creates, cache_folder **opened)
{
    char path[PATH_MAX];
    TRY(home_path_expand(given, path));
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    cache_folder *self = calloc(1, sizeof *self + length + 1);
    if (!self)
        return FAIL_NO_MEMORY("a cache folder");
    memcpy(self->path, path, length);
    self->path[length] = '\0';
    mqy_result result = open_descriptor(self, creates);
    if (result != MQY_OK) {
        free(self);
        return result;
    }
    object_init(&self->object, folder_destroy);
    self->file_mode = is_shared_with_group(self->descriptor) ? 0660 : 0600;
    self->lock_descriptor = -1;
    *opened = self;
    return MQY_OK;
}

mqy_result folder_sync(const cache_folder *self)
{
    if (!regular_file_sync(self->descriptor) && !errno_refuses_folder_sync())
        return folder_fail(self, "", "flush the folder");
    return MQY_OK;
}

mqy_result folder_remove_object(const cache_folder *self, uint64_t key)
{
    entry_name name = folder_object_name(key);
    struct stat status;
    /* A read-only file system would refuse before it looked. */
    bool exists = fstatat(self->descriptor, name.text, &status, AT_SYMLINK_NOFOLLOW) == 0;
    if (exists && unlinkat(self->descriptor, name.text, 0) == 0)
        return MQY_OK;
    return errno == ENOENT ? MQY_ERROR_NOT_FOUND : folder_fail(self, name.text, "delete");
}
