#include "base/process.h"
#include "base/sized_struct.h"

#include <memquay/system_calls.h>

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* clang-format off */
#define EACH_CALL(X) \
    X(openat) X(fstat) X(pread) X(pwrite) X(fsync) X(fallocate) X(renameat) X(mmap) X(madvise) X(mincore) \
    X(preadv2) X(close)
/* clang-format on */

/* libc's is variadic. */
static int open_in_folder(int folder, const char *path, int flags, mode_t mode)
{
    return openat(folder, path, flags, mode);
}

static const mqy_system_calls own = {sizeof own, open_in_folder, fstat,   pread,   pwrite,  fsync, fallocate,
                                     renameat,   mmap,           madvise, mincore, preadv2, close};

static _Atomic(const mqy_system_calls *) in_use = &own;

const mqy_system_calls *mqy_system_calls_get(void)
{
    return in_use;
}

mqy_result mqy_system_calls_set(const mqy_system_calls *calls)
{
    TRY(process_check());
    if (!calls) {
        in_use = &own;
        return MQY_OK;
    }
    mqy_system_calls wanted;
    TRY(STRUCT_READ(mqy_system_calls, &wanted, calls));
    wanted.struct_size = sizeof wanted;
#define FILL_IN(call) wanted.call = wanted.call ? wanted.call : own.call;
    EACH_CALL(FILL_IN)
#undef FILL_IN
    mqy_system_calls *copy = malloc(sizeof *copy);
    if (!copy)
        return FAIL_NO_MEMORY("a table of system calls");
    *copy = wanted;
    process_abandon(copy); /* any thread may still be in it, however long ago it was replaced */
    in_use = copy;
    return MQY_OK;
}
