#include "transfer/files/history.h"

#include "base/range_map.h"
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
    file_stamp stamp; /* the latest seen; it may be stale while there are no watches */
    LIST_HEAD(, own_write) writes;
    uint64_t written_end; /* how far our writes have reached since none was running */

    /* A change is dated by the serial of the latest watch before it, and so need not visit the watches. */
    size_t watches;
    uint64_t watched_begin, watched_end; /* around all of them */
    uint64_t latest_serial;
    uint64_t outside_change; /* the date of the latest */
    range_map written;       /* the date of our latest write */
    range_map spared;        /* the serial of a watch whose bytes all of those writes have only put back */
};

static latch registry_lock;
static LIST_HEAD(history_list, file_history) registry[1021]; /* by inode number */
static atomic_uint_least64_t last_serial; /* of all files, since a write may spare another file's watch */

/* ---- The registry ---- */

static file_history *find_or_add(const struct stat *status)
{
    assert_held(&registry_lock);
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

/* ---- Changes ---- */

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
    assert_held(&history->lock);
    file_stamp now;
    TRY(file_stamp_take(file->descriptor, file->path, &now));
    if (!is_explained(history, &now))
        history->outside_change = history->latest_serial;
    history->stamp = now;
    return MQY_OK;
}

/* A stretch from begin on. Its value is whether we have overwritten it for that watch. */
static range_entry stretch_for(const file_history *history, watch_id watch, uint64_t begin, uint64_t end)
{
    assert_held(&history->lock);
    range_entry written = range_map_stretch(&history->written, begin, end);
    range_entry spared = range_map_stretch(&history->spared, begin, written.end);
    return (range_entry){begin, spared.end, written.value >= watch.since && spared.value != watch.serial};
}

static mqy_result note_range(file_history *history, uint64_t begin, uint64_t end, watch_id spared)
{
    for (range_entry part = {.end = begin}; part.end < end;) {
        part = stretch_for(history, spared, part.end, end);
        TRY(range_map_reserve(&history->spared, 1));
        range_map_assign(&history->spared, part.begin, part.end, part.value ? 0 : spared.serial);
    }
    TRY(range_map_reserve(&history->written, 1));
    range_map_assign(&history->written, begin, end, history->latest_serial);
    return MQY_OK;
}

/* Notes its part in [begin, end). */
static mqy_result note_write(file_history *history, const own_write *write, uint64_t begin, uint64_t end)
{
    assert_held(&history->lock);
    for (size_t i = written_ranges_find(write->ranges, write->count, begin);
         i < write->count && write->ranges[i].begin < end; i++) {
        const written_range *range = &write->ranges[i];
        for (range_entry run = {.end = begin}; written_range_next(range, run.end, end, &run.begin, &run.end);)
            TRY(note_range(history, run.begin, run.end, range->spared));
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

static mqy_result begin_locked(file_watch *watch, const mqy_file *file, const file_watch *earlier)
{
    assert_held(&watch->history->lock);
    file_history *history = watch->history;
    history->watched_begin =
        history->watches++ ? min_u64(history->watched_begin, watch->begin) : watch->begin;
    history->watched_end = max_u64(history->watched_end, watch->end);
    uint64_t serial = ++last_serial;
    watch->id = (watch_id){serial, earlier ? earlier->id.since : serial};
    if (earlier)
        return MQY_OK;
    TRY(look_for_outside_change(history, file));
    history->latest_serial = serial;
    for (own_write *write = LIST_FIRST(&history->writes); write; write = LIST_NEXT(write, link))
        TRY(note_write(history, write, watch->begin, watch->end));
    return MQY_OK;
}

mqy_result file_watch_begin(file_watch *watch, mqy_file *file, const file_watch *earlier)
{
    file_history *history = file->history;
    watch->history = history;
    if (!earlier)
        ask_server(file);
    latch_lock(&history->lock);
    mqy_result result = begin_locked(watch, file, earlier);
    file_stamp stamp = history->stamp;
    latch_unlock(&history->lock);
    if (result == MQY_OK && !earlier)
        file_stamp_outwait(&stamp, UINT64_MAX);
    return result;
}

void file_watch_end(file_watch *watch)
{
    file_history *history = watch->history;
    if (!history)
        return;
    latch_lock(&history->lock);
    if (--history->watches == 0) {
        history->watched_end = 0;
        range_map_clear(&history->written);
        range_map_clear(&history->spared);
    }
    latch_unlock(&history->lock);
}

/* What lies between a segment's rows is none of its bytes. */
static bool is_overwritten(const file_watch *watch, mqy_file_segment segment, range_entry *entry)
{
    uint64_t end = file_segment_end(&segment);
    segment.file_type = MQY_DTYPE_BYTES;
    for (entry->end = segment.file_offset; entry->end < end;) {
        *entry = stretch_for(watch->history, watch->id, entry->end, end);
        if (entry->value &&
            file_segment_size_within(&segment, entry->end) > file_segment_size_within(&segment, entry->begin))
            return true;
    }
    return false;
}

static mqy_result check_locked(const file_watch *watch, const mqy_file *file,
                               const mqy_file_segment *segments, size_t count)
{
    assert_held(&watch->history->lock);
    TRY(look_for_outside_change(watch->history, file));
    if (watch->history->outside_change >= watch->id.since)
        return FAIL(
            MQY_ERROR_IO,
            "%s: has changed while it was in use. Open and load it again; to replace a file that is in "
            "use, write a new one and rename it",
            file->path);
    range_entry entry;
    for (size_t i = 0; i < count && watch->history->written.count > 0; i++) {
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
    assert_held(&history->lock);
    /* Afterwards, the write would hide an earlier change from outside. */
    if (history->watches > 0) {
        ask_server(file);
        TRY(look_for_outside_change(history, file));
        TRY(note_write(history, write, history->watched_begin, history->watched_end));
    }
    if (LIST_EMPTY(&history->writes))
        history->written_end = 0;
    if (write->count > 0)
        history->written_end = max_u64(history->written_end, write->ranges[write->count - 1].reach);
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
    bool is_watched = history->watches > 0;
    if (history->latest_serial > 0) { /* a file that has had a watch is likely to get another */
        ask_server(file);
        if (look_for_outside_change(history, file) == MQY_OK &&
            file_stamp_sharpen(file->descriptor, &history->stamp))
            (void)look_for_outside_change(history, file);
    }
    LIST_REMOVE(write, link);
    file_stamp stamp = history->stamp;
    latch_unlock(&history->lock);
    if (is_watched && file->queued_writes == 0) /* or each of a run of writes would take a tick */
        file_stamp_outwait(&stamp, LONGEST_TICK_AFTER_WRITE_NS);
}
