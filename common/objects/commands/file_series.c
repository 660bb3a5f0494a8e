#include "objects/commands/file_series.h"

#include "base/sized_struct.h"
#include "objects/buffer.h"

static void destroy_series(object *counted)
{
    file_series *self = (file_series *)counted;
    file_watch_end(&self->watch);
    mqy_file_release(self->file);
    free(self);
}

mqy_result file_series_create(mqy_file *file, const mqy_file_transfer_desc *desc, file_series **created)
{
    file_series *self = calloc(1, sizeof *self + desc->count * sizeof *self->outcomes);
    mqy_segment *segments = calloc(desc->count, sizeof *segments);
    if (!self || !segments) {
        free(self);
        free(segments);
        return FAIL_NO_MEMORY("a file's segments");
    }
    *self = (file_series){.file = file, .watch.end = INT64_MAX, .count = desc->count, .segments = segments};
    object_init(&self->object, destroy_series);
    mqy_file_retain(file);
    for (size_t i = 0; i < desc->count; i++) {
        (void)STRUCT_READ_AT(mqy_segment, &segments[i], desc->segments, i);
        segments[i].struct_size = sizeof *segments;
        mqy_buffer_retain(segments[i].buffer);
        self->outcomes[i].callers = segments[i].transferred;
        segments[i].transferred = segments[i].transferred ? &self->outcomes[i].bytes : NULL;
    }
    *created = self;
    return MQY_OK;
}

void file_series_close(file_series *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->count; i++)
        mqy_buffer_release(self->segments[i].buffer);
    free(self->segments);
    object_release(&self->object);
}

void file_series_report(const file_series *self)
{
    for (const segment_outcome *each = self->outcomes; each < self->outcomes + self->count; each++) {
        if (each->callers)
            *each->callers = each->bytes;
    }
}
