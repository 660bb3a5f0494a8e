#include "cache/objects.h"

#include "base/regular_file.h"
#include "cache/flushing.h"
#include "cache/placing.h"

#include <stdio.h>

/* ---- Finding ---- */

static void word_failure_to_open(const cache_folder *folder, const char *name)
{
    int cause = errno;
    folder_word_error(folder, name, "open");
    if (cause == EACCES)
        mqy_set_last_error("%s. Objects are private to their users, unless the folder was shared with chmod "
                           "g+rwxs before they were saved",
                           mqy_last_error());
}

mqy_result cache_open_object(const cache_folder *folder, uint64_t key, description *stored, file_use *use)
{
    entry_name name = folder_object_name(key);
    if (!folder_open_file(folder, name.text, O_RDONLY, use)) {
        if (errno == ENOENT)
            return MQY_ERROR_NOT_FOUND;
        mqy_result result = errno == ENOMEM ? MQY_ERROR_OUT_OF_MEMORY : MQY_ERROR_IO;
        word_failure_to_open(folder, name.text);
        return result;
    }
    uint64_t size;
    mqy_result result = regular_file_size(use->descriptor, use->path.text, &size);
    if (result == MQY_OK)
        result = format_read(use->descriptor, use->path.text, key, stored);
    if (result != MQY_OK)
        close(use->descriptor);
    return result;
}

/* Another process may replace the object at any time, so the link must lead to the file that was read. */
static bool link_into_work_folder(cache_file *file, int descriptor)
{
    int folder = file->folder->descriptor;
    entry_name name;
    if (folder_new_name(file->folder, &name) != MQY_OK ||
        linkat(folder, folder_object_name(file->key).text, folder, name.text, AT_SYMLINK_FOLLOW) != 0)
        return false;
    struct stat opened;
    struct stat linked;
    bool is_same = SYSTEM_CALL(fstat, descriptor, &opened) == 0 &&
                   fstatat(folder, name.text, &linked, 0) == 0 && opened.st_dev == linked.st_dev &&
                   opened.st_ino == linked.st_ino;
    if (is_same)
        file->name = name;
    else
        folder_delete_file(file->folder, name.text);
    return is_same;
}

mqy_result cache_find(cache_folder *folder, uint64_t key, description *stored, cache_file **file)
{
    file_use use;
    TRY(cache_open_object(folder, key, stored, &use));
    mqy_result result = cache_file_create(folder, stored->size, file);
    if (result == MQY_OK) {
        memcpy((*file)->checksums, stored->checksums,
               divide_up(stored->size, CHECKED_BLOCK) * sizeof(uint64_t));
        (*file)->key = key;
        if (!link_into_work_folder(*file, use.descriptor))
            (*file)->descriptor = use.descriptor;
    } else {
        free(stored->name);
    }
    free(stored->checksums);
    stored->checksums = NULL;
    if (result != MQY_OK || (*file)->descriptor < 0)
        close(use.descriptor);
    return result;
}

/* ---- Whose file it is ---- */

static bool is_no_regular_file(const cache_folder *folder, uint64_t key)
{
    struct stat status;
    return fstatat(folder->descriptor, folder_object_name(key).text, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           !S_ISREG(status.st_mode);
}

/* Whether the name's file may be replaced or deleted. A damaged one may, but not one that holds another name,
 * which is MQY_ERROR_INVALID_ARGUMENT, nor one that cannot be read just now. */
static mqy_result check_holder(const cache_folder *folder, const char *name)
{
    description held;
    file_use use;
    uint64_t key = format_key(name);
    mqy_result result = cache_open_object(folder, key, &held, &use);
    if (result == MQY_ERROR_NOT_FOUND || result == MQY_ERROR_FORMAT || result == MQY_ERROR_VERSION ||
        (result == MQY_ERROR_IO && is_no_regular_file(folder, key)))
        return MQY_OK;
    TRY(result);
    if (strcmp(held.name, name) != 0)
        result = FAIL(MQY_ERROR_INVALID_ARGUMENT,
                      "%s: holds \"%s\", whose name has the same key; choose another name", use.path.text,
                      held.name);
    free(held.checksums);
    free(held.name);
    file_use_end_read(&use);
    return result;
}

mqy_result cache_remove(const cache_folder *folder, uint64_t key, const char *name)
{
    mqy_result result = name ? check_holder(folder, name) : MQY_OK;
    TRY(result == MQY_ERROR_INVALID_ARGUMENT ? MQY_ERROR_NOT_FOUND : result);
    return folder_remove_object(folder, key);
}

/* ---- Publishing ---- */

static mqy_result complete_and_place(cache_file *file, const description *stored)
{
    TRY(flushing_complete(file, stored));
    TRY(check_holder(file->folder, stored->name)); /* only now, since the flush may have taken long */
    latch_lock(&file->lock);
    mqy_result result = file->is_withdrawn ? MQY_OK : placing_put(file, format_key(stored->name));
    latch_unlock(&file->lock);
    return result;
}

mqy_result cache_publish(cache_file *file, const char *name, const mqy_image_info *image)
{
    description stored = {(char *)name, file->size, image ? *image : (mqy_image_info){0}, file->checksums};
    latch_lock(&file->flush_lock);
    mqy_result result = file->key ? MQY_OK : complete_and_place(file, &stored);
    latch_unlock(&file->flush_lock);
    return result;
}

void cache_withdraw(cache_file *file)
{
    latch_lock(&file->lock);
    file->is_withdrawn = true;
    latch_unlock(&file->lock);
}
