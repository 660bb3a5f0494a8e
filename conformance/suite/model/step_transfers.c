/* The steps that move bytes by command. Each makes its call, and then does the same to the oracle. */
#include "suite/files/segment_reference.h"
#include "suite/support/fixture.h"
#include "trial.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    UNTOUCHED = 0xa5
};

/* Spreads the offset over the origin, and gives default pitches as zeros half of the time. */
static mqy_rect_layout layout_of(const region *side)
{
    uint64_t in_slice = side->offset % side->slice_pitch;
    mqy_rect_layout layout = {in_slice % side->row_pitch, in_slice / side->row_pitch,
                              side->offset / side->slice_pitch, side->row_pitch, side->slice_pitch};
    if (side->offset % 2 == 0 && side->row_pitch == side->width)
        layout.row_pitch = 0;
    if (side->offset % 2 == 0 && side->slice_pitch == side->height * side->row_pitch)
        layout.slice_pitch = 0;
    return layout;
}

/* After a write that fails, the file is empty, and so the read fails as the write did. */
static mqy_result read_by_file(trial *self, mqy_queue *queue, const region *from, uint8_t *to)
{
    mqy_file *file;
    int descriptor = memfd_create("model", 0);
    OK(mqy_file_wrap(self->context, descriptor, MQY_FILE_READ | MQY_FILE_WRITE, &file));
    close(descriptor);
    mqy_segment out = plain_segment(self->windows[from->window], from->offset, 0, from->width);
    mqy_segment in = plain_segment(NULL, 0, 0, from->width);
    in.pointer = to;
    mqy_result result = mqy_file_write(queue, file, &out, 1);
    if (result == MQY_OK)
        result = mqy_file_read(queue, file, &in, 1);
    mqy_file_release(file);
    return result;
}

/* The even rows come first, and the odd ones backwards. */
static mqy_result copy_as_blocks(trial *self, const step *next, mqy_queue *queue, uint8_t *host_to)
{
    const region *to = &next->regions[0];
    const region *from = &next->regions[1];
    size_t count = region_rows(to);
    mqy_block *blocks = (void *)trial_allocate(self, count * sizeof *blocks);
    for (size_t row = 0; row < count; row++)
        blocks[row % 2 ? count - 1 - row / 2 : row / 2] =
            (mqy_block){region_row_start(to, row), region_row_start(from, row), to->width};
    if (next->kind == STEP_WRITE_RECT)
        return mqy_buffer_write_blocks(queue, self->windows[to->window], self->bed->noise + next->noise,
                                       blocks, count);
    if (next->kind == STEP_READ_RECT)
        return mqy_buffer_read_blocks(queue, self->windows[from->window], host_to, blocks, count);
    return mqy_buffer_copy_blocks(queue, self->windows[to->window], self->windows[from->window], blocks,
                                  count);
}

static mqy_result call_copy(trial *self, const step *next, mqy_queue *queue, uint8_t *host_to)
{
    const region *to = &next->regions[0];
    const region *from = &next->regions[1];
    const uint8_t *host_from = self->bed->noise + next->noise;
    mqy_buffer *const *windows = self->windows;
    if (is_image_command(next->kind))
        return call_image_copy(self, next, queue, host_to);
    if (next->flags & FLAG_AS_BLOCKS)
        return copy_as_blocks(self, next, queue, host_to);
    if (next->kind == STEP_WRITE)
        return mqy_buffer_write(queue, windows[to->window], to->offset, to->width, host_from + from->offset);
    if (next->flags & FLAG_BY_FILE)
        return read_by_file(self, queue, from, host_to + to->offset);
    if (next->kind == STEP_READ)
        return mqy_buffer_read(queue, windows[from->window], from->offset, to->width, host_to + to->offset);
    if (next->kind == STEP_COPY)
        return mqy_buffer_copy(queue, windows[to->window], to->offset, windows[from->window], from->offset,
                               to->width);

    mqy_rect rect = {sizeof rect, to->width, to->height, to->depth, layout_of(to), layout_of(from)};
    if (next->kind == STEP_WRITE_RECT)
        return mqy_buffer_write_rect(queue, windows[to->window], host_from, &rect);
    if (next->kind == STEP_READ_RECT)
        return mqy_buffer_read_rect(queue, windows[from->window], host_to, &rect);
    return mqy_buffer_copy_rect(queue, windows[to->window], windows[from->window], &rect);
}

static uint8_t *untouched_bytes(trial *self, uint64_t size)
{
    return memset(trial_allocate(self, size), UNTOUCHED, size);
}

void step_copy(trial *self, const step *next, trial_queue *queue)
{
    region to = region_in_buffer(self->source, next->regions[0]);
    region from = region_in_buffer(self->source, next->regions[1]);
    region uses[MOST_REGIONS];
    trial_find_uses(self, next, uses);
    uint64_t host_size = to.window == HOST_WINDOW ? region_end(&to) + 1 : 0;
    uint8_t *got = untouched_bytes(self, host_size);
    mqy_result wanted = regions_overlap(&to, &from) && trial_refusal(self, next) == MQY_OK
                            ? MQY_ERROR_INVALID_ARGUMENT
                            : trial_admission(self, next, uses);
    if (!trial_check_result(self, "the call", call_copy(self, next, queue->handle, got), wanted))
        return;

    bool fails = oracle_read(&self->model, uses, 2, queue->place) || (next->flags & FLAG_FAILS);
    oracle_write(&self->model, uses, 2, queue->place, fails);
    trial_note_failure(queue, fails);
    if (fails)
        return;
    uint8_t *const *values = self->model.values;
    uint8_t *result = to.window == HOST_WINDOW ? untouched_bytes(self, host_size) : values[to.window];
    region_copy(result, &to,
                from.window == HOST_WINDOW ? self->bed->noise + next->noise : values[from.window], &from);
    if (to.window == HOST_WINDOW)
        trial_expect_bytes(self, "the host memory", got, result, host_size);
}

/* Checks the result of a call with one range, and gives that range as a use. */
static bool is_accepted(trial *self, const step *next, mqy_result result, region *use)
{
    *use = region_in_buffer(self->source, next->regions[0]);
    return trial_check_result(self, "the call", result, trial_admission(self, next, use));
}

void step_fill(trial *self, const step *next, trial_queue *queue)
{
    const region *to = next->regions;
    const uint8_t *pattern = self->bed->noise + next->noise;
    /* The call must take a copy of its own. */
    uint8_t *lent = memcpy(trial_allocate(self, next->pattern_size), pattern, next->pattern_size);
    mqy_result result = mqy_buffer_fill(queue->handle, self->windows[to->window], to->offset, to->width, lent,
                                        next->pattern_size);
    memset(lent, UNTOUCHED, next->pattern_size);
    region use;
    if (!is_accepted(self, next, result, &use))
        return;
    oracle_write(&self->model, &use, 1, queue->place, false);
    for (uint64_t at = 0; at < use.width; at += next->pattern_size)
        memcpy(self->model.values[use.window] + use.offset + at, pattern, next->pattern_size);
}

void step_prefetch(trial *self, const step *next, trial_queue *queue)
{
    const region *range = next->regions;
    mqy_result result =
        is_image(range->window)
            ? mqy_image_prefetch(queue->handle, self->images[range->window])
            : mqy_buffer_prefetch(queue->handle, self->windows[range->window], range->offset, range->width);
    region use;
    if (is_accepted(self, next, result, &use))
        oracle_fetch(&self->model, &use, queue->place);
}

void step_discard(trial *self, const step *next, trial_queue *queue)
{
    const region *range = next->regions;
    mqy_result result =
        mqy_buffer_discard(queue->handle, self->windows[range->window], range->offset, range->width);
    region use;
    if (!is_accepted(self, next, result, &use))
        return;
    oracle_write(&self->model, &use, 1, NOWHERE, false);
    memset(self->model.values[use.window] + use.offset, 0, use.width);
}

/* Into as many as fit, up to 16, with a gap of a byte. */
static void divide_into_rows(mqy_segment *segment)
{
    uint64_t rows = 16;
    while (segment->file_size % rows != 0)
        rows--;
    if (segment->file_size == 0 || segment->file_offset + segment->file_size + rows > NOISE_SIZE)
        return;
    segment->row_size = segment->file_size / rows;
    segment->row_pitch = segment->row_size + 1;
}

/* A read fails by its first segment, which then lies beyond the file's end. */
static mqy_segment segment_of(trial *self, const step *next, size_t index)
{
    const region *to = &next->regions[index];
    mqy_segment segment = {.struct_size = sizeof segment,
                           .buffer = self->windows[to->window],
                           .buffer_offset = to->offset,
                           .file_offset = next->noise + index,
                           .file_size = to->width};
    if (index == 0 && (next->flags & FLAG_FAILS)) {
        segment.file_offset = NOISE_SIZE;
    } else if (next->flags & FLAG_PARTIAL) {
        segment.file_offset = NOISE_SIZE - to->part;
        segment.transferred = (uint64_t *)untouched_bytes(self, sizeof(uint64_t));
    } else if (next->flags & FLAG_STRIDED) {
        divide_into_rows(&segment);
    }
    return segment;
}

static void model_segment(trial *self, const mqy_segment *segment, region use, unsigned place, bool fails)
{
    /* How much a partial read leaves is not known at the call, so all of it is fetched. */
    if (segment->transferred)
        oracle_fetch(&self->model, &use, place);
    oracle_move(&self->model, &use, place);
    if (segment->transferred && !fails) {
        use.width = use.part;
        trial_expect_bytes(self, "the count transferred", segment->transferred, &use.part, sizeof use.part);
    }
    oracle_set_lost(&self->model, &use, fails);
    mqy_segment in_root = *segment;
    in_root.buffer_offset = use.offset;
    if (!fails)
        reference_read(self->model.values[use.window], self->bed->noise, NOISE_SIZE, &in_root);
}

void step_file_read(trial *self, const step *next, trial_queue *queue)
{
    region uses[MOST_REGIONS];
    mqy_segment segments[MOST_REGIONS];
    trial_find_uses(self, next, uses);
    mqy_result wanted = trial_admission(self, next, uses);
    for (size_t i = 0; i < next->count; i++) {
        segments[i] = segment_of(self, next, i);
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (regions_overlap(&uses[earlier], &uses[i]))
                wanted = MQY_ERROR_INVALID_ARGUMENT;
        }
    }
    if (!trial_check_result(self, "the call", mqy_file_read(queue->handle, self->file, segments, next->count),
                            wanted))
        return;
    bool fails = (next->flags & FLAG_FAILS) && next->regions[0].width > 0;
    trial_note_failure(queue, fails);
    for (size_t i = 0; i < next->count; i++)
        model_segment(self, &segments[i], uses[i], queue->place, fails);
}
