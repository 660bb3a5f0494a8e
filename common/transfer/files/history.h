/* Telling whether a file's bytes have changed. All handles on one file, in the whole process, share a
 * history. It knows Memquay's own writes by range. Any other change of the file's stamp may have touched any
 * byte. */
#ifndef MEMQUAY_TRANSFER_FILES_HISTORY_H
#define MEMQUAY_TRANSFER_FILES_HISTORY_H

#include "transfer/files/written_ranges.h"

#include <memquay/adapter.h>

#include <sys/queue.h>
#include <sys/stat.h>

typedef struct file_history file_history;

/* A range of a file, from some moment on. */
typedef struct file_watch {
    file_history *history; /* NULL until it has begun */
    watch_id id;
    uint64_t begin, end;
} file_watch;

/* One of our writes, while it runs. */
typedef struct own_write {
    const written_range *ranges; /* sorted */
    size_t count;
    LIST_ENTRY(own_write) link;
} own_write;

mqy_result file_history_join(const struct stat *status, file_history **history);
void file_history_leave(file_history *history);
bool file_history_is_of(const file_history *history, const struct stat *status);

/* The functions that take a file need its descriptors held. */

/* The watch is zeroed, but for its range. It is to be ended whatever the result. With an earlier watch, which
 * covers the range, it counts from that one's beginning. */
mqy_result file_watch_begin(file_watch *watch, mqy_file *file, const file_watch *earlier);
void file_watch_end(file_watch *watch);
/* Call it after the segments have been read. It fails if they may have changed since the watch began. */
mqy_result file_watch_check(const file_watch *watch, mqy_file *file, const mqy_file_segment *segments,
                            size_t count);

/* These bracket whatever of ours may change the file's stamp. The second follows only a success. */
mqy_result own_write_begin(own_write *write, mqy_file *file);
void own_write_end(own_write *write, mqy_file *file);

#endif
