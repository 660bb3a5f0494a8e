#include "transfer/files/history.h"

#include "transfer/files/file.h"
#include "transfer/files/segments.h"
#include "transfer/files/stamp.h"

#include <fcntl.h>

/* Where times are coarser, waiting out the tick of each write would make writing useless. */
#define LONGEST_TICK_AFTER_WRITE_NS UINT64_C(10000000)

struct file_history {
    dev_t device;
    ino_t inode;
    size_t handles; /* the registry's lock guards these two */
    LIST_ENTRY(file_history) link;

    latch lock;       /* guards the rest */
    file_stamp stamp; /* the latest seen; kept up only while there are watches */
    LIST_HEAD(, file_watch) watches;
    LIST_HEAD(, own_write) writes;
    uint64_t written_end; /* how far our writes have reached since none was running */
};

static latch registry_lock;
static LIST_HEAD(history_list, file_history) registry[1021]; /* by inode number */
static atomic_uint_least64_t last_serial;

/* ---- The registry ---- */

static file_history *find_or_add(const struct stat *status)
{
    struct history_list *bucket = &registry[status->st_ino % COUNT_OF(registry)];
    for (file_history *known = LIST_FIRST(bucket); known; known = LIST_NEXT(known, link)) {
        if (file_history_is_of(known, status))
            return known;
    }
    file_history *added = malloc(sizeof *added);
    if (added) {
        *added = (file_history){.device = status->st_dev, .inode = status->st_ino};
        LIST_INSERT_HEAD(bucket, added, link);
    }
    return added;
}

mqy_result file_history_join(const struct stat *status, file_history **history)
{
    latch_lock(&registry_lock);
    *history = find_or_add(status);
    if (*history)
        (*history)->handles++;
    latch_unlock(&registry_lock);
    return *history ? MQY_OK : FAIL_NO_MEMORY("a file");
}

void file_history_leave(file_history *history)
{
    if (!history)
        return;
    latch_lock(&registry_lock);
    if (--history->handles == 0) {
        LIST_REMOVE(history, link);
        free(history);
    }
    latch_unlock(&registry_lock);
}

bool file_history_is_of(const file_history *history, const struct stat *status)
{
    return history->device == status->st_dev && history->inode == status->st_ino;
}

/* ---- Changes. These need the history's lock ---- */

/* While our writes run, the time tells nothing, and the size only where they cannot have caused it. */
static bool is_explained(const file_history *history, const file_stamp *now)
{
    if (LIST_EMPTY(&history->writes))
        return file_stamps_equal(now, &history->stamp);
    return now->size >= history->stamp.size &&
           now->size <= max_u64(history->stamp.size, history->written_end);
}

static mqy_result look_for_outside_change(file_history *history, const mqy_file *file)
{
    file_stamp now;
    TRY(file_stamp_take(file->descriptor, file->path, &now));
    if (!is_explained(history, &now)) {
        for (file_watch *watch = LIST_FIRST(&history->watches); watch; watch = LIST_NEXT(watch, link))
            watch->is_spoiled = true;
    }
    history->stamp = now;
    return MQY_OK;
}

static mqy_result note_overwritten(file_watch *watch, uint64_t begin, uint64_t end)
{
    TRY(range_map_reserve(&watch->overwritten, 1));
    range_map_assign(&watch->overwritten, max_u64(begin, watch->begin), min_u64(end, watch->end), 1);
    return MQY_OK;
}

static size_t first_ending_after(const own_write *write, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = write->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (write->ranges[middle].end > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static mqy_result note_write(file_watch *watch, const own_write *write)
{
    for (size_t i = first_ending_after(write, watch->begin);
         i < write->count && write->ranges[i].begin < watch->end; i++) {
        if (write->ranges[i].spared != watch->serial)
            TRY(note_overwritten(watch, write->ranges[i].begin, write->ranges[i].end));
    }
    return MQY_OK;
}

/* ---- Watches ---- */

/* A network file system answers fstat from its cache, which may be a minute old. */
static void ask_server(const mqy_file *file)
{
    struct statx status;
    statx(file->descriptor, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE | STATX_MTIME, &status);
}

static mqy_result begin_now(file_watch *watch, const mqy_file *file)
{
    TRY(look_for_outside_change(watch->history, file));
    for (own_write *write = LIST_FIRST(&watch->history->writes); write; write = LIST_NEXT(write, link))
        TRY(note_write(watch, write));
    return MQY_OK;
}

static mqy_result begin_from(file_watch *watch, const file_watch *earlier)
{
    watch->is_spoiled = earlier->is_spoiled;
    for (range_entry entry = {.end = watch->begin};
         range_map_find(&earlier->overwritten, entry.end, watch->end, &entry);)
        TRY(note_overwritten(watch, entry.begin, entry.end));
    return MQY_OK;
}

mqy_result file_watch_begin(file_watch *watch, mqy_file *file, const file_watch *earlier)
{
    file_history *history = file->history;
    watch->history = history;
    watch->serial = ++last_serial;
    if (!earlier)
        ask_server(file);
    latch_lock(&history->lock);
    mqy_result result = earlier ? begin_from(watch, earlier) : begin_now(watch, file);
    LIST_INSERT_HEAD(&history->watches, watch, link);
    file_stamp stamp = history->stamp;
    latch_unlock(&history->lock);
    if (result == MQY_OK && !earlier)
        file_stamp_outwait(&stamp, UINT64_MAX);
    return result;
}

void file_watch_end(file_watch *watch)
{
    if (!watch->history)
        return;
    latch_lock(&watch->history->lock);
    LIST_REMOVE(watch, link);
    latch_unlock(&watch->history->lock);
    range_map_clear(&watch->overwritten);
}

/* What lies between a segment's rows is none of its bytes. */
static bool is_overwritten(const file_watch *watch, mqy_file_segment segment, range_entry *entry)
{
    uint64_t end = file_segment_end(&segment);
    segment.file_type = MQY_DTYPE_BYTES;
    for (entry->end = segment.file_offset; range_map_find(&watch->overwritten, entry->end, end, entry);) {
        if (file_segment_size_within(&segment, entry->end) > file_segment_size_within(&segment, entry->begin))
            return true;
    }
    return false;
}

static mqy_result check_locked(const file_watch *watch, const mqy_file *file,
                               const mqy_file_segment *segments, size_t count)
{
    TRY(look_for_outside_change(watch->history, file));
    if (watch->is_spoiled)
        return FAIL(
            MQY_ERROR_IO,
            "%s: has changed while it was in use. Open and load it again; to replace a file that is in "
            "use, write a new one and rename it",
            file->path);
    range_entry entry;
    for (size_t i = 0; i < count && watch->overwritten.count > 0; i++) {
        if (is_overwritten(watch, segments[i], &entry))
            return FAIL(
                MQY_ERROR_IO,
                "%s: has changed while it was in use: mqy_file_write has overwritten its bytes [%" PRIu64
                ", %" PRIu64 "). Open and load it again, or write elsewhere",
                file->path, entry.begin, entry.end);
    }
    return MQY_OK;
}

mqy_result file_watch_check(const file_watch *watch, mqy_file *file, const mqy_file_segment *segments,
                            size_t count)
{
    ask_server(file);
    latch_lock(&watch->history->lock);
    mqy_result result = check_locked(watch, file, segments, count);
    latch_unlock(&watch->history->lock);
    return result;
}

/* ---- Our own writes ---- */

static mqy_result begin_write_locked(file_history *history, own_write *write, const mqy_file *file)
{
    /* Afterwards, the write would hide an earlier change from outside. */
    if (!LIST_EMPTY(&history->watches)) {
        ask_server(file);
        TRY(look_for_outside_change(history, file));
    }
    for (file_watch *watch = LIST_FIRST(&history->watches); watch; watch = LIST_NEXT(watch, link))
        TRY(note_write(watch, write));
    if (LIST_EMPTY(&history->writes))
        history->written_end = 0;
    if (write->count > 0)
        history->written_end = max_u64(history->written_end, write->ranges[write->count - 1].end);
    LIST_INSERT_HEAD(&history->writes, write, link);
    return MQY_OK;
}

mqy_result own_write_begin(own_write *write, mqy_file *file)
{
    latch_lock(&file->history->lock);
    mqy_result result = begin_write_locked(file->history, write, file);
    latch_unlock(&file->history->lock);
    return result;
}

/* If the new stamp cannot be had, the next look takes it for a change from outside. */
void own_write_end(own_write *write, mqy_file *file)
{
    file_history *history = file->history;
    latch_lock(&history->lock);
    bool is_watched = !LIST_EMPTY(&history->watches);
    if (is_watched) {
        ask_server(file);
        (void)look_for_outside_change(history, file);
    }
    LIST_REMOVE(write, link);
    file_stamp stamp = history->stamp;
    latch_unlock(&history->lock);
    if (is_watched && file->queued_writes == 0) /* or each of a run of writes would take a tick */
        file_stamp_outwait(&stamp, LONGEST_TICK_AFTER_WRITE_NS);
}
