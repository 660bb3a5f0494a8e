/* Making a segment list from the caller's description. */
#include "source/segment_list.h"

#include "base/sized_struct.h"
#include "transfer/dtype.h"
#include "transfer/files/segments.h"
#include "transfer/files/shape.h"

/* A segment, while the list is being made. */
typedef struct draft {
    listed_segment listed;
    mqy_file *file;
    size_t number; /* among the caller's */
} draft;

static uint64_t end_in_file(const draft *self)
{
    const mqy_file_segment *segment = &self->listed.in_file;
    return segment->file_size > 0 ? file_segment_end(segment) : segment->file_offset;
}

/* ---- Each segment by itself ---- */

static mqy_result check_segment(const mqy_source_segment *given, const object *context, uint64_t size,
                                draft *checked)
{
    if (!given->file)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "its file is NULL");
    TRY(file_check_use(given->file, context, MQY_FILE_READ));
    mqy_segment shape = {.file_offset = given->file_offset,
                         .file_size = given->file_size,
                         .file_type = given->file_type,
                         .buffer_type = given->buffer_type,
                         .row_size = given->row_size,
                         .row_pitch = given->row_pitch};
    mqy_file_segment in_file;
    TRY(file_segment_check(&shape, false, &in_file));
    if (in_file.file_type == in_file.device_type)
        in_file.file_type = in_file.device_type = MQY_DTYPE_BYTES;
    uint64_t converted = file_segment_device_size(&in_file);
    if (given->buffer_offset > size || converted > size - given->buffer_offset)
        return FAIL(MQY_ERROR_OUT_OF_RANGE,
                    "%" PRIu64 " bytes at offset %" PRIu64 " leave the object, which has %" PRIu64, converted,
                    given->buffer_offset, size);
    checked->listed =
        (listed_segment){given->buffer_offset, given->buffer_offset + converted, .in_file = in_file};
    checked->file = given->file;
    return MQY_OK;
}

static mqy_result draft_range(const mqy_source *desc, const object *context, uint64_t size, draft *only)
{
    TRY(dtype_check_pair(desc->file_type, desc->buffer_type));
    uint64_t element = mqy_dtype_size(desc->buffer_type);
    if (size % element != 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %" PRIu64 " bytes are not whole %s elements",
                    desc->file->path, size, dtype_name(desc->buffer_type));
    mqy_source_segment all = {.file = desc->file,
                              .file_offset = desc->file_offset,
                              .file_type = desc->file_type,
                              .buffer_type = desc->buffer_type};
    if (__builtin_mul_overflow(size / element, mqy_dtype_size(desc->file_type), &all.file_size))
        return FAIL(MQY_ERROR_OUT_OF_RANGE, "%s: the source is larger than any file", desc->file->path);
    return check_segment(&all, context, size, only);
}

static mqy_result draft_segments(const mqy_source *desc, const object *context, uint64_t size, draft *drafts)
{
    for (size_t i = 0; i < desc->segment_count; i++) {
        mqy_source_segment given;
        mqy_result result = STRUCT_READ_AT(mqy_source_segment, &given, desc->segments, i);
        if (result == MQY_OK)
            result = check_segment(&given, context, size, &drafts[i]);
        if (result != MQY_OK)
            return FAIL(result, "segment %zu of the source: %s", i, mqy_last_error());
        drafts[i].number = i;
    }
    return MQY_OK;
}

/* ---- Their files ---- */

static int by_place_in_files(const void *a, const void *b)
{
    const draft *first = a;
    const draft *second = b;
    int order = compare_u64((uintptr_t)first->file, (uintptr_t)second->file);
    return order ? order : compare_u64(first->listed.in_file.file_offset, second->listed.in_file.file_offset);
}

/* They are of one file, in its order. Returns the one that reaches furthest. */
static const draft *mark_shared_bytes(draft *drafts, size_t count)
{
    draft *furthest = drafts;
    for (draft *next = drafts + 1; next < drafts + count; next++) {
        const mqy_file_segment *segment = &next->listed.in_file;
        if (segment->file_size > 0 && segment->file_offset < end_in_file(furthest))
            furthest->listed.shares_bytes = next->listed.shares_bytes = true;
        if (end_in_file(next) > end_in_file(furthest))
            furthest = next;
    }
    return furthest;
}

static mqy_result begin_watch(listed_file *self, const draft *furthest)
{
    mqy_file *file = self->watched.file;
    uint64_t size;
    TRY(file_size_now(file, &size));
    uint64_t offset = furthest->listed.in_file.file_offset;
    if (self->watch.end > size)
        return FAIL(MQY_ERROR_END_OF_FILE,
                    "%s: a source has %" PRIu64 " bytes at offset %" PRIu64 ", but the file has %" PRIu64,
                    file->path, self->watch.end - offset, offset, size);
    return file_watch_begin(&self->watch, file, file_as_opened(file).watch);
}

static mqy_result add_file(segment_list *self, draft *drafts, size_t count)
{
    mqy_file *file = drafts->file;
    const draft *furthest = mark_shared_bytes(drafts, count);
    listed_file *added = &self->files[self->file_count++];
    *added = (listed_file){{file, &added->watch},
                           {.begin = drafts->listed.in_file.file_offset, .end = end_in_file(furthest)}};
    object_retain(&file->store.object);
    for (size_t i = 0; i < count; i++)
        drafts[i].listed.file = added;
    TRY(file_hold(file));
    mqy_result result = begin_watch(added, furthest);
    file_let_go(file);
    return result;
}

static mqy_result add_files(segment_list *self, draft *drafts, size_t count)
{
    qsort(drafts, count, sizeof *drafts, by_place_in_files);
    size_t file_count = 1;
    for (size_t i = 1; i < count; i++)
        file_count += drafts[i].file != drafts[i - 1].file;
    self->files = calloc(file_count, sizeof *self->files);
    if (!self->files)
        return FAIL_NO_MEMORY("a source");
    for (size_t first = 0, end = 1; end <= count; end++) {
        if (end < count && drafts[end].file == drafts[first].file)
            continue;
        TRY(add_file(self, drafts + first, end - first));
        first = end;
    }
    return MQY_OK;
}

/* ---- The list ---- */

static int by_begin(const void *a, const void *b)
{
    return compare_u64(((const draft *)a)->listed.begin, ((const draft *)b)->listed.begin);
}

static mqy_result add_segments(segment_list *self, draft *drafts, size_t count)
{
    qsort(drafts, count, sizeof *drafts, by_begin);
    const draft *last = NULL;
    for (const draft *next = drafts; next < drafts + count; next++) {
        if (next->listed.begin == next->listed.end)
            continue;
        if (last && last->listed.end > next->listed.begin)
            return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                        "segments %zu and %zu of the source overlap: they are for the bytes [%" PRIu64
                        ", %" PRIu64 ") and [%" PRIu64 ", %" PRIu64 ")",
                        last->number, next->number, last->listed.begin, last->listed.end, next->listed.begin,
                        next->listed.end);
        self->segments[self->count++] = next->listed;
        last = next;
    }
    return MQY_OK;
}

static mqy_result fill_list(segment_list *self, const mqy_source *desc, const object *context, draft *drafts,
                            size_t count)
{
    TRY((desc->file ? draft_range : draft_segments)(desc, context, self->source.size, drafts));
    TRY(add_files(self, drafts, count));
    return add_segments(self, drafts, count);
}

static void destroy_list(object *list)
{
    segment_list *self = (segment_list *)list;
    for (size_t i = 0; i < self->file_count; i++) {
        file_watch_end(&self->files[i].watch);
        object_release(&self->files[i].watched.file->store.object);
    }
    free(self->files);
    free(self->segments);
    free(self);
}

mqy_result segment_list_create(const mqy_source *desc, const object *context, uint64_t size, source **created)
{
    segment_list *self = malloc(sizeof *self);
    if (!self)
        return FAIL_NO_MEMORY("a source");
    size_t count = desc->file ? 1 : desc->segment_count;
    *self = (segment_list){{{.read = segment_list_read}, SOURCE_FILES, size},
                           .segments = calloc(max_u64(count, 1), sizeof *self->segments)};
    object_init(&self->source.store.object, destroy_list);
    draft *drafts = calloc(max_u64(count, 1), sizeof *drafts);
    mqy_result result =
        drafts && self->segments ? fill_list(self, desc, context, drafts, count) : FAIL_NO_MEMORY("a source");
    free(drafts);
    if (result == MQY_OK)
        *created = &self->source;
    else
        object_release(&self->source.store.object);
    return result;
}
