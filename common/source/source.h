/* Bytes from outside memory, asked for by range: segments of files, or a function of the caller's. A source
 * never changes once it is made, knows no buffer, and holds no context. */
#ifndef MEMQUAY_SOURCE_SOURCE_H
#define MEMQUAY_SOURCE_SOURCE_H

#include "base/range_map.h"
#include "queue/command.h"
#include "transfer/files/file.h"
#include "transfer/move.h"

#include <memquay/buffer.h>

typedef enum source_kind {
    SOURCE_FILES,
    SOURCE_PRODUCES_ONCE, /* all of its bytes, in one call */
    SOURCE_PRODUCES_RANGES
} source_kind;

/* The first member of each kind's own struct. Release it through store.object. */
typedef struct source {
    store store; /* read is NULL for a producer; else it fails once the bytes have changed in their file */
    source_kind kind;
    uint64_t size;
} source;

/* desc is the caller's, and is checked here, against the files too. what names the call in messages. */
mqy_result source_create(const char *what, const mqy_source *desc, const object *context, uint64_t size,
                         source **created);

static inline source_kind source_kind_of(const source *self)
{
    return self->kind;
}

/* Finds the first range, from at on, for which it has bytes. The gaps between those read as zeros. */
bool source_next_range(const source *self, uint64_t at, range_entry *found);

/* For a producer. Zeroes the memory, and calls the caller's function as a part of the running command. */
mqy_result source_produce(source *self, const command *running, uint64_t offset, uint64_t size, void *to);

/* Whether the move has pieces, and takes whole elements from a source's files to a device's buffer. The
 * adapter's file route can then do it, and converts on the device. */
bool source_suits_device(const move *work);
/* It may reorder the segments. */
typedef mqy_result source_loader(void *argument, const watched_file *file, mqy_file_segment *segments,
                                 size_t count);
/* Does such a move, with one call of load for each file. */
mqy_result source_load(const move *work, source_loader *load, void *argument);

/* Whether the segment of that file is one of the source's, at that offset. self may be NULL. */
bool source_has_segment(const source *self, uint64_t offset, const mqy_file *file,
                        const mqy_file_segment *segment);

/* Whether a write of those sorted ranges may change bytes that it has yet to read. self may be NULL. */
bool source_is_harmed_by(const source *self, const mqy_file *file, const written_range *ranges, size_t count);

/* A buffer that is written back to its source changes only bytes that it will never read there again. If the
 * segment is such a write, from that offset of the buffer, this is the source's watch on the file; else
 * zeros. self may be NULL. */
watch_id source_spared_by(const source *self, uint64_t offset, const mqy_file_segment *written);

#endif
