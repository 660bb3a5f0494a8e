/* Finding a list's segments. */
#include "source/segment_list.h"

#include "transfer/files/segments.h"

static const listed_segment *first_ending_after(const segment_list *self, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = self->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (self->segments[middle].end > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low < self->count ? &self->segments[low] : NULL;
}

list_stretch segment_list_stretch(const segment_list *self, uint64_t begin, uint64_t end)
{
    const listed_segment *next = first_ending_after(self, begin);
    if (!next || next->begin > begin)
        return (list_stretch){.size = (next ? min_u64(next->begin, end) : end) - begin};
    return (list_stretch){next, begin - next->begin, min_u64(next->end, end) - begin};
}

void segment_list_narrow(const segment_list *self, uint64_t *begin, uint64_t *end)
{
    const listed_segment *segment = first_ending_after(self, *begin);
    if (!segment) {
        *end = *begin;
        return;
    }
    *begin = max_u64(*begin, segment->begin);
    while (segment + 1 < self->segments + self->count && segment[1].begin == segment->end)
        segment++;
    *end = min_u64(*end, segment->end);
}

size_t list_stretch_parts(const list_stretch *self, mqy_file_segment parts[MOST_STRETCH_PARTS])
{
    const mqy_file_segment *whole = &self->segment->in_file;
    uint64_t element = mqy_dtype_size(whole->device_type);
    uint64_t element_in_file = mqy_dtype_size(whole->file_type);
    uint64_t end = divide_up(self->skipped + self->size, element) * element_in_file;
    size_t count = 0;
    for (uint64_t at = self->skipped / element * element_in_file; at < end; at += parts[count++].file_size)
        parts[count] = file_segment_part(whole, at, end - at);
    return count;
}

bool source_has_segment(const source *self, uint64_t offset, const mqy_file *file,
                        const mqy_file_segment *segment)
{
    const listed_segment *listed =
        self && self->kind == SOURCE_FILES ? first_ending_after((const segment_list *)self, offset) : NULL;
    if (!listed || listed->begin != offset || listed->file->watched.file != file)
        return false;
    const mqy_file_segment *ours = &listed->in_file;
    bool has_types = ours->file_type == MQY_DTYPE_BYTES
                         ? segment->file_type == segment->device_type
                         : segment->file_type == ours->file_type && segment->device_type == ours->device_type;
    return has_types && segment->file_offset == ours->file_offset && segment->file_size == ours->file_size &&
           segment->row_size == ours->row_size && segment->row_pitch == ours->row_pitch;
}

static bool goes_back(const list_stretch *stretch, uint64_t file_offset)
{
    const listed_segment *segment = stretch->segment;
    return segment && !segment->shares_bytes && segment->in_file.file_type == MQY_DTYPE_BYTES &&
           segment->in_file.row_size == 0 && segment->in_file.file_offset + stretch->skipped == file_offset;
}

watch_id source_spared_by(const source *self, uint64_t offset, const mqy_file_segment *written)
{
    if (!self || self->kind != SOURCE_FILES || written->file_type != written->device_type ||
        written->row_size)
        return (watch_id){0};
    const listed_file *file = NULL;
    for (uint64_t done = 0; done < written->file_size;) {
        list_stretch stretch =
            segment_list_stretch((const segment_list *)self, offset + done, offset + written->file_size);
        if (!goes_back(&stretch, written->file_offset + done) || (file && file != stretch.segment->file))
            return (watch_id){0};
        file = stretch.segment->file;
        done += stretch.size;
    }
    return file ? file->watch.id : (watch_id){0};
}

static bool trips(const file_watch *watch, const written_range *ranges, size_t count)
{
    range_entry run;
    for (size_t i = written_ranges_find(ranges, count, watch->begin);
         i < count && ranges[i].begin < watch->end; i++) {
        if (ranges[i].spared.serial != watch->id.serial &&
            written_range_next(&ranges[i], watch->begin, watch->end, &run.begin, &run.end))
            return true;
    }
    return false;
}

bool source_is_harmed_by(const source *self, const mqy_file *file, const written_range *ranges, size_t count)
{
    const segment_list *list = self && self->kind == SOURCE_FILES ? (const segment_list *)self : NULL;
    for (size_t i = 0; list && i < list->file_count; i++) {
        if (list->files[i].watch.history == file->history && trips(&list->files[i].watch, ranges, count))
            return true;
    }
    return false;
}
