#include "cache/folder.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/regular_file.h"

#include <dirent.h>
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
    int descriptor = SYSTEM_CALL(openat, parent, name, AS_FOLDER | O_NOFOLLOW, 0);
    DIR *listing = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    int cause = errno;
    if (descriptor >= 0 && !listing)
        close(descriptor);
    errno = cause;
    return listing;
}

static mqy_result visit_entries(const cache_folder *self, const char *name, DIR *listing,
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
    DIR *listing = list_entries(self->descriptor, ".");
    if (!listing)
        return fail_errno(self->path, "list the folder");
    mqy_result result = visit_entries(self, "", listing, visit, argument);
    closedir(listing);
    return result;
}

typedef struct cleaning {
    const cache_folder *folder;
    const char *name; /* of the work folder at hand */
    int descriptor;   /* likewise */
    uint64_t freed_bytes;
    _Atomic(failure *) first_failure;
} cleaning;

static mqy_result delete_spill_file(void *argument, const char *name)
{
    cleaning *self = argument;
    struct stat status;
    if (!is_spill_name(name))
        return MQY_OK;
    if (fstatat(self->descriptor, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT ? MQY_OK : folder_fail(self->folder, self->name, "look at a leftover in it");
    if (!S_ISREG(status.st_mode))
        return MQY_OK;
    if (unlinkat(self->descriptor, name, 0) != 0)
        return folder_fail(self->folder, self->name, "delete a leftover in it");
    self->freed_bytes += status.st_nlink == 1 ? (uint64_t)status.st_size : 0;
    return MQY_OK;
}

/* Other causes mean that the work folder is alive, gone, or somebody else's, and so is to be left alone. */
static mqy_result fail_if_trouble(const cleaning *self, const char *action)
{
    bool is_trouble =
        errno == EIO || errno == ENOMEM || errno == EMFILE || errno == ENFILE || errno == ENOLCK;
    return is_trouble ? folder_fail(self->folder, self->name, action) : MQY_OK;
}

/* It is refused unless the work folder is empty. */
static mqy_result remove_work_folder(const cleaning *self)
{
    return unlinkat(self->folder->descriptor, self->name, AT_REMOVEDIR) == 0
               ? MQY_OK
               : fail_if_trouble(self, "delete");
}

/* The lock goes last, so that a later process can finish the job. */
static mqy_result empty_if_dead(cleaning *self, DIR *work, bool *may_be_empty)
{
    int lock = SYSTEM_CALL(openat, self->descriptor, LOCK_NAME, AS_LOCK, 0);
    bool is_dead = lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0;
    mqy_result result = is_dead ? visit_entries(self->folder, self->name, work, delete_spill_file, self)
                                : fail_if_trouble(self, "try its lock");
    if (is_dead && result == MQY_OK && unlinkat(self->descriptor, LOCK_NAME, 0) != 0)
        result = fail_if_trouble(self, "delete its lock");
    if (lock >= 0)
        close(lock);
    *may_be_empty = is_dead || lock < 0;
    return result;
}

static mqy_result delete_if_dead(cleaning *self)
{
    DIR *work = list_entries(self->folder->descriptor, self->name);
    if (!work)
        return fail_if_trouble(self, "list the folder");
    self->descriptor = dirfd(work);
    bool may_be_empty;
    mqy_result result = empty_if_dead(self, work, &may_be_empty);
    closedir(work);
    return result == MQY_OK && may_be_empty ? remove_work_folder(self) : result;
}

static mqy_result clean_entry(void *argument, const char *name)
{
    cleaning *self = argument;
    self->name = name;
    if (is_name_with(name, WORK_SUFFIX))
        failure_keep_first(&self->first_failure, delete_if_dead(self));
    return MQY_OK;
}

mqy_result folder_clean(const cache_folder *self, uint64_t *freed_bytes)
{
    cleaning work = {.folder = self};
    failure_keep_first(&work.first_failure, folder_list(self, clean_entry, &work));
    *freed_bytes += work.freed_bytes;
    mqy_result result = failure_raise(work.first_failure);
    failure_release(work.first_failure);
    return result;
}

/* MQY_NOT_READY if a cleaner has got there before the lock was ours. */
static mqy_result lock_work_folder(cache_folder *self)
{
    entry_name name = name_with(self->work_id, WORK_SUFFIX "/" LOCK_NAME);
    int lock = SYSTEM_CALL(openat, self->descriptor, name.text, AS_LOCK | O_CREAT | O_EXCL, 0600);
    if (lock < 0)
        return errno == ENOENT ? MQY_NOT_READY : folder_fail(self, name.text, "create");
    struct stat status;
    mqy_result result = MQY_OK;
    if (flock(lock, LOCK_EX | LOCK_NB) != 0)
        result = errno == EWOULDBLOCK ? MQY_NOT_READY : folder_fail(self, name.text, "lock");
    else if (fstatat(self->descriptor, name.text, &status, 0) != 0)
        result = errno == ENOENT ? MQY_NOT_READY : folder_fail(self, name.text, "look at");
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

void folder_delete_file(cache_folder *self, const char *name)
{
    if (unlinkat(self->descriptor, name, 0) != 0 && errno != ENOENT)
        self->has_leftovers = true;
}

/* As a rule its files have gone, and then this takes neither memory nor descriptors. */
static void delete_work_folder(cache_folder *self)
{
    entry_name name = name_with(self->work_id, WORK_SUFFIX);
    cleaning work = {self, .name = name.text};
    flock(self->lock_descriptor, LOCK_UN); /* a forked child would keep it */
    close(self->lock_descriptor);
    if (!self->has_leftovers)
        folder_delete_file(self, name_with(self->work_id, WORK_SUFFIX "/" LOCK_NAME).text);
    if ((self->has_leftovers ? delete_if_dead(&work) : remove_work_folder(&work)) != MQY_OK)
        log_line(MQY_LOG_WARNING, "%s", mqy_last_error());
}

/* ---- The folder itself ---- */

static void folder_destroy(object *folder)
{
    cache_folder *self = (cache_folder *)folder;
    if (self->lock_descriptor >= 0)
        delete_work_folder(self);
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
