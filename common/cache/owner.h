/* Whose a work folder is, and whether that process is dead. A free lock alone does not say so: locks may be
 * missing, or hold only on one machine. So the file that is locked has a name that describes its owner. As a
 * name, that is never half written, and it takes no room on a full disk. */
#ifndef MEMQUAY_CACHE_OWNER_H
#define MEMQUAY_CACHE_OWNER_H

#include "base/support.h"

#include <fcntl.h>
#include <time.h>

#define AS_OWNERS_FILE (O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

/* Which processes see each other's locks. Any other value is one mount of a shared file system. */
enum {
    LOCKS_NOWHERE,
    LOCKS_ON_LOCAL_DISK,
    LOCKS_ON_FIRST_MOUNT
};

/* What is not known is zero. */
typedef struct identity {
    uint64_t boot;    /* the running kernel, which containers share */
    uint64_t machine; /* it outlasts a boot */
    uint64_t pid_namespace, pid;
    uint64_t locks;
} identity;

typedef struct owner_name {
    char text[160];
} owner_name;

/* This process, as a user of that folder. */
identity owner_here(int folder);
owner_name owner_to_name(const identity *self);
/* False if the name is no owner's. */
bool owner_from_name(const char *name, identity *named);

typedef enum lock_outcome {
    LOCK_IS_OURS, /* until the descriptor is closed */
    LOCK_IS_ANOTHERS,
    LOCK_IS_UNAVAILABLE,
    LOCK_HAS_FAILED /* errno has the cause */
} lock_outcome;

/* descriptor is the owner's file, which is at that path from the folder. */
lock_outcome owner_try_lock(int descriptor, int folder, const char *path);

/* From the least ground to delete its files to the most. */
typedef enum owner_fate {
    OWNER_IS_ALIVE,
    OWNER_IS_OUT_OF_SIGHT,
    OWNER_IS_DEAD
} owner_fate;

/* made_at is when its file was made. */
owner_fate owner_judge(const identity *other, time_t made_at, lock_outcome lock, const identity *here);

#endif
