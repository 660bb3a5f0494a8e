#include "cache/work_folder.h"

#include "base/log.h"
#include "base/regular_file.h"
#include "cache/cleaning.h"

#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>

enum {
    MOST_TRIES = 100, /* to make a work folder, which another process may take for a leftover meanwhile */
    MOST_TRIES_WITH_LOCK = 10 /* some file systems answer every lock with EIO, or say that it is taken */
};

/* From the cache folder. */
typedef struct owners_path {
    char text[sizeof(entry_name) + sizeof(owner_name)];
} owners_path;

static owners_path path_of_owners_file(const cache_folder *self)
{
    owners_path path;
    snprintf(path.text, sizeof path.text, "%s/%s", folder_name_with(self->work_id, WORK_SUFFIX).text,
             self->owners_file.text);
    return path;
}

/* MQY_NOT_READY if a cleaner has got there first, or if the lock that the file's name promises is not ours.
 */
static mqy_result lock_owners_file(const cache_folder *self, int file, const char *path, identity *here)
{
    struct stat status;
    lock_outcome lock = owner_try_lock(file, self->descriptor, path);
    if (fstatat(self->descriptor, path, &status, 0) != 0)
        return errno == ENOENT ? MQY_NOT_READY : folder_fail(self, path, "lock");
    if (lock == LOCK_IS_UNAVAILABLE)
        here->locks = LOCKS_NOWHERE;
    return lock == LOCK_IS_OURS ? MQY_OK : MQY_NOT_READY;
}

/* It returns as lock_owners_file does. */
static mqy_result claim_work_folder(cache_folder *self, identity *here)
{
    self->owners_file = owner_to_name(here);
    owners_path path = path_of_owners_file(self);
    int file = open_uninterrupted(self->descriptor, path.text, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (file < 0)
        return errno == ENOENT || errno == ESTALE ? MQY_NOT_READY : folder_fail(self, path.text, "create");
    mqy_result result = here->locks == LOCKS_NOWHERE ? MQY_OK : lock_owners_file(self, file, path.text, here);
    if (result == MQY_OK) {
        self->lock_descriptor = file;
    } else {
        close(file);
        unlinkat(self->descriptor, path.text, 0);
    }
    return result;
}

static mqy_result make_work_folder(cache_folder *self)
{
    assert_held(&self->lock);
    identity here = owner_here(self->descriptor);
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        if (tries == MOST_TRIES_WITH_LOCK)
            here.locks = LOCKS_NOWHERE;
        if (getrandom(&self->work_id, sizeof self->work_id, 0) != sizeof self->work_id)
            return folder_fail(self, "", "get a random name");
        entry_name name = folder_name_with(self->work_id, WORK_SUFFIX);
        if (mkdirat(self->descriptor, name.text, 0700) != 0)
            return folder_fail(self, name.text, "create");
        mqy_result result = claim_work_folder(self, &here);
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
    flock(self->lock_descriptor, LOCK_UN); /* a forked child would keep it */
    close(self->lock_descriptor);
    if (!self->has_leftovers)
        folder_delete_file(self, path_of_owners_file(self).text);
    if (!self->has_leftovers && unlinkat(self->descriptor, name.text, AT_REMOVEDIR) == 0)
        return;
    if (cleaning_delete_own(self, name.text) != MQY_OK)
        log_line(MQY_LOG_WARNING, "%s", mqy_last_error());
}
