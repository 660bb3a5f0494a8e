/* Bytes that only the host reaches, through calls: a file, a source, or a file of the cache folder. A
 * store holds no context, so a command on one of the context's own queues may keep it. */
#ifndef MEMQUAY_TRANSFER_STORE_H
#define MEMQUAY_TRANSFER_STORE_H

#include "base/object.h"

/* Rows of a store, and their place in memory. A run is one row, and needs no pitches. */
typedef struct store_rows {
    uint64_t offset;
    char *memory;          /* a write only reads it */
    uint64_t width, count; /* neither is 0 */
    uint64_t pitch, memory_pitch;
} store_rows;

/* The rows of a list are disjoint, and fastest in rising order. What lies between them is neither changed nor
 * need be valid. Many threads may call at once, unless one writes the bytes that another uses. */
typedef struct store {
    object object;
    mqy_result (*read)(struct store *self, const store_rows *list, size_t count);
    mqy_result (*write)(struct store *self, const store_rows *list, size_t count); /* or NULL */
} store;

static inline uint64_t store_rows_end(const store_rows *self)
{
    return self->offset + (self->count - 1) * self->pitch + self->width;
}

/* These copy between the rows' memory and an image of the store, which starts with their first byte. */
void store_rows_from_image(const store_rows *self, const char *image);
void store_rows_into_image(const store_rows *self, char *image);
void store_rows_read_zeros(const store_rows *self);

/* Reads rows from what can read only runs. Rows that are near share a call, which reads their gaps too. */
typedef mqy_result run_reader(const void *argument, uint64_t offset, uint64_t size, char *to);
mqy_result store_rows_read(const store_rows *self, bool are_near, run_reader *read, const void *argument);

/* A position in a list. */
typedef struct store_cursor {
    const store_rows *rows, *end;
    uint64_t row, column;
} store_cursor;

static inline store_cursor store_cursor_start(const store_rows *list, size_t count)
{
    return (store_cursor){.rows = list, .end = list + count};
}

static inline bool store_cursor_is_done(const store_cursor *self)
{
    return self->rows == self->end;
}

/* What is left of the row that it is in. */
store_rows store_cursor_run(const store_cursor *self);
/* If the next byte lies in [begin, end) of the store, takes whole rows up to end, or else a part of one. */
bool store_cursor_take(store_cursor *self, uint64_t begin, uint64_t end, store_rows *taken);

#endif
