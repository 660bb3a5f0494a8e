#include "cache/owner.h"

#include "base/regular_file.h"
#include "base/text.h"
#include "cache/format.h"

#include <ctype.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/vfs.h>

#define PREFIX "owner-"
#define EARLIER_LOCK_NAME "lock" /* of Memquay 0.1, which did not say who it was */
#define ZFS_MAGIC 0x2fc12fc1U
#define BCACHEFS_MAGIC 0xca451a4eU

/* ---- This process ---- */

typedef struct host_name {
    char text[HOST_NAME_MAX + 1];
} host_name;

static host_name name_of_host(void)
{
    host_name name = {""};
    gethostname(name.text, sizeof name.text - 1);
    return name;
}

/* Of the file's start and then the text; 0 if the file is missing or empty. */
static uint64_t digest_of(const char *path, const char *text)
{
    char both[64 + sizeof(host_name)];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    ssize_t size = read(descriptor, both, sizeof both - sizeof(host_name));
    close(descriptor);
    if (size <= 0)
        return 0;
    snprintf(both + size, sizeof(host_name), "%s", text);
    return format_key(both);
}

static uint64_t reach_of_locks(int folder)
{
    static const uint32_t local_types[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                           F2FS_SUPER_MAGIC, ZFS_MAGIC,       BCACHEFS_MAGIC,
                                           TMPFS_MAGIC,      RAMFS_MAGIC,     OVERLAYFS_SUPER_MAGIC};
    struct statfs system;
    struct stat status;
    if (fstatfs(folder, &system) != 0 || fstat(folder, &status) != 0)
        return LOCKS_NOWHERE;
    for (size_t i = 0; i < COUNT_OF(local_types); i++) {
        if ((uint32_t)system.f_type == local_types[i])
            return LOCKS_ON_LOCAL_DISK;
    }
    return LOCKS_ON_FIRST_MOUNT + status.st_dev;
}

identity owner_here(int folder)
{
    struct stat pids;
    /* Machines that were made from one image may have one id, and so the host's name counts too. */
    return (identity){.boot = digest_of("/proc/sys/kernel/random/boot_id", ""),
                      .machine = digest_of("/etc/machine-id", name_of_host().text),
                      .pid_namespace = stat("/proc/self/ns/pid", &pids) == 0 ? pids.st_ino : 0,
                      .pid = (uint64_t)getpid(),
                      .locks = reach_of_locks(folder)};
}

/* ---- Names ---- */

/* The host's name is only for people. */
owner_name owner_to_name(const identity *self)
{
    owner_name name;
    host_name host = name_of_host();
    for (char *letter = host.text; *letter; letter++) {
        if (!isascii(*letter) || !isalnum(*letter))
            *letter = '-';
    }
    snprintf(name.text, sizeof name.text,
             PREFIX "%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%s", self->boot,
             self->machine, self->pid_namespace, self->pid, self->locks, host.text);
    return name;
}

bool owner_from_name(const char *name, identity *named)
{
    *named = (identity){.locks = LOCKS_ON_LOCAL_DISK};
    if (!text_starts_with(name, PREFIX))
        return strcmp(name, EARLIER_LOCK_NAME) == 0;
    uint64_t *fields[] = {&named->boot, &named->machine, &named->pid_namespace, &named->pid, &named->locks};
    const char *next = name + strlen(PREFIX);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        size_t digits = strspn(next, "0123456789abcdef");
        if (digits == 0 || next[digits] != '-')
            return false;
        *fields[i] = strtoull(next, NULL, 16);
        next += digits + 1;
    }
    return strlen(name) < sizeof(owner_name);
}

/* ---- Dead or alive ---- */

static lock_outcome lock_once(int descriptor)
{
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        return LOCK_IS_OURS;
    if (errno == EWOULDBLOCK)
        return LOCK_IS_ANOTHERS;
    return errno == EIO || errno == ENOMEM ? LOCK_HAS_FAILED : LOCK_IS_UNAVAILABLE;
}

lock_outcome owner_try_lock(int descriptor, int folder, const char *path)
{
    lock_outcome outcome = lock_once(descriptor);
    if (outcome != LOCK_IS_OURS)
        return outcome;
    /* Some file systems grant every lock, so it counts only if a second one is refused. */
    int again = SYSTEM_CALL(openat, folder, path, AS_OWNERS_FILE, 0);
    if (again < 0)
        return LOCK_HAS_FAILED;
    outcome = lock_once(again);
    int cause = errno;
    close(again);
    errno = cause;
    return outcome == LOCK_IS_ANOTHERS ? LOCK_IS_OURS
           : outcome == LOCK_IS_OURS   ? LOCK_IS_UNAVAILABLE
                                       : outcome;
}

static bool is_known_and_same(uint64_t theirs, uint64_t ours)
{
    return theirs != 0 && theirs == ours;
}

static bool is_before_boot(time_t moment)
{
    struct timespec since_boot;
    return clock_gettime(CLOCK_BOOTTIME, &since_boot) == 0 && moment < time(NULL) - since_boot.tv_sec;
}

owner_fate owner_judge(const identity *other, time_t made_at, lock_outcome lock, const identity *here)
{
    if (lock == LOCK_IS_ANOTHERS)
        return OWNER_IS_ALIVE;
    bool shares_kernel = is_known_and_same(other->boot, here->boot);
    if (lock == LOCK_IS_OURS && is_known_and_same(other->locks, here->locks) &&
        (shares_kernel || here->locks == LOCKS_ON_LOCAL_DISK))
        return OWNER_IS_DEAD;
    if (shares_kernel && is_known_and_same(other->pid_namespace, here->pid_namespace))
        return kill((pid_t)other->pid, 0) != 0 && errno == ESRCH ? OWNER_IS_DEAD : OWNER_IS_ALIVE;
    bool has_rebooted = other->boot != 0 && here->boot != 0 && !shares_kernel &&
                        is_known_and_same(other->machine, here->machine) && is_before_boot(made_at);
    return has_rebooted ? OWNER_IS_DEAD : OWNER_IS_OUT_OF_SIGHT;
}
