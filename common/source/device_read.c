/* Turning a move from a segment list into requests for the adapter's file route. */
#include "source/segment_list.h"

/* It goes through a move's pieces, a stretch at a time. */
typedef struct walk {
    const move *work;
    uint64_t done;
    list_stretch stretch;
    mqy_location to; /* of that stretch */
} walk;

static const segment_list *list_of(const move *work)
{
    return work->from.at.memory;
}

static bool walk_on(walk *self)
{
    if (self->done == move_size(self->work))
        return false;
    move part = move_part(self->work, self->done, move_size(self->work));
    self->stretch = segment_list_stretch(list_of(self->work), part.from.at.offset,
                                         part.from.at.offset + part.extent.width);
    self->to = part.to.at;
    self->done += self->stretch.size;
    return true;
}

bool source_suits_device(const move *work)
{
    const store *from = work->from.at.memory;
    if (!work->pieces || !work->from.is_store || from->read != segment_list_read || !work->to.port ||
        work->to.is_image)
        return false;
    for (walk at = {.work = work}; walk_on(&at);) {
        const list_stretch *next = &at.stretch;
        if (!next->segment ||
            (next->skipped | next->size) % mqy_dtype_size(next->segment->in_file.device_type) != 0)
            return false;
    }
    return true;
}

/* Each part goes to the position that its file has, and advances that. Without segments it only counts. */
static void deal_parts(const move *work, size_t *positions, mqy_file_segment *segments)
{
    for (walk at = {.work = work}; walk_on(&at);) {
        mqy_file_segment parts[MOST_STRETCH_PARTS];
        size_t count = list_stretch_parts(&at.stretch, parts);
        size_t *position = &positions[at.stretch.segment->file - list_of(work)->files];
        for (size_t i = 0; segments && i < count; i++) {
            parts[i].device =
                (mqy_location){at.to.memory, at.to.offset + parts[i].device.offset - at.stretch.skipped};
            segments[*position + i] = parts[i];
        }
        *position += count;
    }
}

/* positions has an entry for each file, and one more. They start as zeros. */
static mqy_result load_by_file(const move *work, size_t *positions, source_loader *load, void *argument)
{
    const segment_list *list = list_of(work);
    deal_parts(work, positions + 1, NULL);
    for (size_t i = 0; i < list->file_count; i++)
        positions[i + 1] += positions[i];
    mqy_file_segment *segments = calloc(positions[list->file_count] + 1, sizeof *segments);
    if (!segments)
        return FAIL_NO_MEMORY("a file read's segments");
    deal_parts(work, positions, segments);
    mqy_result result = MQY_OK;
    for (size_t i = 0, first = 0; i < list->file_count && result == MQY_OK; first = positions[i++]) {
        if (positions[i] > first)
            result = load(argument, &list->files[i].watched, segments + first, positions[i] - first);
    }
    free(segments);
    return result;
}

mqy_result source_load(const move *work, source_loader *load, void *argument)
{
    size_t *positions = calloc(list_of(work)->file_count + 1, sizeof *positions);
    if (!positions)
        return FAIL_NO_MEMORY("a file read's segments");
    mqy_result result = load_by_file(work, positions, load, argument);
    free(positions);
    return result;
}
