#include "cache/cleaning.h"

#include "base/failure.h"
#include "base/regular_file.h"
#include "cache/work_folder.h"

#include <stdio.h>

typedef struct cleaning {
    const cache_folder *folder;
    identity here;
    owner_fate least_fate; /* for a work folder to go */
    uint64_t freed_bytes;
    _Atomic(failure *) first_failure;

    /* Of the work folder at hand. */
    const char *name;
    int descriptor;
    identity owner;
    owner_name owners_file; /* empty if it has none */
    owner_fate fate;
} cleaning;

static bool is_spill_name(const char *name)
{
    size_t digits = strspn(name, "0123456789");
    return digits > 0 && strcmp(name + digits, SPILL_SUFFIX) == 0;
}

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
        return errno == ENOENT ? MQY_OK : folder_fail(self->folder, self->name, "delete a leftover in it");
    self->freed_bytes += status.st_nlink == 1 ? (uint64_t)status.st_size : 0;
    return MQY_OK;
}

/* Other causes mean that the work folder is in use, gone, or somebody else's, and so is to be left alone. */
static mqy_result fail_if_trouble(const cleaning *self, const char *action)
{
    bool is_trouble = errno == EIO || errno == ENOMEM || errno == EMFILE || errno == ENFILE;
    return is_trouble ? folder_fail(self->folder, self->name, action) : MQY_OK;
}

static mqy_result note_owner(void *argument, const char *name)
{
    cleaning *self = argument;
    if (!self->owners_file.text[0] && owner_from_name(name, &self->owner))
        memcpy(self->owners_file.text, name, strlen(name) + 1);
    return MQY_OK;
}

static mqy_result delete_spill_files(cleaning *self, DIR *work)
{
    rewinddir(work);
    return folder_visit_listing(self->folder, self->name, work, delete_spill_file, self);
}

/* The owner's file goes last, so that a later process can finish the job. */
static mqy_result empty_if_dead(cleaning *self, DIR *work, int owners_file)
{
    struct stat status;
    lock_outcome lock = self->owner.locks == LOCKS_NOWHERE
                            ? LOCK_IS_UNAVAILABLE
                            : owner_try_lock(owners_file, self->descriptor, self->owners_file.text);
    if (lock == LOCK_HAS_FAILED || SYSTEM_CALL(fstat, owners_file, &status) != 0)
        return fail_if_trouble(self, "try its lock");
    self->fate = owner_judge(&self->owner, status.st_mtime, lock, &self->here);
    if (self->fate < self->least_fate)
        return MQY_OK;
    TRY(delete_spill_files(self, work));
    return unlinkat(self->descriptor, self->owners_file.text, 0) == 0
               ? MQY_OK
               : fail_if_trouble(self, "delete its lock");
}

static mqy_result find_owner_and_empty(cleaning *self, DIR *work)
{
    self->owners_file.text[0] = '\0';
    TRY(folder_visit_listing(self->folder, self->name, work, note_owner, self));
    if (!self->owners_file.text[0])
        return self->fate < self->least_fate ? MQY_OK : delete_spill_files(self, work);
    int owners_file = SYSTEM_CALL(openat, self->descriptor, self->owners_file.text, AS_OWNERS_FILE, 0);
    if (owners_file < 0)
        return fail_if_trouble(self, "try its lock");
    mqy_result result = empty_if_dead(self, work, owners_file);
    close(owners_file);
    if (result == MQY_OK && self->fate >= self->least_fate) /* not every file system deletes an open file */
        unlinkat(self->descriptor, self->owners_file.text, 0);
    return result;
}

static mqy_result delete_if_dead(cleaning *self, const char *name)
{
    self->name = name;
    self->fate = OWNER_IS_OUT_OF_SIGHT;
    DIR *work = folder_open_listing(self->folder->descriptor, name);
    if (!work)
        return fail_if_trouble(self, "list the folder");
    self->descriptor = dirfd(work);
    mqy_result result = find_owner_and_empty(self, work);
    closedir(work);
    TRY(result);
    /* It is refused unless the work folder is empty. One that is being made has no owner yet, but its maker
     * starts again. */
    bool may_be_empty = self->fate >= self->least_fate || !self->owners_file.text[0];
    if (may_be_empty && unlinkat(self->folder->descriptor, name, AT_REMOVEDIR) != 0)
        return fail_if_trouble(self, "delete");
    return MQY_OK;
}

static mqy_result clean_entry(void *argument, const char *name)
{
    cleaning *self = argument;
    if (folder_is_work_name(name))
        failure_keep_first(&self->first_failure, delete_if_dead(self, name));
    return MQY_OK;
}

mqy_result folder_clean(const cache_folder *folder, uint64_t *freed_bytes)
{
    cleaning self = {folder, owner_here(folder->descriptor), .least_fate = OWNER_IS_DEAD};
    failure_keep_first(&self.first_failure, folder_list(folder, clean_entry, &self));
    *freed_bytes += self.freed_bytes;
    return failure_raise_and_release(self.first_failure);
}

mqy_result cleaning_delete_named(const cache_folder *folder, const char *name, uint64_t *freed_bytes)
{
    cleaning self = {folder, owner_here(folder->descriptor), .least_fate = OWNER_IS_OUT_OF_SIGHT};
    mqy_result result = delete_if_dead(&self, name);
    *freed_bytes += self.freed_bytes;
    if (result == MQY_OK && self.fate == OWNER_IS_ALIVE)
        return FAIL(MQY_ERROR_BUSY, "%s/%s: its process is still running", folder->path, name);
    return result;
}

mqy_result cleaning_delete_own(const cache_folder *folder, const char *name)
{
    return delete_if_dead(&(cleaning){folder, .least_fate = OWNER_IS_ALIVE}, name);
}
