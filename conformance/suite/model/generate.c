/* Makes a program from a seed. */
#include "generator.h"

static const unsigned usual_weights[STEP_KINDS] = {[STEP_WRITE] = 8,
                                                   [STEP_READ] = 12,
                                                   [STEP_COPY] = 6,
                                                   [STEP_WRITE_RECT] = 5,
                                                   [STEP_READ_RECT] = 5,
                                                   [STEP_COPY_RECT] = 4,
                                                   [STEP_FILL] = 4,
                                                   [STEP_FILE_READ] = 6,
                                                   [STEP_PREFETCH] = 3,
                                                   [STEP_DISCARD] = 2,
                                                   [STEP_LOCATE] = 3,
                                                   [STEP_MAP] = 5,
                                                   [STEP_ACQUIRE] = 2,
                                                   [STEP_CLOSE] = 16,
                                                   [STEP_LAUNCH] = 5,
                                                   [STEP_STALL] = 8,
                                                   [STEP_RESUME] = 2,
                                                   [STEP_FINISH] = 1,
                                                   [STEP_SETTLE] = 1,
                                                   [STEP_IMAGE_WRITE] = 10,
                                                   [STEP_IMAGE_READ] = 14,
                                                   [STEP_IMAGE_COPY] = 8,
                                                   [STEP_IMAGE_FROM_BUFFER] = 5,
                                                   [STEP_IMAGE_TO_BUFFER] = 5,
                                                   [STEP_IMAGE_LOAD] = 6,
                                                   [STEP_IMAGE_FILL] = 5};

static step *add_step(generator *self, step_kind kind)
{
    step *next = &self->made->steps[self->made->count++];
    next->kind = kind;
    if (one_in(self, self->run_length))
        self->queue = (unsigned)below(self, self->style.thrashes ? 2 : QUEUES);
    next->queue = self->queue;
    next->slot = (unsigned)below(self, one_in(self, 4) ? SLOTS : 2);
    next->noise = below(self, NOISE_SIZE - LARGEST_WINDOW - MOST_REGIONS);
    next->flags = below(self, 8) < self->recorded ? FLAG_RECORDED : 0;
    if (kind == STEP_STALL && self->style.has_gates && (self->style.thrashes || one_in(self, 3)))
        next->flags |= FLAG_CALLBACK;
    generate_operands(self, next);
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
    if (self->style.is_tight && self->weights[STEP_STALL] == 0)
        add_step(self, STEP_RESUME)->queue = queue;
}

/* The same regions again, with other data: what the library remembers of them may be stale by now. */
static void add_repeat(generator *self)
{
    const program *made = self->made;
    step earlier = made->steps[made->count - 1 - below(self, min_u64(made->count, 6))];
    step *next = add_step(self, earlier.kind);
    earlier.noise = next->noise;
    if (one_in(self, 2))
        earlier.queue = next->queue;
    *next = earlier;
}

static step_kind pick_kind(generator *self)
{
    uint64_t left = below(self, self->total_weight);
    unsigned kind = 0;
    while (left >= self->weights[kind])
        left -= self->weights[kind++];
    return (step_kind)kind;
}

/* Reads and maps can be served from a lower tier. */
static bool needs_device_memory(step_kind kind)
{
    return kind == STEP_WRITE || kind == STEP_COPY || kind == STEP_WRITE_RECT || kind == STEP_COPY_RECT ||
           kind == STEP_FILL || kind == STEP_FILE_READ || kind == STEP_PREFETCH || kind == STEP_LAUNCH;
}

/* Each program leaves some kinds out and favours others, which reaches states that an even mix undoes. */
static void choose_weights(generator *self)
{
    static const unsigned factors[] = {0, 1, 1, 4};
    for (unsigned kind = 0; kind < STEP_FREEZE; kind++) {
        unsigned factor = kind == STEP_CLOSE ? 1 : factors[below(self, COUNT_OF(factors))];
        if (self->images == 0 && is_image_command((step_kind)kind))
            factor = 0;
        /* Nothing leaves behind a stalled queue, and most programs keep one stalled nearly all the time. */
        if (kind == STEP_STALL && self->style.is_tight && (self->style.thrashes || !one_in(self, 4)))
            factor = 0;
        if (kind == STEP_STALL && self->style.has_gates)
            factor = 1;
        bool is_tall = self->style.is_tall && kind >= STEP_WRITE_RECT && kind <= STEP_COPY_RECT;
        if (is_tall || (self->style.thrashes && needs_device_memory((step_kind)kind)))
            factor = 8 + 2 * factor;
        if (self->style.thrashes && (kind == STEP_MAP || kind == STEP_ACQUIRE))
            factor = 0; /* what they hold cannot leave */
        /* A sparse copy goes in pieces, and the oracle would take all of it for lost where one piece is. */
        if (kind == STEP_COPY_RECT && self->style.is_paged && self->made->may_fail)
            factor = 0;
        self->weights[kind] = usual_weights[kind] * factor;
        self->total_weight += self->weights[kind];
    }
}

static void choose_windows(generator *self, uint64_t size)
{
    program *made = self->made;
    for (unsigned i = 0; i < BUFFERS; i++) {
        made->buffers[i].kind = (buffer_kind)below(self, one_in(self, 3) ? 2 : BUFFER_FILE_BACKED);
        made->buffers[i].kernel_read_only = one_in(self, 12);
        made->buffers[i].misaligned = one_in(self, 2);
        made->windows[i] = (window){i, 0, i < self->buffers ? size - below(self, size / 4) : 0};
    }
    for (unsigned i = ROOTS; i < WINDOWS; i++) {
        bool nests = i > ROOTS && one_in(self, 2);
        unsigned parent = (unsigned)(nests ? ROOTS + below(self, i - ROOTS) : below(self, self->buffers));
        uint64_t room = size_of(self, parent);
        uint64_t spare = up_to(self, room / 2);
        made->windows[i] = (window){parent, up_to(self, spare), room - spare};
    }
}

/* The sizes lie beyond the library's thresholds for staging and for small transfers. Only the largest has
 * room for tall rects whose rows lie so far apart that they spill without their gaps. */
static uint64_t size_for(uint64_t seed, const program_style *style)
{
    if (style->size > 0)
        return style->size;
    if (style->is_paged)
        return seed % 16 == 3 ? LARGEST_WINDOW : 5 * MODEL_PAGE;
    if (style->is_tall)
        return seed % 12 == 5 ? LARGEST_WINDOW : 64 * KIB;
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
    for (unsigned i = 0; i < self->images; i++) {
        const mqy_image_desc *image = &self->made->images[i];
        mqy_image_region all = {0, 0, 0, image->width, image->height, image->depth};
        step *read = add_step(self, STEP_IMAGE_READ);
        read->regions[0] = read->regions[1] = region_of_pixels(self->made, BUFFERS + i, all, MQY_ACCESS_READ);
        read->regions[0].window = HOST_WINDOW;
        read->regions[0].access = OVERWRITES;
    }
}

void program_generate(uint64_t seed, program_style style, program *made)
{
    uint64_t size = size_for(seed, &style);
    bool has_limits = style.is_tight;
    generator self = {made, seed, .grain = size / 16, .style = style};
    *made = (program){.seed = seed, .may_fail = one_in(&self, 2)};
    made->may_fail &= !(style.is_paged && style.size > 0); /* its context's limits are not its own */
    made->rotation = (unsigned)below(&self, DEVICES);
    self.buffers = has_limits ? BUFFERS : 1 + (unsigned)below(&self, BUFFERS);
    self.images =
        !style.only_buffers && !style.is_tall && one_in(&self, 2) ? 1 + (unsigned)below(&self, IMAGES) : 0;
    self.recorded = 4 * (unsigned)below(&self, 3);
    self.run_length = one_in(&self, 4) ? 8 : 1;
    choose_weights(&self);
    choose_windows(&self, size);
    generate_images(&self, size);
    if (has_limits)
        generate_limits(&self, size);
    if (style.is_paged)
        generate_pages(&self);
    if (style.is_tall)
        generate_pitches(&self, size);

    size_t length = size == LARGEST_WINDOW ? 50 : MOST_STEPS - SLOTS - 1 - 2 * BUFFERS - IMAGES;
    while (made->count < length) {
        step_kind kind = pick_kind(&self);
        if (kind == STEP_MAP && made->count + 3 + has_limits <= length && one_in(&self, 3))
            add_hasty_mapping(&self);
        else if (has_limits && made->count > length / 2 && one_in(&self, 100))
            add_step(&self, STEP_FREEZE);
        else if (style.is_paged && one_in(&self, 5))
            add_step(&self, pick_paging_step(&self));
        else if (made->count > 0 && one_in(&self, 8))
            add_repeat(&self);
        else
            add_step(&self, kind);
    }
    /* The others release their buffers with work pending. */
    if (!one_in(&self, 4))
        add_last_look(&self);
}
