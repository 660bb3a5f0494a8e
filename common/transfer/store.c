#include "transfer/store.h"

#include "kernels/host_bytes.h"

#define WINDOW_SIZE (32 * KIB)

void store_rows_from_image(const store_rows *self, const char *image)
{
    copy_rect_on_host(self->memory, (mqy_pitches){self->memory_pitch, 0}, image,
                      (mqy_pitches){self->pitch, 0}, (mqy_extent){self->width, self->count, 1});
}

void store_rows_into_image(const store_rows *self, char *image)
{
    copy_rect_on_host(image, (mqy_pitches){self->pitch, 0}, self->memory,
                      (mqy_pitches){self->memory_pitch, 0}, (mqy_extent){self->width, self->count, 1});
}

void store_rows_read_zeros(const store_rows *self)
{
    for (uint64_t row = 0; row < self->count; row++)
        memset(self->memory + row * self->memory_pitch, 0, self->width);
}

static store_rows rows_from(const store_rows *self, uint64_t first, uint64_t most)
{
    store_rows part = *self;
    part.offset += first * self->pitch;
    part.memory += first * self->memory_pitch;
    part.count = min_u64(self->count - first, most);
    return part;
}

mqy_result store_rows_read(const store_rows *self, bool are_near, run_reader *read, const void *argument)
{
    uint64_t at_once = are_near && self->count > 1 ? max_u64(WINDOW_SIZE / self->pitch, 1) : 1;
    char window[WINDOW_SIZE];
    for (uint64_t row = 0; row < self->count; row += at_once) {
        store_rows part = rows_from(self, row, at_once);
        TRY(read(argument, part.offset, store_rows_end(&part) - part.offset,
                 part.count > 1 ? window : part.memory));
        if (part.count > 1)
            store_rows_from_image(&part, window);
    }
    return MQY_OK;
}

store_rows store_cursor_run(const store_cursor *self)
{
    store_rows run = rows_from(self->rows, self->row, 1);
    run.offset += self->column;
    run.memory += self->column;
    run.width -= self->column;
    return run;
}

bool store_cursor_take(store_cursor *self, uint64_t begin, uint64_t end, store_rows *taken)
{
    if (store_cursor_is_done(self))
        return false;
    store_rows part = store_cursor_run(self);
    if (part.offset < begin || part.offset >= end)
        return false;
    part.width = min_u64(part.width, end - part.offset);
    uint64_t rows_left = self->rows->count - self->row;
    if (part.width == self->rows->width && rows_left > 1)
        part.count = min_u64(rows_left, (end - part.offset - part.width) / part.pitch + 1);
    self->column += part.width;
    if (self->column == self->rows->width)
        *self = part.count < rows_left ? (store_cursor){self->rows, self->end, .row = self->row + part.count}
                                       : (store_cursor){self->rows + 1, self->end, .row = 0};
    *taken = part;
    return true;
}
