#include "checkpoint/listing.h"

#include "base/text.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

mqy_result path_join(char path[PATH_MAX], const char *folder, const char *name)
{
    const char *slash = folder[0] == '\0' || text_ends_with(folder, "/") ? "" : "/";
    if (snprintf(path, PATH_MAX, "%s%s%s", folder, slash, name) >= PATH_MAX)
        return FAIL(MQY_ERROR_FORMAT, "%s: the path of \"%.200s\" is too long", folder, name);
    return MQY_OK;
}

void path_folder(char folder[PATH_MAX], const char *path)
{
    snprintf(folder, PATH_MAX, "%.*s", (int)(basename(path) - path), path);
}

bool path_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool name_is_inside_folder(const char *name)
{
    const char *slash = strrchr(name, '/');
    const char *last = slash ? slash + 1 : name;
    bool is_named = last[0] != '\0' && strcmp(last, ".") != 0 && strcmp(last, "..") != 0;
    return is_named && name[0] != '/' && !text_starts_with(name, "../") && !strstr(name, "/../");
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

mqy_result listing_read(const char *folder, listing *names)
{
    struct dirent **entries;
    *names = (listing){.folder = folder};
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        return fail_errno(folder, "open");
    names->entries = entries;
    names->count = (size_t)count;
    return MQY_OK;
}

void listing_free(listing *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->entries[i]);
    free(names->entries);
}

static int against_entry(const void *name, const void *entry)
{
    return strverscmp(name, (*(const struct dirent *const *)entry)->d_name);
}

bool listing_has(const listing *names, const char *name)
{
    return names->count > 0 &&
           bsearch(name, names->entries, names->count, sizeof(struct dirent *), against_entry);
}

const char *listing_find(const listing *names, const char *pattern)
{
    for (size_t i = 0; i < names->count; i++) {
        if (fnmatch(pattern, names->entries[i]->d_name, 0) == 0)
            return names->entries[i]->d_name;
    }
    return NULL;
}
