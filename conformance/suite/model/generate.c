/* Makes a program from a seed. */
#include "region.h"
#include "suite/fixture.h"

typedef struct generator {
    program *made;
    uint64_t state;
    uint64_t grain;    /* most ranges start and end at its multiples, so that their edges often meet */
    unsigned buffers;  /* in use: with fewer, more steps conflict */
    unsigned recorded; /* steps in 8 that an event follows; without events, commands share fences */
    unsigned weights[STEP_KINDS];
    unsigned total_weight;
} generator;

static const unsigned usual_weights[STEP_KINDS] = {
    [STEP_WRITE] = 8,     [STEP_READ] = 12,     [STEP_COPY] = 6,   [STEP_WRITE_RECT] = 5,
    [STEP_READ_RECT] = 5, [STEP_COPY_RECT] = 4, [STEP_FILL] = 4,   [STEP_FILE_READ] = 6,
    [STEP_PREFETCH] = 3,  [STEP_DISCARD] = 2,   [STEP_LOCATE] = 3, [STEP_MAP] = 5,
    [STEP_ACQUIRE] = 2,   [STEP_CLOSE] = 16,    [STEP_LAUNCH] = 5, [STEP_STALL] = 8,
    [STEP_RESUME] = 2,    [STEP_FINISH] = 1,    [STEP_SETTLE] = 1};

static uint64_t below(generator *self, uint64_t limit)
{
    return next_random(&self->state) % limit;
}

static bool one_in(generator *self, uint64_t count)
{
    return below(self, count) == 0;
}

static uint64_t up_to(generator *self, uint64_t most)
{
    uint64_t value = below(self, most + 1);
    return one_in(self, 4) ? value : value - value % self->grain;
}

static uint64_t size_of(const generator *self, unsigned window_index)
{
    return self->made->windows[window_index == HOST_WINDOW ? 0 : window_index].size;
}

static unsigned pick_window(generator *self)
{
    return (unsigned)(one_in(self, 2) ? below(self, self->buffers)
                                      : BUFFERS + below(self, WINDOWS - BUFFERS));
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
    while (next->count < count) {
        unsigned window_index = pick_window(self);
        uint64_t size = pick_size(self, size_of(self, window_index));
        region *added = &next->regions[next->count++];
        *added = place_range(self, window_index, size, access);
        added->access = access ? access : accesses[below(self, COUNT_OF(accesses))];
        added->part = one_in(self, 4) ? size : up_to(self, size);
    }
}

static region pick_extent(generator *self, uint64_t room)
{
    region shape = {.height = 1 + below(self, 5), .depth = 1 + below(self, 3)};
    if (room > 3 * MOST_EXACT_ROWS && one_in(self, 3)) {
        uint64_t more = below(self, min_u64(room / 2 - MOST_EXACT_ROWS, 5000));
        shape.height = (MOST_EXACT_ROWS + (one_in(self, 2) ? below(self, 4) : more)) / shape.depth;
    }
    if (shape.height * shape.depth > room)
        shape = (region){.height = 1, .depth = 1};
    shape.width = 1 + below(self, divide_up(room / (shape.height * shape.depth), 2));
    return shape;
}

static region place_rect(generator *self, unsigned window_index, region shape, mqy_access access)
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

static void add_operands(generator *self, step *next)
{
    size_t several = one_in(self, 2) ? 1 : 1 + below(self, MOST_REGIONS);
    unsigned fails = self->made->may_fail ? flag_if(self, FLAG_FAILS, 4) : 0;
    if (is_copy(next->kind)) {
        add_copy(self, next);
    } else if (next->kind == STEP_FILL) {
        add_fill(self, next);
    } else if (next->kind == STEP_FILE_READ) {
        add_ranges(self, next, several, OVERWRITES);
        next->flags |= fails | flag_if(self, FLAG_PARTIAL, 2);
    } else if (next->kind == STEP_PREFETCH || next->kind == STEP_LOCATE) {
        add_ranges(self, next, 1, MQY_ACCESS_READ);
    } else if (next->kind == STEP_DISCARD) {
        add_ranges(self, next, 1, OVERWRITES);
    } else if (next->kind == STEP_MAP) {
        add_ranges(self, next, 1, 0);
        next->flags |= flag_if(self, FLAG_TEMPORARY, 6);
    } else if (next->kind == STEP_ACQUIRE || next->kind == STEP_LAUNCH) {
        add_ranges(self, next, several, 0);
        next->flags |= next->kind == STEP_LAUNCH ? fails : 0;
    } else if (next->kind == STEP_CLOSE) {
        next->flags |= flag_if(self, FLAG_EARLY, 2);
        next->flags |= flag_if(self, FLAG_CANCELS, 5);
    }
}

static step *add_step(generator *self, step_kind kind)
{
    step *next = &self->made->steps[self->made->count++];
    next->kind = kind;
    next->queue = (unsigned)below(self, QUEUES);
    next->slot = (unsigned)below(self, one_in(self, 4) ? SLOTS : 2);
    next->noise = below(self, NOISE_SIZE - LARGEST_WINDOW - MOST_REGIONS);
    next->flags = below(self, 8) < self->recorded ? FLAG_RECORDED : 0;
    add_operands(self, next);
    return next;
}

/* An unmap before the map has completed, which chance alone would seldom bring about. */
static void add_hasty_mapping(generator *self)
{
    unsigned queue = add_step(self, STEP_STALL)->queue;
    step *map = add_step(self, STEP_MAP);
    step *unmap = add_step(self, STEP_CLOSE);
    map->queue = queue;
    unmap->slot = map->slot;
    unmap->flags |= FLAG_EARLY;
}

static step_kind pick_kind(generator *self)
{
    uint64_t left = below(self, self->total_weight);
    unsigned kind = 0;
    while (left >= self->weights[kind])
        left -= self->weights[kind++];
    return (step_kind)kind;
}

/* Each program leaves some kinds out and favours others, which reaches states that an even mix undoes. */
static void choose_weights(generator *self)
{
    static const unsigned factors[] = {0, 1, 1, 4};
    for (unsigned kind = 0; kind < STEP_KINDS; kind++) {
        unsigned factor = kind == STEP_CLOSE ? 1 : factors[below(self, COUNT_OF(factors))];
        self->weights[kind] = usual_weights[kind] * factor;
        self->total_weight += self->weights[kind];
    }
}

static void choose_windows(generator *self, uint64_t size)
{
    program *made = self->made;
    for (unsigned i = 0; i < BUFFERS; i++) {
        made->buffers[i].kind = (buffer_kind)below(self, one_in(self, 3) ? 2 : BUFFER_KINDS);
        made->buffers[i].kernel_read_only = one_in(self, 12);
        made->buffers[i].misaligned = one_in(self, 2);
        made->windows[i] = (window){i, 0, i < self->buffers ? size - below(self, size / 4) : 0};
    }
    for (unsigned i = BUFFERS; i < WINDOWS; i++) {
        bool nests = i > BUFFERS && one_in(self, 2);
        unsigned parent = (unsigned)(nests ? BUFFERS + below(self, i - BUFFERS) : below(self, self->buffers));
        uint64_t room = size_of(self, parent);
        uint64_t spare = up_to(self, room / 2);
        made->windows[i] = (window){parent, up_to(self, spare), room - spare};
    }
}

/* The sizes lie beyond the library's thresholds: for staging, for small transfers, and for exact rows. */
static uint64_t size_for(uint64_t seed)
{
    if (seed % 67 == 50)
        return LARGEST_WINDOW;
    if (seed % 23 == 11)
        return 200 * KIB;
    return seed % 3 == 0 ? 12 * KIB : 256;
}

static void add_last_look(generator *self)
{
    for (unsigned slot = 0; slot < SLOTS; slot++)
        add_step(self, STEP_CLOSE)->slot = slot;
    add_step(self, STEP_SETTLE);
    for (unsigned i = 0; i < self->buffers; i++)
        add_step(self, STEP_LOCATE)->regions[0] = region_linear(i, 0, size_of(self, i), MQY_ACCESS_READ);
    for (unsigned i = 0; i < self->buffers; i++) {
        step *read = add_step(self, STEP_READ);
        read->regions[0] = region_linear(HOST_WINDOW, 0, size_of(self, i), OVERWRITES);
        read->regions[1] = region_linear(i, 0, size_of(self, i), MQY_ACCESS_READ);
    }
}

void program_generate(uint64_t seed, program *made)
{
    uint64_t size = size_for(seed);
    generator self = {made, seed, .grain = size / 16};
    *made = (program){.seed = seed, .may_fail = one_in(&self, 2)};
    made->rotation = (unsigned)below(&self, DEVICES);
    self.buffers = 1 + (unsigned)below(&self, BUFFERS);
    self.recorded = 4 * (unsigned)below(&self, 3);
    choose_weights(&self);
    choose_windows(&self, size);

    size_t length = size == LARGEST_WINDOW ? 50 : MOST_STEPS - SLOTS - 1 - 2 * BUFFERS;
    while (made->count < length) {
        step_kind kind = pick_kind(&self);
        if (kind == STEP_MAP && made->count + 3 <= length && one_in(&self, 3))
            add_hasty_mapping(&self);
        else
            add_step(&self, kind);
    }
    /* The others release their buffers with work pending. */
    if (!one_in(&self, 4))
        add_last_look(&self);
}
