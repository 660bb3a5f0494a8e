#include "transfer/files/descriptors.h"

#include "base/log.h"
#include "base/regular_file.h"
#include "transfer/files/file.h"
#include "transfer/files/stamp.h"

#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    MOST_ANCHORS = 16384 /* a quarter of the mappings that Linux usually allows a process */
};

static latch list_lock;
/* Files that may have descriptors to give up, in the order in which they got them. */
static TAILQ_HEAD(, mqy_file) listed = TAILQ_HEAD_INITIALIZER(listed);
static atomic_uint_least64_t open_count; /* of all files' descriptors */
static atomic_uint closed_count;         /* ever */
static atomic_uint anchor_count;

descriptor_path path_of_descriptor(int descriptor)
{
    descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

bool descriptor_may_have_locks(int descriptor)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* ---- Giving up ---- */

static void close_counted(int *descriptor)
{
    if (*descriptor < 0)
        return;
    close(*descriptor); /* what it could say of writes, file_flush has asked */
    *descriptor = -1;
    open_count--;
    closed_count++;
}

static void forget(way_back *way)
{
    if (way->anchor) {
        munmap(way->anchor, 1);
        anchor_count--;
    }
    free(way->path);
    *way = (way_back){0};
}

/* It goes by the file's present name. There is no way back to a file that has been replaced or unlinked. */
static bool find_way_back(const mqy_file *file, way_back *way)
{
    char path[PATH_MAX] = "";
    struct stat status;
    if (readlink(path_of_descriptor(file->descriptor).text, path, sizeof path - 1) <= 0 ||
        stat(path, &status) != 0 || !file_history_is_of(file->history, &status))
        return false;
    *way = (way_back){strdup(path), .changed = status.st_ctim};
    void *anchor = way->path && anchor_count < MOST_ANCHORS
                       ? SYSTEM_CALL(mmap, NULL, 1, PROT_NONE, MAP_PRIVATE, file->descriptor, 0)
                       : MAP_FAILED;
    if (anchor != MAP_FAILED) {
        way->anchor = anchor;
        anchor_count++;
    } else { /* a successor with its number must not get its time too */
        file_stamp_outwait(&(file_stamp){.modified = way->changed}, UINT64_MAX);
    }
    return way->path != NULL;
}

/* The file is idle. Returns how many it has closed. */
static unsigned give_up_descriptors(mqy_file *file)
{
    assert_held(&list_lock);
    assert_held(&file->descriptors.lock);
    descriptor_state *state = &file->descriptors;
    TAILQ_REMOVE(&listed, file, descriptors.link);
    state->is_listed = false;
    if (descriptor_may_have_locks(file->descriptor))
        return 0;
    unsigned closed = state->direct >= 0;
    close_counted(&state->direct);
    if (!state->may_close || !find_way_back(file, &state->way_back))
        return closed;
    close_counted(&file->descriptor);
    return closed + 1;
}

static void give_up(uint64_t wanted)
{
    uint64_t closed = 0;
    latch_lock(&list_lock);
    for (mqy_file *file = TAILQ_FIRST(&listed), *next; file && closed < wanted; file = next) {
        next = TAILQ_NEXT(file, descriptors.link);
        if (!latch_try(&file->descriptors.lock))
            continue;
        if (file->descriptors.holds == 0)
            closed += give_up_descriptors(file);
        latch_unlock(&file->descriptors.lock);
    }
    latch_unlock(&list_lock);
}

/* Files keep at most half of the limit, and leave its last quarter free. Descriptors are numbered from the
 * lowest free one, so a new one's number tells how many the process has at least. */
static void leave_room(int newest)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    uint64_t ours = open_count;
    uint64_t all = (uint64_t)newest + 1;
    uint64_t excess =
        max_u64(ours - min_u64(ours, limit.rlim_cur / 2), all - min_u64(all, limit.rlim_cur / 4 * 3));
    if (excess > 0)
        give_up(excess);
}

/* Counts a new descriptor of a file that is held or locked. */
static void take_on(mqy_file *file, int descriptor)
{
    open_count++;
    latch_lock(&list_lock);
    if (!file->descriptors.is_listed)
        TAILQ_INSERT_TAIL(&listed, file, descriptors.link);
    file->descriptors.is_listed = true;
    latch_unlock(&list_lock);
    leave_room(descriptor);
}

/* ---- Opening ---- */

/* After a failure to get a descriptor. Another thread may have closed all that are idle since the try. It
 * keeps errno. */
static bool has_made_room(unsigned *closed_before)
{
    int cause = errno;
    if (cause != EMFILE && cause != ENFILE)
        return false;
    give_up(max_u64(open_count / 4, 1));
    errno = cause;
    unsigned closed = closed_count;
    bool has_closed = closed != *closed_before;
    *closed_before = closed;
    return has_closed;
}

int descriptor_open(const char *path, int flags)
{
    unsigned closed = closed_count;
    int opened;
    do
        opened = regular_file_try_open(path, flags);
    while (opened < 0 && has_made_room(&closed));
    return opened;
}

int descriptor_duplicate(int descriptor)
{
    unsigned closed = closed_count;
    int copy;
    do
        copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    while (copy < 0 && has_made_room(&closed));
    return copy;
}

void file_descriptors_init(mqy_file *file, int descriptor, bool may_close)
{
    file->descriptor = descriptor;
    file->descriptors = (descriptor_state){
        .holds = 1, .lock.rank = RANK_FILE_DESCRIPTORS, .direct = -1, .may_close = may_close};
    take_on(file, descriptor);
}

void file_descriptors_close(mqy_file *file)
{
    latch_lock(&list_lock);
    if (file->descriptors.is_listed)
        TAILQ_REMOVE(&listed, file, descriptors.link);
    latch_unlock(&list_lock);
    close_counted(&file->descriptors.direct);
    close_counted(&file->descriptor);
    forget(&file->descriptors.way_back);
}

static mqy_result fail_replaced(const mqy_file *file)
{
    return FAIL(
        MQY_ERROR_IO,
        "%s: has been replaced, moved or removed since its descriptor was closed, which the process was "
        "short of. Open it again, or raise the limit on open files (ulimit -n)",
        file->path);
}

static mqy_result check_identity(const mqy_file *file, int descriptor)
{
    const way_back *way = &file->descriptors.way_back;
    struct stat status;
    TRY(regular_file_status(descriptor, file->path, &status));
    bool is_untouched =
        status.st_ctim.tv_sec == way->changed.tv_sec && status.st_ctim.tv_nsec == way->changed.tv_nsec;
    return file_history_is_of(file->history, &status) && (way->anchor || is_untouched) ? MQY_OK
                                                                                       : fail_replaced(file);
}

static mqy_result open_again(mqy_file *file)
{
    assert_held(&file->descriptors.lock);
    int descriptor = descriptor_open(file->descriptors.way_back.path, O_RDONLY);
    if (descriptor < 0)
        return errno == ENOENT || errno == ENOTDIR ? fail_replaced(file)
                                                   : fail_errno(file->path, "open it again");
    mqy_result result = check_identity(file, descriptor);
    if (result != MQY_OK) {
        close(descriptor);
        return result;
    }
    forget(&file->descriptors.way_back);
    file->descriptor = descriptor;
    take_on(file, descriptor);
    return MQY_OK;
}

mqy_result file_hold(mqy_file *file)
{
    descriptor_state *state = &file->descriptors;
    for (unsigned holds = state->holds; holds > 0;) {
        if (atomic_compare_exchange_weak(&state->holds, &holds, holds + 1))
            return MQY_OK;
    }
    latch_lock(&state->lock);
    mqy_result result = file->descriptor < 0 ? open_again(file) : MQY_OK;
    state->holds += result == MQY_OK;
    latch_unlock(&state->lock);
    return result;
}

void file_let_go(mqy_file *file)
{
    file->descriptors.holds--;
}

/* ---- Direct I/O ---- */

void file_refuse_direct(mqy_file *file)
{
    fail_errno(file->path, "use O_DIRECT");
    if (!atomic_exchange(&file->refuses_direct, true))
        log_line(MQY_LOG_INFO, "%s; it goes through the page cache", mqy_last_error());
}

int file_direct_descriptor(mqy_file *file)
{
    descriptor_state *state = &file->descriptors;
    latch_lock(&state->lock);
    if (state->direct < 0 && !file->refuses_direct) {
        state->direct = descriptor_open(path_of_descriptor(file->descriptor).text,
                                        file_access_mode(file->flags) | O_DIRECT);
        if (state->direct >= 0)
            take_on(file, state->direct);
        else if (errno != EMFILE && errno != ENFILE && errno != ENOMEM) /* they pass */
            file_refuse_direct(file);
    }
    int descriptor = file->refuses_direct ? -1 : state->direct;
    latch_unlock(&state->lock);
    return descriptor;
}
