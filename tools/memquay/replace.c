#include "replace.h"

#include "base/regular_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40 /* as in Linux */
};

/* The path of name in the folder that holds path, or NULL for want of memory. */
static char *beside(const char *path, const char *name)
{
    const char *slash = name[0] == '/' ? NULL : strrchr(path, '/');
    char *joined;
    return asprintf(&joined, "%.*s%s", slash ? (int)(slash - path) + 1 : 0, path, name) < 0 ? NULL : joined;
}

/* Unlike realpath, it follows a link to a file that does not exist yet. */
static char *follow_links(const char *path)
{
    char *current = strdup(path);
    for (int i = 0; current && i < MOST_LINKS; i++) {
        char contents[PATH_MAX];
        ssize_t length = readlink(current, contents, sizeof contents - 1);
        if (length < 0)
            break;
        contents[length] = '\0';
        char *next = beside(current, contents);
        free(current);
        current = next;
    }
    return current;
}

mqy_result replace_begin(const char *path, char **destination, char **temporary, int *descriptor)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && errno != ENOENT)
        return fail_errno(path, "create");
    if (exists && !S_ISREG(old.st_mode))
        return FAIL(MQY_ERROR_IO, "%s: exists, and is not a regular file", path);
    *destination = follow_links(path);
    char *name = *destination ? beside(*destination, ".memquay-XXXXXX") : NULL;
    if (!name)
        return FAIL_NO_MEMORY("a file");
    *descriptor = mkostemp(name, O_CLOEXEC);
    if (*descriptor < 0) {
        mqy_result result = fail_errno(path, "create");
        free(name);
        return result;
    }
    *temporary = name;
    return MQY_OK;
}

static mode_t usual_permissions(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* As far as the user and the file system allow. */
static void inherit_permissions(const char *destination, int descriptor)
{
    struct stat old;
    if (stat(destination, &old) != 0) {
        fchmod(descriptor, usual_permissions());
        return;
    }
    bool has_group =
        fchown(descriptor, old.st_uid, old.st_gid) == 0 || fchown(descriptor, (uid_t)-1, old.st_gid) == 0;
    mode_t mode = old.st_mode & 0777;
    if (!has_group) /* another group gets only what everyone had */
        mode = (mode & 0707) | (mode & 0007) << 3;
    fchmod(descriptor, mode);
}

static mqy_result sync_name(const char *path, int descriptor)
{
    char *folder = beside(path, ".");
    bool is_synced = folder ? regular_file_sync_name(descriptor, folder) : syncfs(descriptor) == 0;
    mqy_result result = is_synced ? MQY_OK : fail_errno(path, "sync its folder, though it has been saved");
    free(folder);
    return result;
}

mqy_result replace_commit(const char *destination, char **temporary, int descriptor)
{
    inherit_permissions(destination, descriptor);
    if (fsync(descriptor) != 0)
        return fail_errno(destination, "write");
    if (rename(*temporary, destination) != 0)
        return fail_errno(destination, "replace");
    free(*temporary);
    *temporary = NULL;
    return sync_name(destination, descriptor);
}
