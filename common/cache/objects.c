#include "cache/objects.h"

#include "base/regular_file.h"

#include <stdio.h>

/* ---- Finding ---- */

mqy_result cache_open_object(const cache_folder *folder, uint64_t key, description *stored, file_use *use)
{
    entry_name name = folder_object_name(key);
    folder_path_of(folder, name.text, &use->path);
    use->must_close = true;
    use->descriptor =
        SYSTEM_CALL(openat, folder->descriptor, name.text, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0);
    if (use->descriptor < 0)
        return errno == ENOENT ? MQY_ERROR_NOT_FOUND : folder_fail(folder, name.text, "open");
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
    return cache_file_end_use(&use, result);
}

mqy_result cache_remove(const cache_folder *folder, uint64_t key, const char *name)
{
    mqy_result result = name ? check_holder(folder, name) : MQY_OK;
    TRY(result == MQY_ERROR_INVALID_ARGUMENT ? MQY_ERROR_NOT_FOUND : result);
    return folder_remove_object(folder, key);
}

/* ---- Publishing ---- */

/* After a failed flush, the kernel may count pages as clean that never reached the disk. */
static mqy_result write_again(const cache_file *file, const file_use *use)
{
    char *block = malloc(CHECKED_BLOCK);
    mqy_result result = block ? MQY_OK : FAIL_NO_MEMORY("a block of a file");
    for (uint64_t at = 0; result == MQY_OK && at < file->size; at += CHECKED_BLOCK) {
        uint64_t size = min_u64(file->size - at, CHECKED_BLOCK);
        result = format_read_blocks(use->descriptor, use->path.text, file->checksums, at, size, block);
        if (result == MQY_OK)
            result = regular_file_write(use->descriptor, use->path.text, CONTENTS_OFFSET + at, size, block);
    }
    free(block);
    return result;
}

static mqy_result finish_and_flush(cache_file *file, const file_use *use, const description *stored)
{
    TRY(cache_file_check_whole(file, use));
    if (file->flush_has_failed)
        TRY(write_again(file, use));
    TRY(format_write(use->descriptor, use->path.text, stored));
    file->flush_has_failed = SYSTEM_CALL(fsync, use->descriptor) != 0;
    return file->flush_has_failed ? fail_errno(use->path.text, "flush") : MQY_OK;
}

/* The file keeps its name in the work folder if it can have two, and else its descriptor. */
static mqy_result put_in_place(cache_file *file, file_use *use, uint64_t key)
{
    int folder = file->folder->descriptor;
    entry_name link;
    entry_name place = folder_object_name(key);
    TRY(folder_new_name(file->folder, &link));
    bool has_link = linkat(folder, file->name.text, folder, link.text, 0) == 0;
    if (SYSTEM_CALL(renameat, folder, has_link ? link.text : file->name.text, folder, place.text) != 0) {
        mqy_result result = folder_fail(file->folder, place.text, "put the object in place");
        folder_delete_file(file->folder, link.text);
        return result;
    }
    file->key = key;
    if (!has_link) {
        file->name.text[0] = '\0';
        file->descriptor = use->descriptor;
        use->must_close = false;
    }
    return MQY_OK;
}

mqy_result cache_publish(cache_file *file, const char *name, const mqy_image_info *image)
{
    description stored = {(char *)name, file->size, image ? *image : (mqy_image_info){0}, file->checksums};
    file_use use;
    TRY(cache_file_open_for_use(file, true, &use));
    mqy_result result = finish_and_flush(file, &use, &stored);
    if (result == MQY_OK)
        result = check_holder(file->folder, name); /* only now, since the flush may have taken long */
    latch_lock(&file->lock);
    if (result == MQY_OK && !file->is_withdrawn)
        result = put_in_place(file, &use, format_key(name));
    latch_unlock(&file->lock);
    cache_file_end_use(&use, MQY_OK); /* the flush has shown all that closing could */
    return result;
}

void cache_withdraw(cache_file *file)
{
    latch_lock(&file->lock);
    file->is_withdrawn = true;
    latch_unlock(&file->lock);
}
