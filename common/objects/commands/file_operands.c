#include "objects/commands/file_operands.h"

#include "base/sized_struct.h"
#include "coherence/stride_map.h"
#include "migration/transfers.h"
#include "planner/plan.h"
#include "source/source.h"
#include "transfer/files/segments.h"
#include "transfer/files/shape.h"

static const char *role_of_memory(const file_command *work)
{
    return work->writes ? "its source" : "its destination";
}

static bool continues(const buffer_use *earlier, const buffer_use *use)
{
    return earlier->root == use->root && earlier->bytes.end == use->bytes.begin;
}

static mqy_result add_buffer(const mqy_queue *queue, const file_command *work, const mqy_segment *segment,
                             file_entry *entry, file_operands *operands)
{
    uint64_t size = file_segment_device_size(&entry->segment);
    TRY(buffer_check_range(role_of_memory(work), queue, segment->buffer, segment->buffer_offset, size));
    if (size == 0)
        return MQY_OK;
    buffer_use use = use_of(queue, segment->buffer, segment->buffer_offset, size);
    use.reads = work->writes;
    use.writes = !work->writes;
    use.keeps_source = work->is_from_source;
    use.location = &entry->segment.device;
    use.written = use.writes && entry->transferred ? &entry->device_bytes : NULL;
    entry->device = queue->device;
    if (operands->open_use && !use.written && continues(operands->open_use, &use)) {
        entry->follows = true;
        operands->open_use->bytes.end = use.bytes.end;
        return MQY_OK;
    }
    operands->open_use = use.written ? NULL : &operands->uses[operands->use_count];
    operands->uses[operands->use_count++] = use;
    return MQY_OK;
}

static mqy_result add_pointer(const mqy_queue *queue, const file_command *work, const mqy_segment *segment,
                              file_entry *entry, file_operands *operands)
{
    uint64_t size = file_segment_device_size(&entry->segment);
    uintptr_t address;
    if (size == 0)
        return MQY_OK;
    if (__builtin_add_overflow((uintptr_t)segment->pointer, segment->buffer_offset, &address) ||
        segment->buffer_offset > UINT64_MAX - size)
        return FAIL(MQY_ERROR_OUT_OF_RANGE, "%s: the offset %" PRIu64 " overflows", role_of_memory(work),
                    segment->buffer_offset);
    /* From the pointer on, so that the offset cannot lead into another allocation. */
    move_end end;
    allocation *ours = NULL;
    mqy_result result = pointer_find_end(role_of_memory(work), space_of(queue), (uintptr_t)segment->pointer,
                                         segment->buffer_offset + size, &end, &ours);
    if (ours)
        operands->pointers[operands->pointer_count++] = ours;
    TRY(result);
    entry->segment.device = (mqy_location){end.at.memory, end.at.offset + segment->buffer_offset};
    operands->open_use = NULL;
    entry->device = end.port ? (unsigned)__builtin_ctz(end.devices) : NO_DEVICE;
    if (!work->writes)
        operands->targets[operands->target_count++] =
            (written_range){.begin = address, .end = address + size};
    return MQY_OK;
}

static watch_id watch_spared_by(const mqy_segment *segment, const file_entry *entry)
{
    const mqy_buffer *from = segment->buffer;
    return from ? source_spared_by(root_source(from->root), from->offset + segment->buffer_offset,
                                   &entry->segment)
                : (watch_id){0};
}

static mqy_result add_segment(const mqy_queue *queue, file_command *work, const mqy_segment *segment,
                              file_operands *operands)
{
    file_entry *entry = &work->entries[work->count];
    *entry = (file_entry){.transferred = segment->transferred};
    TRY(file_segment_check(segment, work->writes, &entry->segment));
    if (segment->pointer && segment->buffer)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "it has both a buffer and a pointer");
    TRY((segment->pointer ? add_pointer : add_buffer)(queue, work, segment, entry, operands));
    if (segment->file_size == 0)
        return MQY_OK;
    if (work->writes)
        operands->targets[operands->target_count++] = (written_range){
            segment->file_offset, file_segment_end(&entry->segment), watch_spared_by(segment, entry),
            entry->segment.row_size, .row_pitch = entry->segment.row_pitch};
    work->devices |= UINT64_C(1) << entry->device;
    work->count++;
    return MQY_OK;
}

static footprint bytes_of(const written_range *range)
{
    if (!range->row_size)
        return footprint_linear(range->begin, range->end);
    uint64_t rows = (range->end - range->begin) / range->row_pitch + 1;
    return footprint_of_rows(range->begin, range->row_size, rows, range->row_pitch);
}

static mqy_result fail_overlap(const file_command *work, const written_range *first,
                               const written_range *second)
{
    const char *what = first->row_size || second->row_size ? "rows in its bytes"
                       : work->writes                      ? "its bytes"
                                                           : "the addresses";
    return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                "%s: %s [%" PRIu64 ", %" PRIu64 ") and [%" PRIu64 ", %" PRIu64 ") overlap", work->file->path,
                what, first->begin, first->end, second->begin, second->end);
}

/* Only ranges whose spans meet go in the map, where the many columns of a matrix cost no more than their
 * number. */
static mqy_result refuse_shared_bytes(const file_command *work, const written_range *ranges, size_t count,
                                      stride_map *taken)
{
    for (size_t i = 0; i < count; i++) {
        footprint bytes = bytes_of(&ranges[i]);
        bool is_free = stride_map_all_are(taken, &bytes, 0);
        for (size_t earlier = 0; !is_free && earlier < i; earlier++) {
            footprint others = bytes_of(&ranges[earlier]);
            if (footprints_overlap(&others, &bytes))
                return fail_overlap(work, &ranges[earlier], &ranges[i]);
        }
        if (i + 1 < count && ranges[i + 1].begin < ranges[i].end)
            TRY(stride_map_set(taken, &bytes, 1));
    }
    return MQY_OK;
}

static mqy_result refuse_overlaps(const file_command *work, const file_operands *operands)
{
    stride_map taken = {0};
    written_ranges_sort(operands->targets, operands->target_count);
    mqy_result result = refuse_shared_bytes(work, operands->targets, operands->target_count, &taken);
    stride_map_clear(&taken);
    TRY(result);
    if (work->writes)
        return MQY_OK;
    uses_sort(operands->uses, operands->use_count);
    for (size_t i = 1; i < operands->use_count; i++)
        TRY(uses_refuse_overlap(work->file->path, &operands->uses[i - 1], &operands->uses[i]));
    return MQY_OK;
}

static void destroy_command(object *self)
{
    file_command *work = (file_command *)self;
    object_release((object *)work->series);
    mqy_file_release(work->file);
    free(work->targets);
    free(work->request);
    free(work);
}

static mqy_result allocate(mqy_file *file, const mqy_file_transfer_desc *desc, file_command **created,
                           file_operands *operands)
{
    size_t count = desc->count;
    file_command *work =
        count < SIZE_MAX / 2 / sizeof(buffer_use) ? malloc(sizeof *work + count * sizeof(file_entry)) : NULL;
    if (!work)
        return FAIL_NO_MEMORY("a file's segments");
    mqy_file_retain(file);
    *work = (file_command){.file = file,
                           .writes = desc->direction == MQY_FILE_WRITE,
                           .is_from_source = desc->flags & MQY_TRANSFER_FROM_SOURCE,
                           .progress = desc->progress,
                           .user = desc->user,
                           .request = malloc(count * sizeof *work->request)};
    object_init(&work->object, destroy_command);
    *created = work;
    operands->uses = malloc(count * sizeof *operands->uses);
    operands->pointers = malloc(count * sizeof(allocation *));
    operands->targets = malloc(count * sizeof *operands->targets);
    if (!work->request || !operands->uses || !operands->pointers || !operands->targets)
        return FAIL_NO_MEMORY("a file's segments");
    return MQY_OK;
}

mqy_result file_command_create(mqy_queue *queue, mqy_file *file, const mqy_file_transfer_desc *desc,
                               file_command **created, file_operands *operands)
{
    TRY(allocate(file, desc, created, operands));
    for (size_t i = 0; i < desc->count; i++) {
        mqy_segment segment;
        mqy_result result = STRUCT_READ_AT(mqy_segment, &segment, desc->segments, i);
        if (result == MQY_OK)
            result = add_segment(queue, *created, &segment, operands);
        if (result != MQY_OK)
            return FAIL(result, "%s: segment %zu: %s", file->path, i, mqy_last_error());
    }
    TRY(refuse_overlaps(*created, operands));
    if ((*created)->writes) {
        (*created)->targets = operands->targets;
        operands->targets = NULL;
    }
    return MQY_OK;
}

static mqy_result check_in_source(const mqy_file *file, const mqy_segment *segment)
{
    mqy_file_segment checked;
    TRY(file_segment_check(segment, false, &checked));
    const mqy_buffer *to = segment->buffer;
    if (segment->file_size == 0 ||
        (to && !segment->transferred &&
         source_has_segment(root_source(to->root), to->offset + segment->buffer_offset, file, &checked)))
        return MQY_OK;
    return FAIL(
        MQY_ERROR_INVALID_ARGUMENT,
        "with MQY_TRANSFER_FROM_SOURCE, it must be a segment of its buffer's source, and be read whole");
}

mqy_result file_operands_check_sources(const mqy_file *file, const mqy_file_transfer_desc *desc)
{
    if (!(file->flags & MQY_FILE_UNCHANGING)) /* or it could bring bytes that the source would then refuse */
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: MQY_TRANSFER_FROM_SOURCE needs a file with MQY_FILE_UNCHANGING", file->path);
    for (size_t i = 0; i < desc->count; i++) {
        mqy_segment segment;
        mqy_result result = STRUCT_READ_AT(mqy_segment, &segment, desc->segments, i);
        if (result == MQY_OK)
            result = check_in_source(file, &segment);
        if (result != MQY_OK)
            return FAIL(result, "%s: segment %zu: %s", file->path, i, mqy_last_error());
    }
    return MQY_OK;
}

void file_operands_free(const file_operands *operands)
{
    for (size_t i = 0; i < operands->pointer_count; i++)
        object_release(&operands->pointers[i]->object);
    free(operands->targets);
    free(operands->pointers);
    free(operands->uses);
}
