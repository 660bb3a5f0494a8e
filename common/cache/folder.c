#include "cache/folder.h"

#include "base/log.h"
#include "base/regular_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>

#define PREFIX "memquay-"
#define OBJECT_SUFFIX ".object"
#define WORK_SUFFIX ".work"
#define SPILL_SUFFIX ".spill"
#define LOCK_NAME "lock"
#define AS_FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define AS_LOCK (O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

enum {
    ID_DIGITS = 16,
    MOST_TRIES = 100 /* to make a work folder, which another process may take for a leftover meanwhile */
};

/* ---- Names ---- */

static entry_name name_with(uint64_t id, const char *suffix)
{
    entry_name name;
    snprintf(name.text, sizeof name.text, PREFIX "%016" PRIx64 "%s", id, suffix);
    return name;
}

static bool is_name_with(const char *name, const char *suffix)
{
    return strncmp(name, PREFIX, strlen(PREFIX)) == 0 &&
           strspn(name + strlen(PREFIX), "0123456789abcdef") == ID_DIGITS &&
           strcmp(name + strlen(PREFIX) + ID_DIGITS, suffix) == 0;
}

static bool is_spill_name(const char *name)
{
    size_t digits = strspn(name, "0123456789");
    return digits > 0 && strcmp(name + digits, SPILL_SUFFIX) == 0;
}

entry_name folder_object_name(uint64_t key)
{
    return name_with(key, OBJECT_SUFFIX);
}

bool folder_is_object_name(const char *name, uint64_t *key)
{
    if (!is_name_with(name, OBJECT_SUFFIX))
        return false;
    *key = strtoull(name + strlen(PREFIX), NULL, 16);
    return true;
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

/* ---- Work folders ---- */

static DIR *list_entries(int parent, const char *name)
{
    int descriptor = openat(parent, name, AS_FOLDER | O_NOFOLLOW);
    DIR *listing = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (descriptor >= 0 && !listing)
        close(descriptor);
    return listing;
}

mqy_result folder_start_listing(const cache_folder *self, DIR **listing)
{
    *listing = list_entries(self->descriptor, ".");
    return *listing ? MQY_OK : fail_errno(self->path, "list the folder");
}

/* With its lock held. That goes last, so that a later process can finish the job. */
static mqy_result empty_work_folder(const cache_folder *self, const char *name, DIR *work,
                                    uint64_t *freed_bytes)
{
    for (const struct dirent *entry; (entry = readdir(work));) {
        struct stat status;
        if (!is_spill_name(entry->d_name) ||
            fstatat(dirfd(work), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;
        if (unlinkat(dirfd(work), entry->d_name, 0) != 0)
            return folder_fail(self, name, "delete a leftover in it");
        *freed_bytes += status.st_nlink == 1 ? (uint64_t)status.st_size : 0;
    }
    unlinkat(dirfd(work), LOCK_NAME, 0);
    return MQY_OK;
}

/* One that is alive, or somebody else's, stays. */
static mqy_result delete_if_dead(const cache_folder *self, const char *name, uint64_t *freed_bytes)
{
    DIR *work = list_entries(self->descriptor, name);
    if (!work)
        return MQY_OK;
    int lock = openat(dirfd(work), LOCK_NAME, AS_LOCK);
    bool is_dead = lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0;
    mqy_result result = is_dead ? empty_work_folder(self, name, work, freed_bytes) : MQY_OK;
    if (lock >= 0)
        close(lock);
    closedir(work);
    if (is_dead || lock < 0)
        unlinkat(self->descriptor, name, AT_REMOVEDIR); /* refused unless it is empty */
    return result;
}

mqy_result folder_clean(const cache_folder *self, uint64_t *freed_bytes)
{
    DIR *listing;
    TRY(folder_start_listing(self, &listing));
    mqy_result result = MQY_OK;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (is_name_with(entry->d_name, WORK_SUFFIX) &&
            delete_if_dead(self, entry->d_name, freed_bytes) != MQY_OK)
            result = MQY_ERROR_IO;
    }
    closedir(listing);
    return result;
}

/* MQY_NOT_READY if a cleaner has got there before the lock was ours. */
static mqy_result lock_work_folder(cache_folder *self)
{
    entry_name name = name_with(self->work_id, WORK_SUFFIX "/" LOCK_NAME);
    int lock = openat(self->descriptor, name.text, AS_LOCK | O_CREAT | O_EXCL, 0600);
    if (lock < 0)
        return errno == ENOENT ? MQY_NOT_READY : folder_fail(self, name.text, "create");
    struct stat status;
    mqy_result result = MQY_OK;
    if (flock(lock, LOCK_EX | LOCK_NB) != 0)
        result = errno == EWOULDBLOCK ? MQY_NOT_READY : folder_fail(self, name.text, "lock");
    else if (fstatat(self->descriptor, name.text, &status, 0) != 0)
        result = MQY_NOT_READY;
    if (result == MQY_OK) {
        self->lock_descriptor = lock;
    } else {
        close(lock);
        unlinkat(self->descriptor, name.text, 0);
    }
    return result;
}

static mqy_result make_work_folder(cache_folder *self)
{
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        if (getrandom(&self->work_id, sizeof self->work_id, 0) != sizeof self->work_id)
            return folder_fail(self, "", "get a random name");
        entry_name name = name_with(self->work_id, WORK_SUFFIX);
        if (mkdirat(self->descriptor, name.text, 0700) != 0)
            return folder_fail(self, name.text, "create");
        mqy_result result = lock_work_folder(self);
        if (result != MQY_OK)
            unlinkat(self->descriptor, name.text, AT_REMOVEDIR);
        if (result != MQY_NOT_READY)
            return result;
    }
    return FAIL(MQY_ERROR_IO, "%s: cannot make a work folder: another process keeps deleting it", self->path);
}

mqy_result folder_new_name(cache_folder *self, entry_name *name)
{
    latch_lock(&self->lock);
    mqy_result result = self->lock_descriptor < 0 ? make_work_folder(self) : MQY_OK;
    if (result == MQY_OK)
        snprintf(name->text, sizeof name->text, PREFIX "%016" PRIx64 WORK_SUFFIX "/%" PRIu64 SPILL_SUFFIX,
                 self->work_id, self->next_number++);
    latch_unlock(&self->lock);
    return result;
}

/* ---- The folder itself ---- */

static void folder_destroy(object *folder)
{
    cache_folder *self = (cache_folder *)folder;
    if (self->lock_descriptor >= 0) {
        uint64_t freed_bytes = 0;
        flock(self->lock_descriptor, LOCK_UN); /* a forked child would keep it */
        close(self->lock_descriptor);
        if (delete_if_dead(self, name_with(self->work_id, WORK_SUFFIX).text, &freed_bytes) != MQY_OK)
            log_line(MQY_LOG_WARNING, "%s", mqy_last_error());
    }
    close(self->descriptor);
    free(self);
}

/* Objects survive a power cut only if their folder does. */
static void sync_parent(const char *path)
{
    int folder = open(path, AS_FOLDER);
    if (folder < 0)
        return;
    int parent = openat(folder, "..", AS_FOLDER);
    if (parent >= 0) {
        fsync(parent);
        close(parent);
    }
    close(folder);
}

static mqy_result make_folders(char *path)
{
    size_t length = strlen(path);
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        path[end] = '\0';
        if (mkdir(path, 0777) == 0)
            sync_parent(path);
        else if (errno != EEXIST)
            return fail_errno(path, "create the cache folder");
        path[end] = end < length ? '/' : '\0';
    }
    return MQY_OK;
}

static mqy_result open_descriptor(cache_folder *self, bool creates)
{
    self->descriptor = open(self->path, AS_FOLDER);
    if (self->descriptor < 0 && errno == ENOENT && creates) {
        TRY(make_folders(self->path));
        self->descriptor = open(self->path, AS_FOLDER);
    }
    if (self->descriptor >= 0)
        return MQY_OK;
    bool is_file = errno == ENOTDIR;
    mqy_result result = fail_errno(self->path, "open the cache folder");
    return is_file ? MQY_ERROR_IO : result;
}

mqy_result folder_open(const char *path, bool creates, cache_folder **opened)
{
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
    self->lock_descriptor = -1;
    *opened = self;
    return MQY_OK;
}

mqy_result folder_sync(const cache_folder *self)
{
    /* Some file systems have nothing to flush. */
    if (SYSTEM_CALL(fsync, self->descriptor) != 0 && errno != EINVAL && errno != EROFS)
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
