#include "permissions.h"

#include "base/text.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define POSIX_ACL "system.posix_acl_access"

/* Copies the extended attributes whose names start with the prefix, if it may. Returns whether none is left
 * behind. */
static bool copy_attributes(const char *path, int descriptor, const char *prefix, bool may_copy)
{
    static char names[XATTR_LIST_MAX];
    static char value[XATTR_SIZE_MAX];
    ssize_t size = listxattr(path, names, sizeof names);
    bool has_all = size >= 0 || errno == ENOTSUP || errno == ENOSYS;
    for (const char *name = names; name - names < size; name += strlen(name) + 1) {
        if (!text_starts_with(name, prefix))
            continue;
        ssize_t length = may_copy ? getxattr(path, name, value, sizeof value) : -1;
        has_all &= length >= 0 && fsetxattr(descriptor, name, value, (size_t)length, 0) == 0;
    }
    return has_all;
}

/* A link may lead into folders that keep people out, and the new file does not lie in those. Returns the bits
 * of the file's mode that have had an effect. */
static mode_t bits_in_effect(const char *path, const struct stat *file)
{
    char copy[PATH_MAX];
    char own[PATH_MAX];
    char theirs[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    if (!realpath(dirname(copy), own) || !realpath(path, theirs))
        return S_IRWXU;
    mode_t bits = ACCESSPERMS;
    for (char *slash; (slash = strrchr(theirs, '/')) > theirs;) {
        *slash = '\0';
        struct stat folder;
        if (text_starts_with(own, theirs) && strchr("/", own[strlen(theirs)]))
            break;
        if (stat(theirs, &folder) != 0)
            return S_IRWXU;
        if (!(folder.st_mode & S_IXOTH))
            bits &= folder.st_gid == file->st_gid && (folder.st_mode & S_IXGRP) ? S_IRWXU | S_IRWXG : S_IRWXU;
    }
    return bits;
}

static bool inherit_group(const struct stat *old, int descriptor)
{
    struct stat now;
    return fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
           fchown(descriptor, (uid_t)-1, old->st_gid) == 0 ||
           (fstat(descriptor, &now) == 0 && now.st_gid == old->st_gid);
}

/* The folder's default ACL has given the new file entries, which a wider mode would bring into force. */
static bool drop_acl(int descriptor)
{
    return fgetxattr(descriptor, POSIX_ACL, NULL, 0) < 0 || fremovexattr(descriptor, POSIX_ACL) == 0;
}

static mqy_result check_within(const char *path, int descriptor, mode_t allowed)
{
    struct stat now;
    if (fstat(descriptor, &now) != 0)
        return fail_errno(path, "save");
    if (now.st_mode & ~allowed & (S_IRGRP | S_IROTH))
        return FAIL(
            MQY_ERROR_IO,
            "%s: not saved: the file system would let more people read the new file than the old. Save "
            "it under another name",
            path);
    return MQY_OK;
}

mqy_result permissions_check(const char *path, int descriptor)
{
    struct stat old;
    return stat(path, &old) == 0 ? check_within(path, descriptor, old.st_mode) : MQY_OK;
}

mqy_result permissions_inherit(const char *path, int descriptor)
{
    struct stat old;
    if (stat(path, &old) != 0)
        return errno == ENOENT ? MQY_OK : fail_errno(path, "read its permissions");
    copy_attributes(path, descriptor, "user.", true);
    copy_attributes(path, descriptor, "security.selinux", true);

    mode_t bits = bits_in_effect(path, &old);
    mode_t mode = old.st_mode & bits;
    bool has_group = inherit_group(&old, descriptor);
    if (!has_group) { /* people move between the group and the others, so both get what both had */
        mode_t both = mode & mode >> 3 & S_IRWXO;
        mode = (mode & S_IRWXU) | both << 3 | both;
    }
    /* An ACL, of POSIX's kind or NFS's, can deny what the mode alone would allow. Setting it sets the mode.
     */
    if (!drop_acl(descriptor) ||
        !copy_attributes(path, descriptor, "system.", has_group && bits == ACCESSPERMS))
        mode &= S_IRWXU;
    struct stat now;
    if (fstat(descriptor, &now) != 0 || (now.st_mode & ACCESSPERMS) != mode)
        fchmod(descriptor, mode);
    return check_within(path, descriptor, old.st_mode);
}
