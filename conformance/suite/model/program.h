/* A program for the model test: plain data. Any subset of its steps is a program too. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_MODEL_PROGRAM_H
#define MEMQUAY_CONFORMANCE_SUITE_MODEL_PROGRAM_H

#include "suite/images/pixel_reference.h"

#include <memquay/memquay.h>

enum {
    DEVICES = 3,
    QUEUES = 4, /* the first two are on the device under test */
    BUFFERS = 3,
    IMAGES = 2,
    ROOTS = BUFFERS + IMAGES, /* to the oracle, an image is a buffer of its packed pixels */
    WINDOWS = ROOTS + 6,      /* the buffers, the images, and then sub-buffers */
    HOST_WINDOW = WINDOWS,    /* stands for the caller's memory, or the file that an image is loaded from */
    SLOTS = 4,                /* for open mappings and views */
    MOST_REGIONS = 3,
    MOST_STEPS = 160
};

#define LARGEST_WINDOW (3 * MIB)
#define MODEL_PAGE (64 * KIB) /* a GPU raises it to 2 MiB, so there only the largest window has two pages */
/* Whatever a program writes comes from one array of noise, which its file holds too. */
#define NOISE_SIZE (LARGEST_WINDOW + MIB)

typedef enum buffer_kind {
    BUFFER_PLAIN,
    BUFFER_INITIALISED,
    BUFFER_HOST_ALLOCATED,
    BUFFER_HOST_ALLOCATED_INITIALISED,
    BUFFER_WRAPPED,
    BUFFER_WRAPPED_WITH_CALLBACK,
    /* The rest are only in programs with limits. */
    BUFFER_FILE_BACKED,
    BUFFER_PRODUCED,
    BUFFER_ADOPTED,
    BUFFER_KINDS
} buffer_kind;

typedef struct buffer_plan {
    buffer_kind kind;
    bool kernel_read_only; /* an image: it is not for storage */
    bool misaligned;       /* wrapped memory that no device can import */
    bool skips_system_memory;
    bool has_fixed_address; /* if all devices have paging */
    uint64_t page_size;
} buffer_plan;

typedef struct window {
    unsigned parent; /* an earlier window; a buffer or image is its own */
    uint64_t offset, size;
} window;

/* Rows in slices, in bytes. A plain range has one row. In an image, it has the image's pitches. */
typedef struct region {
    unsigned window;
    uint64_t offset;
    uint64_t width, height, depth;
    uint64_t row_pitch, slice_pitch;
    mqy_access access; /* a command that overwrites the region has WRITE and DISCARD */
    uint64_t part;     /* the leading bytes that a kernel, the host or a partial file read writes */
} region;

typedef enum step_kind {
    /* These have two regions: the destination, and the source. */
    STEP_WRITE,
    STEP_READ,
    STEP_COPY,
    STEP_WRITE_RECT,
    STEP_READ_RECT,
    STEP_COPY_RECT,
    STEP_IMAGE_WRITE,
    STEP_IMAGE_READ,
    STEP_IMAGE_COPY,
    STEP_IMAGE_FROM_BUFFER,
    STEP_IMAGE_TO_BUFFER,
    STEP_IMAGE_LOAD,

    STEP_IMAGE_FILL,
    STEP_FILL,
    STEP_FILE_READ,
    STEP_PREFETCH,
    STEP_DISCARD,
    STEP_LOCATE,
    STEP_MAP,     /* into a slot, if that is free */
    STEP_ACQUIRE, /* the same */
    STEP_CLOSE,   /* uses what is in a slot, and then unmaps or ends it */
    STEP_LAUNCH,
    STEP_STALL,  /* the queue waits for an event that the host signals */
    STEP_RESUME, /* signals it */
    STEP_FINISH,
    STEP_SETTLE, /* finishes all queues, and checks all results so far */
    STEP_FREEZE, /* makes a buffer or image immutable; later steps that would write it are left out */
    /* These are only in paged programs. The last two are left out in a context that has other programs. */
    STEP_EVICT,
    STEP_SET_PRIORITY,
    STEP_SET_LIMIT,
    STEP_SHARE, /* sends a frozen buffer, receives it, and reads that */
    STEP_KINDS
} step_kind;

enum {
    FLAG_RECORDED = 1,    /* an event follows it, whose result is checked */
    FLAG_FAILS = 2,       /* a file read, load or launch that is accepted, and fails */
    FLAG_PARTIAL = 4,     /* a file read that the file's end may cut short */
    FLAG_EARLY = 8,       /* a close that waits for nothing, and so leaves the bytes alone */
    FLAG_CANCELS = 16,    /* a close that cancels views */
    FLAG_TEMPORARY = 32,  /* a map through a new sub-buffer, whose release unmaps it */
    FLAG_STRIDED = 64,    /* a file read that takes its regions as rows, where they can be divided */
    FLAG_BY_FILE = 128,   /* a read that writes a file, which is then read into the host memory */
    FLAG_CALLBACK = 256,  /* a stall in a callback, which also returns by itself after a moment */
    FLAG_AS_BLOCKS = 512, /* a rect's rows go as a list of blocks */
    FLAG_COUNT = 10
};

typedef struct step {
    step_kind kind;
    unsigned queue, slot, flags;
    uint64_t noise; /* where in the noise its data starts */
    uint64_t pattern_size;
    size_t count;
    region regions[MOST_REGIONS];
} step;

/* With these, where a range is valid is the library's choice, and so is how much it migrates. */
typedef struct tier_limits {
    uint64_t device, pinned, system; /* all zero, or none */
    bool has_folder;
} tier_limits;

typedef struct program {
    uint64_t seed;
    tier_limits limits;
    bool may_fail;     /* if not, nothing in it depends on timing, and migrated_bytes is exact */
    unsigned rotation; /* of the devices in the context */
    buffer_plan buffers[ROOTS];
    mqy_image_desc images[IMAGES]; /* of one format; without a width, the program has none */
    window windows[WINDOWS];
    size_t count;
    step steps[MOST_STEPS];
} program;

static inline bool is_tight(const program *self)
{
    return self->limits.device > 0;
}

static inline bool is_borrowed(buffer_kind kind)
{
    return kind == BUFFER_WRAPPED || kind == BUFFER_WRAPPED_WITH_CALLBACK;
}

static inline bool is_copy(step_kind kind)
{
    return kind <= STEP_IMAGE_LOAD;
}

static inline bool is_rect(step_kind kind)
{
    return kind >= STEP_WRITE_RECT && kind <= STEP_IMAGE_LOAD;
}

static inline bool is_image_command(step_kind kind)
{
    return kind >= STEP_IMAGE_WRITE && kind <= STEP_IMAGE_FILL;
}

static inline bool is_image(unsigned window_index)
{
    return window_index >= BUFFERS && window_index < ROOTS;
}

static inline uint64_t pixel_size_of(const program *self)
{
    return reference_pixel_size(self->images->format);
}

static inline mqy_image_desc image_as_planned(const program *self, unsigned window_index)
{
    mqy_image_desc desc = self->images[window_index - BUFFERS];
    desc.usage |= self->buffers[window_index].kernel_read_only ? 0 : MQY_IMAGE_STORAGE;
    desc.flags = self->buffers[window_index].skips_system_memory ? MQY_BUFFER_SKIP_SYSTEM_MEMORY : 0;
    return desc;
}

typedef struct program_style {
    bool is_tight;     /* it has limits */
    bool thrashes;     /* tight, and laid out so that a step seldom finds its objects on the device */
    bool is_tall;      /* mostly rects of thousands of narrow rows, with a few pitches */
    bool has_gates;    /* tight, and its queues stall all the same, in callbacks too */
    bool is_paged;     /* tight, with pages of the host's smallest size, and control over what is resident */
    bool only_buffers; /* all of which can leave the device */
    uint64_t size;     /* of its objects, at most; 0: the seed chooses */
} program_style;

void program_generate(uint64_t seed, program_style style, program *made);
void program_print(const program *self);

typedef bool program_test(const program *candidate, void *user);
/* Makes the program shorter and simpler, for as long as it still fails. */
void program_shrink(program *self, program_test *fails, void *user);

#endif
