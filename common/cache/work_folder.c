#include "cache/work_folder.h"

#include "base/failure.h"
#include "base/log.h"
#include "base/regular_file.h"

#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>

#define WORK_SUFFIX ".work"
#define SPILL_SUFFIX ".spill"
#define LOCK_NAME "lock"
#define AS_LOCK (O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

enum {
    MOST_TRIES = 100 /* to make a work folder, which another process may take for a leftover meanwhile */
};

static bool is_spill_name(const char *name)
{
    size_t digits = strspn(name, "0123456789");
    return digits > 0 && strcmp(name + digits, SPILL_SUFFIX) == 0;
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
    mqy_result result = is_dead
                            ? folder_visit_listing(self->folder, self->name, work, delete_spill_file, self)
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
    DIR *work = folder_open_listing(self->folder->descriptor, self->name);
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
    if (folder_is_name_with(name, WORK_SUFFIX))
        failure_keep_first(&self->first_failure, delete_if_dead(self));
    return MQY_OK;
}

mqy_result folder_clean(const cache_folder *self, uint64_t *freed_bytes)
{
    cleaning work = {.folder = self};
    failure_keep_first(&work.first_failure, folder_list(self, clean_entry, &work));
    *freed_bytes += work.freed_bytes;
    return failure_raise_and_release(work.first_failure);
}

/* MQY_NOT_READY if a cleaner has got there before the lock was ours. */
static mqy_result lock_work_folder(cache_folder *self)
{
    entry_name name = folder_name_with(self->work_id, WORK_SUFFIX "/" LOCK_NAME);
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
        entry_name name = folder_name_with(self->work_id, WORK_SUFFIX);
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
        snprintf(name->text, sizeof name->text, "%.48s/%" PRIu64 SPILL_SUFFIX,
                 folder_name_with(self->work_id, WORK_SUFFIX).text, self->next_number++);
    latch_unlock(&self->lock);
    return result;
}

void folder_delete_file(cache_folder *self, const char *name)
{
    if (unlinkat(self->descriptor, name, 0) != 0 && errno != ENOENT)
        self->has_leftovers = true;
}

/* As a rule its files have gone, and then this takes neither memory nor descriptors. */
void work_folder_delete(cache_folder *self)
{
    entry_name name = folder_name_with(self->work_id, WORK_SUFFIX);
    cleaning work = {self, .name = name.text};
    flock(self->lock_descriptor, LOCK_UN); /* a forked child would keep it */
    close(self->lock_descriptor);
    if (!self->has_leftovers)
        folder_delete_file(self, folder_name_with(self->work_id, WORK_SUFFIX "/" LOCK_NAME).text);
    if ((self->has_leftovers ? delete_if_dead(&work) : remove_work_folder(&work)) != MQY_OK)
        log_line(MQY_LOG_WARNING, "%s", mqy_last_error());
}
