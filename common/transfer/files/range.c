#include "transfer/files/range.h"

#include "kernels/convert_host.h"
#include "transfer/dtype.h"

enum {
    ELEMENTS_AT_ONCE = 4096,
    LARGEST_ELEMENT = 8
};

typedef struct file_range {
    store store;
    watched_file source; /* the file is held through its store */
    file_watch watch;
    mqy_dtype from_type, to_type;
} file_range;

static uint64_t file_offset_of(const file_range *self, uint64_t offset)
{
    return self->watch.begin + dtype_converted_size(offset, self->to_type, self->from_type);
}

/* The bytes may begin and end within an element. */
static mqy_result read_converted(const file_range *self, uint64_t offset, uint64_t size, char *to)
{
    watched_file unchecked = {self->source.file, NULL};
    uint64_t element = mqy_dtype_size(self->to_type);
    char raw[ELEMENTS_AT_ONCE * LARGEST_ELEMENT];
    char converted[ELEMENTS_AT_ONCE * LARGEST_ELEMENT];
    for (uint64_t done = 0; done < size;) {
        uint64_t skipped = (offset + done) % element;
        uint64_t part = min_u64(size - done, ELEMENTS_AT_ONCE * element - skipped);
        uint64_t raw_size = divide_up(skipped + part, element) * mqy_dtype_size(self->from_type);
        TRY(file_read_plainly(&unchecked, file_offset_of(self, offset + done - skipped), raw_size, raw));
        convert_on_host(converted, self->to_type, raw, self->from_type, raw_size);
        memcpy(to + done, converted + skipped, part);
        done += part;
    }
    uint64_t begin = file_offset_of(self, offset - offset % element);
    uint64_t end = file_offset_of(self, round_up(offset + size, element));
    return file_watch_check(&self->watch, self->source.file,
                            &(mqy_file_segment){.file_offset = begin, .file_size = end - begin}, 1);
}

static mqy_result read_range(store *range, uint64_t offset, uint64_t size, void *to)
{
    const file_range *self = (const file_range *)range;
    if (self->from_type == self->to_type)
        return file_read_plainly(&self->source, self->watch.begin + offset, size, to);
    TRY(file_hold(self->source.file));
    mqy_result result = read_converted(self, offset, size, to);
    file_let_go(self->source.file);
    return result;
}

static void destroy_range(object *self)
{
    file_range *range = (file_range *)self;
    file_watch_end(&range->watch);
    object_release(&range->source.file->store.object);
    free(range);
}

static mqy_result check_range(const mqy_source *source, uint64_t size)
{
    mqy_file *file = source->file;
    TRY(dtype_check_pair(source->file_type, source->buffer_type));
    if (size % mqy_dtype_size(source->buffer_type) != 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %" PRIu64 " bytes are not whole %s elements", file->path,
                    size, dtype_name(source->buffer_type));
    uint64_t wanted = dtype_converted_size(size, source->buffer_type, source->file_type);
    uint64_t file_size;
    TRY(file_size_now(file, &file_size));
    if (source->file_offset > file_size || wanted > file_size - source->file_offset)
        return FAIL(MQY_ERROR_END_OF_FILE,
                    "%s: a source has %" PRIu64 " bytes at offset %" PRIu64 ", but the file has %" PRIu64,
                    file->path, wanted, source->file_offset, file_size);
    return MQY_OK;
}

static mqy_result create_held(const mqy_source *source, uint64_t size, store **created)
{
    TRY(check_range(source, size));
    file_range *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("a range of a file");
    *self = (file_range){{.read = read_range},
                         {source->file, &self->watch},
                         {.begin = source->file_offset},
                         source->file_type,
                         source->buffer_type};
    self->watch.end = file_offset_of(self, size);
    object_init(&self->store.object, destroy_range);
    object_retain(&source->file->store.object);
    mqy_result result = file_watch_begin(&self->watch, source->file, file_as_opened(source->file).watch);
    if (result == MQY_OK)
        *created = &self->store;
    else
        object_release(&self->store.object);
    return result;
}

mqy_result file_range_create(const mqy_source *source, uint64_t size, store **created)
{
    TRY(file_hold(source->file));
    mqy_result result = create_held(source, size, created);
    file_let_go(source->file);
    return result;
}

watch_id file_range_spared_by(const store *range, uint64_t offset, const mqy_file_segment *written)
{
    const file_range *self = (const file_range *)range;
    bool goes_back = self && self->from_type == self->to_type && written->file_type == written->device_type &&
                     written->file_offset == self->watch.begin + offset;
    return goes_back ? self->watch.id : (watch_id){0};
}

const watched_file *file_range_file(const move *work)
{
    const file_range *self = work->from.at.memory;
    if (!work->pieces || !work->from.is_store || self->store.read != read_range || !work->to.port ||
        work->to.is_image)
        return NULL;
    for (size_t i = 0; i < work->piece_count; i++) {
        if ((work->pieces[i].from | work->pieces[i].packed_end) % mqy_dtype_size(self->to_type) != 0)
            return NULL;
    }
    return &self->source;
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
