/* The descriptors of open files. When the process is short of descriptors, files that are idle give up those
 * that they can get back, and open them again when they are next used. */
#ifndef MEMQUAY_TRANSFER_FILES_DESCRIPTORS_H
#define MEMQUAY_TRANSFER_FILES_DESCRIPTORS_H

#include "base/latch.h"
#include "base/support.h"

#include <sys/queue.h>
#include <time.h>

/* How a file whose descriptor is closed is found again. */
typedef struct way_back {
    char *path; /* absolute */
    /* A mapping that is never touched. It keeps the inode alive, so that its number is neither given to
     * another file nor, on FUSE, forgotten. */
    void *anchor;
    struct timespec changed; /* where anchor is NULL, this must be the same too */
} way_back;

typedef struct descriptor_state {
    atomic_uint holds; /* it rises from 0 only under the lock */
    latch lock;        /* guards the next three, and the file's descriptor */
    int direct;        /* -1 until it is needed */
    bool may_close;    /* the file's own descriptor too */
    way_back way_back;
    bool is_listed; /* the list's lock guards these two */
    TAILQ_ENTRY(mqy_file) link;
} descriptor_state;

typedef struct descriptor_path {
    char text[32];
} descriptor_path;

/* It reaches the file even after a rename or an unlink. */
descriptor_path path_of_descriptor(int descriptor);

/* As regular_file_try_open and dup, but they make room if the process has no descriptor left. */
int descriptor_open(const char *path, int flags);
int descriptor_duplicate(int descriptor);
/* Closing any descriptor of a file drops the process's F_SETLK locks on it. */
bool descriptor_may_have_locks(int descriptor);

/* The file takes over the descriptor, and starts out held. */
void file_descriptors_init(mqy_file *file, int descriptor, bool may_close);
void file_descriptors_close(mqy_file *file);

/* The file's descriptors may be used only between these two. Holds nest. */
mqy_result file_hold(mqy_file *file);
void file_let_go(mqy_file *file);

/* A descriptor with O_DIRECT, or -1 where that is refused. */
int file_direct_descriptor(mqy_file *file);
/* Sends its later transfers through the page cache, and logs errno as the cause. */
void file_refuse_direct(mqy_file *file);

#endif
