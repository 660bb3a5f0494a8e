/* A rename does it in one step. Where the file system has none, or none over a file, the old object is set
 * aside first, and for a moment the name has no object. It never has half of one. */
#include "cache/placing.h"

#include "base/failure.h"
#include "base/regular_file.h"

#define COPIED_AT_ONCE MIB

enum {
    MOST_TRIES = 10 /* to take a name that other processes are taking too */
};

/* ---- Copying ---- */

/* The start comes last, and until then marks the copy as no object yet. */
static mqy_result copy_bytes(const file_use *from, const file_use *to, char *bytes)
{
    uint64_t size;
    TRY(regular_file_size(from->descriptor, from->path.text, &size));
    uint64_t start = min_u64(size, strlen(UNFINISHED_MAGIC));
    TRY(regular_file_write(to->descriptor, to->path.text, 0, start, UNFINISHED_MAGIC));
    for (uint64_t at = start; at < size; at += COPIED_AT_ONCE) {
        uint64_t part = min_u64(size - at, COPIED_AT_ONCE);
        TRY(regular_file_read(from->descriptor, from->path.text, at, part, bytes));
        TRY(regular_file_write(to->descriptor, to->path.text, at, part, bytes));
    }
    if (!regular_file_sync(to->descriptor))
        return fail_errno(to->path.text, "flush");
    TRY(regular_file_read(from->descriptor, from->path.text, 0, start, bytes));
    TRY(regular_file_write(to->descriptor, to->path.text, 0, start, bytes));
    return regular_file_sync(to->descriptor) ? MQY_OK : fail_errno(to->path.text, "flush");
}

/* MQY_NOT_READY if the name is taken. */
static mqy_result copy_to(const cache_folder *folder, const file_use *from, const char *name)
{
    file_use to;
    if (!folder_open_file(folder, name, O_WRONLY | O_CREAT | O_EXCL, &to))
        return errno == EEXIST ? MQY_NOT_READY : folder_fail(folder, name, "create");
    char *bytes = malloc(COPIED_AT_ONCE);
    mqy_result result = bytes ? copy_bytes(from, &to, bytes) : FAIL_NO_MEMORY("a part of a file");
    free(bytes);
    if (SYSTEM_CALL(close, to.descriptor) != 0 && result == MQY_OK)
        result = fail_errno(to.path.text, "write");
    if (result != MQY_OK)
        unlinkat(folder->descriptor, name, 0);
    return result;
}

/* ---- Without a rename over a file ---- */

static bool rename_in(const cache_folder *folder, const char *from, const char *to)
{
    return SYSTEM_CALL(renameat, folder->descriptor, from, folder->descriptor, to) == 0;
}

static bool errno_refuses_rename(void)
{
    return errno_means_unsupported() || errno == EXDEV || errno == EEXIST || errno == EPERM ||
           errno == EACCES || errno == EBUSY || errno == ETXTBSY;
}

/* Gives a file a name that is free, and leaves it its first unless *was_moved. MQY_NOT_READY if the name is
 * taken, and MQY_ERROR_NOT_FOUND if there is no such file. */
static mqy_result give_name(const cache_folder *folder, const char *from, const char *to, bool *was_moved)
{
    *was_moved = false;
    if (linkat(folder->descriptor, from, folder->descriptor, to, 0) == 0)
        return MQY_OK;
    if (errno == EEXIST)
        return MQY_NOT_READY;
    *was_moved = rename_in(folder, from, to);
    if (*was_moved)
        return MQY_OK;
    file_use original;
    if (!folder_open_file(folder, from, O_RDONLY, &original))
        return fail_errno(original.path.text, "open");
    mqy_result result = copy_to(folder, &original, to);
    close(original.descriptor);
    return result;
}

/* MQY_ERROR_NOT_FOUND if there is none. */
static mqy_result set_aside(const cache_folder *folder, const char *place, const char *aside)
{
    bool was_moved;
    TRY(give_name(folder, place, aside, &was_moved));
    if (!was_moved && unlinkat(folder->descriptor, place, 0) != 0 && errno != ENOENT)
        return folder_fail(folder, place, "replace");
    return MQY_OK;
}

/* It returns as give_name does. */
static mqy_result replace_in_steps(cache_folder *folder, const char *from, const char *place, bool *was_moved)
{
    entry_name aside;
    TRY(folder_new_name(folder, &aside));
    mqy_result result = set_aside(folder, place, aside.text);
    bool had_object = result == MQY_OK;
    if (had_object || result == MQY_ERROR_NOT_FOUND)
        result = give_name(folder, from, place, was_moved);
    if (had_object && result < MQY_OK) {
        failure *cause = failure_capture(result);
        (void)give_name(folder, aside.text, place, &(bool){false});
        failure_raise_and_release(cause);
    }
    folder_delete_file(folder, aside.text);
    return result;
}

/* ---- The whole ---- */

static mqy_result replace(cache_folder *folder, const char *from, const char *place, bool *was_moved)
{
    *was_moved = rename_in(folder, from, place);
    if (*was_moved)
        return MQY_OK;
    if (!errno_refuses_rename())
        return folder_fail(folder, place, "put the object in place");
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        mqy_result result = replace_in_steps(folder, from, place, was_moved);
        if (result != MQY_NOT_READY)
            return result;
    }
    return FAIL(MQY_ERROR_IO, "%s/%s: other processes keep replacing it", folder->path, place);
}

/* If the file's only name is moved, it is reached by a descriptor from then on. */
static mqy_result put_without_link(cache_file *file, const char *place)
{
    file_use kept;
    bool was_moved;
    if (!folder_open_file(file->folder, file->name.text, O_RDONLY, &kept))
        return folder_fail(file->folder, file->name.text, "open");
    mqy_result result = replace(file->folder, file->name.text, place, &was_moved);
    if (result != MQY_OK || !was_moved) {
        close(kept.descriptor);
        return result;
    }
    file->name.text[0] = '\0';
    file->descriptor = kept.descriptor;
    return MQY_OK;
}

static mqy_result put_link(cache_folder *folder, const char *link, const char *place)
{
    bool was_moved;
    mqy_result result = replace(folder, link, place, &was_moved);
    if (result != MQY_OK || !was_moved)
        folder_delete_file(folder, link);
    return result;
}

mqy_result placing_put(cache_file *file, uint64_t key)
{
    assert_held(&file->lock);
    cache_folder *folder = file->folder;
    entry_name link;
    entry_name place = folder_object_name(key);
    TRY(folder_new_name(folder, &link));
    bool has_link = linkat(folder->descriptor, file->name.text, folder->descriptor, link.text, 0) == 0;
    TRY(has_link ? put_link(folder, link.text, place.text) : put_without_link(file, place.text));
    file->key = key;
    return MQY_OK;
}
