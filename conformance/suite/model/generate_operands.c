/* Chooses the regions and flags of a step. */
#include "generator.h"

static unsigned pick_any_window(generator *self)
{
    return (unsigned)(one_in(self, 2) ? below(self, self->buffers) : ROOTS + below(self, WINDOWS - ROOTS));
}

unsigned pick_window(generator *self)
{
    if (!self->style.thrashes)
        return pick_any_window(self);
    self->latest_buffer = (self->latest_buffer + 1) % self->buffers;
    region picked = {0};
    do
        picked.window = pick_any_window(self);
    while (region_in_buffer(self->made, picked).window != self->latest_buffer);
    return picked.window;
}

static uint64_t pick_size(generator *self, uint64_t most)
{
    if (one_in(self, 10))
        return one_in(self, 6) ? 0 : most;
    return max_u64(1, up_to(self, most / (1 + below(self, 5))));
}

static region place_range(generator *self, unsigned window_index, uint64_t size, mqy_access access)
{
    return region_linear(window_index, up_to(self, size_of(self, window_index) - size), size, access);
}

static void add_ranges(generator *self, step *next, size_t count, mqy_access access)
{
    static const mqy_access accesses[] = {MQY_ACCESS_READ, MQY_ACCESS_READ, MQY_ACCESS_WRITE,
                                          MQY_ACCESS_READ | MQY_ACCESS_WRITE, OVERWRITES};
    bool takes_images = self->images > 0 && (next->kind == STEP_MAP || next->kind == STEP_PREFETCH ||
                                             next->kind == STEP_ACQUIRE || next->kind == STEP_LAUNCH);
    while (next->count < count) {
        unsigned window_index = pick_window(self);
        uint64_t size = pick_size(self, size_of(self, window_index));
        region *added = &next->regions[next->count++];
        *added = takes_images && !one_in(self, 3) ? pick_image_range(self, next->kind)
                                                  : place_range(self, window_index, size, access);
        added->access = access ? access : accesses[below(self, COUNT_OF(accesses))];
        added->part = one_in(self, 4) ? added->width : up_to(self, added->width);
    }
}

static region pick_extent(generator *self, uint64_t room)
{
    region shape = {.height = 1 + below(self, 5), .depth = 1 + below(self, 3)};
    if (room > 3 * MANY_ROWS && one_in(self, 3)) {
        uint64_t more = below(self, min_u64(room / 2 - MANY_ROWS, 5000));
        shape.height = (MANY_ROWS + (one_in(self, 2) ? below(self, 4) : more)) / shape.depth;
    }
    if (shape.height * shape.depth > room)
        shape = (region){.height = 1, .depth = 1};
    shape.width = 1 + below(self, divide_up(room / (shape.height * shape.depth), 2));
    return shape;
}

region place_rect(generator *self, unsigned window_index, region shape, mqy_access access)
{
    uint64_t room = size_of(self, window_index);
    uint64_t slice_room = room / shape.depth;
    shape.row_pitch = shape.width;
    if (!one_in(self, 6))
        shape.row_pitch += below(self, slice_room / shape.height - shape.width + 1);
    shape.slice_pitch = shape.height * shape.row_pitch;
    if (one_in(self, 2))
        shape.slice_pitch += below(self, slice_room - shape.slice_pitch + 1);
    shape.offset = up_to(self, room - region_end(&shape));
    shape.window = window_index;
    shape.access = access;
    return shape;
}

static void add_copy(generator *self, step *next)
{
    unsigned to = next->kind == STEP_READ || next->kind == STEP_READ_RECT ? HOST_WINDOW : pick_window(self);
    unsigned from =
        next->kind == STEP_WRITE || next->kind == STEP_WRITE_RECT ? HOST_WINDOW : pick_window(self);
    uint64_t room = min_u64(size_of(self, to), size_of(self, from));
    next->count = 2;
    if (!is_rect(next->kind)) {
        uint64_t size = pick_size(self, room);
        next->regions[0] = place_range(self, to, size, OVERWRITES);
        next->regions[1] = place_range(self, from, size, MQY_ACCESS_READ);
        return;
    }
    if (self->style.is_tall && !one_in(self, 8) && place_tall_rects(self, to, from, next->regions))
        return;
    region shape = pick_extent(self, room);
    next->regions[0] = place_rect(self, to, shape, OVERWRITES);
    next->regions[1] = place_rect(self, from, shape, MQY_ACCESS_READ);

    region beside = next->regions[0];
    beside.offset += shape.width;
    beside.access = MQY_ACCESS_READ;
    if (next->kind == STEP_COPY_RECT && one_in(self, 3) && region_end(&beside) <= size_of(self, to))
        next->regions[1] = beside;
}

static void add_fill(generator *self, step *next)
{
    add_ranges(self, next, 1, OVERWRITES);
    region *to = next->regions;
    uint64_t longest = one_in(self, 8) ? to->width : min_u64(to->width, 40);
    next->pattern_size = 1 + below(self, max_u64(longest, 1));
    *to = region_linear(to->window, to->offset, to->width - to->width % next->pattern_size, OVERWRITES);
}

static unsigned flag_if(generator *self, unsigned flag, uint64_t odds)
{
    return one_in(self, odds) ? flag : 0;
}

void generate_operands(generator *self, step *next)
{
    /* Once a step has brought every buffer to the device, no later one needs room. */
    size_t most = self->style.thrashes ? BUFFERS - 1 : MOST_REGIONS;
    size_t several = one_in(self, 2) ? 1 : 1 + below(self, most);
    unsigned fails = self->made->may_fail ? flag_if(self, FLAG_FAILS, 4) : 0;
    if (is_image_command(next->kind)) {
        generate_image_operands(self, next);
        next->flags |= next->kind == STEP_IMAGE_LOAD ? fails : 0;
    } else if (is_copy(next->kind)) {
        add_copy(self, next);
        next->flags |= next->kind == STEP_READ ? flag_if(self, FLAG_BY_FILE, 4) : 0;
        next->flags |= is_rect(next->kind) && next->regions->offset % 4 == 1 ? FLAG_AS_BLOCKS : 0;
    } else if (next->kind == STEP_FILL) {
        add_fill(self, next);
    } else if (next->kind == STEP_FILE_READ) {
        add_ranges(self, next, several, OVERWRITES);
        next->flags |= fails | flag_if(self, FLAG_PARTIAL, 2);
        next->flags |= flag_if(self, FLAG_STRIDED, 2);
    } else if (next->kind == STEP_PREFETCH || next->kind == STEP_LOCATE || next->kind == STEP_EVICT) {
        add_ranges(self, next, 1, MQY_ACCESS_READ);
    } else if (next->kind == STEP_DISCARD) {
        add_ranges(self, next, 1, OVERWRITES);
    } else if (next->kind == STEP_MAP) {
        add_ranges(self, next, 1, 0);
        next->flags |= is_image(next->regions->window) ? 0 : flag_if(self, FLAG_TEMPORARY, 6);
    } else if (next->kind == STEP_ACQUIRE || next->kind == STEP_LAUNCH) {
        add_ranges(self, next, several, 0);
        next->flags |= next->kind == STEP_LAUNCH ? fails : 0;
    } else if (next->kind == STEP_FREEZE) {
        unsigned root = (unsigned)below(self, self->buffers + self->images);
        next->regions[next->count++] = region_linear(root, 0, size_of(self, root), MQY_ACCESS_READ);
    } else if (next->kind == STEP_SET_PRIORITY || next->kind == STEP_SHARE) {
        unsigned root = (unsigned)below(self, self->buffers);
        next->regions[next->count++] = region_linear(root, 0, size_of(self, root), MQY_ACCESS_READ);
    } else if (next->kind == STEP_CLOSE) {
        next->flags |= flag_if(self, FLAG_EARLY, 2);
        next->flags |= flag_if(self, FLAG_CANCELS, 5);
    }
}
