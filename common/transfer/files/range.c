#include "transfer/files/range.h"

#include "base/regular_file.h"
#include "kernels/convert_host.h"
#include "transfer/dtype.h"

enum {
    ELEMENTS_AT_ONCE = 4096,
    LARGEST_ELEMENT = 8
};

typedef struct file_range {
    store store;
    mqy_file *file; /* held through its store */
    uint64_t offset;
    mqy_dtype from_type, to_type;
} file_range;

static uint64_t file_offset_of(const file_range *self, uint64_t offset)
{
    return self->offset + dtype_converted_size(offset, self->to_type, self->from_type);
}

/* The bytes may begin and end within an element. */
static mqy_result read_converted(const file_range *self, uint64_t offset, uint64_t size, char *to)
{
    store *file = &self->file->store;
    uint64_t element = mqy_dtype_size(self->to_type);
    char raw[ELEMENTS_AT_ONCE * LARGEST_ELEMENT];
    char converted[ELEMENTS_AT_ONCE * LARGEST_ELEMENT];
    for (uint64_t done = 0; done < size;) {
        uint64_t skipped = (offset + done) % element;
        uint64_t part = min_u64(size - done, ELEMENTS_AT_ONCE * element - skipped);
        uint64_t raw_size = divide_up(skipped + part, element) * mqy_dtype_size(self->from_type);
        TRY(file->read(file, file_offset_of(self, offset + done - skipped), raw_size, raw));
        convert_on_host(converted, self->to_type, raw, self->from_type, raw_size);
        memcpy(to + done, converted + skipped, part);
        done += part;
    }
    return MQY_OK;
}

static mqy_result read_range(store *range, uint64_t offset, uint64_t size, void *to)
{
    const file_range *self = (const file_range *)range;
    store *file = &self->file->store;
    return self->from_type == self->to_type ? file->read(file, self->offset + offset, size, to)
                                            : read_converted(self, offset, size, to);
}

static void destroy_range(object *self)
{
    object_release(&((file_range *)self)->file->store.object);
    free(self);
}

static mqy_result check_range(const mqy_source *source, uint64_t size)
{
    const mqy_file *file = source->file;
    TRY(dtype_check_pair(source->file_type, source->buffer_type));
    if (size % mqy_dtype_size(source->buffer_type) != 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %" PRIu64 " bytes are not whole %s elements", file->path,
                    size, dtype_name(source->buffer_type));
    uint64_t wanted = dtype_converted_size(size, source->buffer_type, source->file_type);
    uint64_t file_size;
    TRY(regular_file_size(file->descriptor, file->path, &file_size));
    if (source->file_offset > file_size || wanted > file_size - source->file_offset)
        return FAIL(MQY_ERROR_END_OF_FILE,
                    "%s: a source has %" PRIu64 " bytes at offset %" PRIu64 ", but the file has %" PRIu64,
                    file->path, wanted, source->file_offset, file_size);
    return MQY_OK;
}

mqy_result file_range_create(const mqy_source *source, uint64_t size, store **created)
{
    TRY(check_range(source, size));
    file_range *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("a range of a file");
    *self = (file_range){
        {.read = read_range}, source->file, source->file_offset, source->file_type, source->buffer_type};
    object_init(&self->store.object, destroy_range);
    object_retain(&source->file->store.object);
    *created = &self->store;
    return MQY_OK;
}

mqy_file *file_range_file(const move *work)
{
    const file_range *self = work->from.at.memory;
    if (!work->pieces || !work->from.is_store || self->store.read != read_range || !work->to.port ||
        work->to.is_image)
        return NULL;
    for (size_t i = 0; i < work->piece_count; i++) {
        if ((work->pieces[i].offset | work->pieces[i].packed_end) % mqy_dtype_size(self->to_type) != 0)
            return NULL;
    }
    return self->file;
}

void file_range_segments(const move *work, mqy_file_segment *segments)
{
    const file_range *self = work->from.at.memory;
    for (size_t i = 0; i < work->piece_count; i++) {
        move part = move_part(work, i > 0 ? work->pieces[i - 1].packed_end : 0, move_size(work));
        segments[i] =
            (mqy_file_segment){part.to.at,
                               file_offset_of(self, part.from.at.offset),
                               dtype_converted_size(part.extent.width, self->to_type, self->from_type),
                               self->from_type,
                               self->to_type,
                               0,
                               0};
    }
}
