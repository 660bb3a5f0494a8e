/* The source that is segments of files. A range of one file is a list of one. */
#ifndef MEMQUAY_SOURCE_SEGMENT_LIST_H
#define MEMQUAY_SOURCE_SEGMENT_LIST_H

#include "source/source.h"

typedef struct listed_file {
    watched_file watched; /* the file is held through its store */
    file_watch watch;     /* around all of its segments */
} listed_file;

typedef struct listed_segment {
    uint64_t begin, end;      /* in the source */
    mqy_file_segment in_file; /* its types are both MQY_DTYPE_BYTES unless it is converted */
    const listed_file *file;
    bool shares_bytes; /* another segment may read some of its bytes in the file */
} listed_segment;

typedef struct segment_list {
    source source;
    listed_segment *segments; /* in order, disjoint, and none of them empty */
    size_t count;
    listed_file *files;
    size_t file_count;
} segment_list;

/* desc has a file or segments. */
mqy_result segment_list_create(const mqy_source *desc, const object *context, uint64_t size,
                               source **created);

/* Bytes that lie in one segment, or in one gap. */
typedef struct list_stretch {
    const listed_segment *segment; /* NULL in a gap */
    uint64_t skipped;              /* the segment's bytes before it, as converted */
    uint64_t size;
} list_stretch;

/* The longest from begin, up to end. */
list_stretch segment_list_stretch(const segment_list *self, uint64_t begin, uint64_t end);
/* Narrows the range to its first run without a gap, which may leave it empty. */
void segment_list_narrow(const segment_list *self, uint64_t *begin, uint64_t *end);

enum {
    MOST_STRETCH_PARTS = 3 /* the end of a row, whole rows, and the start of one */
};

/* Gives the file's bytes for all the elements that a stretch of a segment touches, and returns the number of
 * parts. Their device offsets count from the segment's start. */
size_t list_stretch_parts(const list_stretch *self, mqy_file_segment parts[MOST_STRETCH_PARTS]);

/* The store's read function. */
mqy_result segment_list_read(store *list, const store_rows *rows, size_t count);

#endif
