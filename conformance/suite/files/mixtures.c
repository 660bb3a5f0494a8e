/* Seeded random calls with many kinds of segment, on every route, against the reference.
 * MEMQUAY_FILE_SEEDS=N tries more seeds. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

#define FILE_SIZE (320 * KIB + 77)
#define MEMORY_SIZE (400 * KIB)

enum {
    USUAL_SEEDS = 10,
    CALLS = 4,
    MOST_SEGMENTS = 40
};

typedef struct mixture {
    uint64_t seed;
    uint64_t memory_end, file_end; /* of the latest segment */
    size_t count;
    mqy_segment segments[MOST_SEGMENTS];
    uint64_t moved[MOST_SEGMENTS];
} mixture;

static uint64_t below(mixture *self, uint64_t limit)
{
    return next_random(&self->seed) % limit;
}

/* Around the sizes at which segments are merged, and at which blocks begin. */
static uint64_t pick_size(mixture *self)
{
    static const uint64_t limits[] = {16, 600, 600, 2 * BLOCK, 2 * BLOCK, 40 * KIB};
    uint64_t size = below(self, limits[below(self, COUNT_OF(limits))]);
    return below(self, 3) == 0 ? round_up(size, below(self, 4) ? 256 : BLOCK) : size;
}

static uint64_t pick_gap(mixture *self)
{
    return below(self, 2) ? 0 : pick_size(self);
}

static mqy_segment pick_types(mixture *self, bool writes)
{
    mqy_segment segment = plain_segment(NULL, 0, 0, 0);
    if (below(self, 3) > 0)
        return segment;
    mqy_dtype from = (mqy_dtype)(MQY_DTYPE_F16 + below(self, MQY_DTYPE_F8_E5M2));
    mqy_dtype to = (mqy_dtype)(MQY_DTYPE_F16 + below(self, MQY_DTYPE_F64));
    return writes ? converting(segment, to, from) : converting(segment, from, to);
}

static void cut_into_rows(mixture *self, mqy_segment *segment)
{
    uint64_t element = mqy_dtype_size(segment->file_type);
    uint64_t row_size = element * (1 + below(self, segment->file_size / element) / (1 + below(self, 30)));
    *segment = in_rows(*segment, row_size, row_size + pick_gap(self));
    segment->file_size -= segment->file_size % row_size;
}

/* Reads may also overlap in the file, and meet its end. */
static void vary_read(mixture *self, mqy_segment *segment)
{
    if (below(self, 5) == 0)
        segment->file_offset = below(self, FILE_SIZE);
    if (reference_end(segment) > FILE_SIZE)
        segment->transferred = &self->moved[self->count];
}

/* It adds nothing if the memory is used up. */
static void add_segment(mixture *self, mqy_buffer *buffer, bool writes)
{
    mqy_segment segment = pick_types(self, writes);
    uint64_t element = mqy_dtype_size(segment.file_type);
    segment.buffer = buffer;
    segment.buffer_offset = self->memory_end + pick_gap(self);
    segment.file_offset = self->file_end + pick_gap(self);
    segment.file_size = pick_size(self) / element * element;
    if (segment.file_size > 0 && below(self, 4) == 0)
        cut_into_rows(self, &segment);
    if (!writes)
        vary_read(self, &segment);
    uint64_t end = segment.buffer_offset + segment.file_size / element * mqy_dtype_size(segment.buffer_type);
    if (end > MEMORY_SIZE)
        return;
    self->memory_end = end;
    self->file_end = writes ? reference_end(&segment) : segment.file_offset + segment.file_size;
    /* It takes a random place, so that the order is neither the file's nor the memory's. */
    size_t place = below(self, self->count + 1);
    self->segments[self->count++] = self->segments[place];
    self->segments[place] = segment;
}

static void mix(mixture *self, mqy_buffer *buffer, bool writes)
{
    self->count = 0;
    self->memory_end = 0;
    self->file_end = below(self, 2) ? 0 : below(self, FILE_SIZE / 2);
    for (uint64_t left = 1 + below(self, MOST_SEGMENTS); left > 0; left--)
        add_segment(self, buffer, writes);
}

/* The same segments, in the host's memory. */
static void redirect(mixture *self, uint8_t *memory)
{
    for (size_t i = 0; i < self->count; i++) {
        self->segments[i].buffer = NULL;
        self->segments[i].pointer = memory;
    }
}

static void check_reads(mixture *self, const sample_file *file)
{
    specimen to = new_specimen(MEMORY_SIZE);
    uint8_t *host = copy_of(to.bytes, MEMORY_SIZE);
    mix(self, to.buffer, false);
    check_read(file, &to, self->segments, self->count);
    redirect(self, host);
    OK(mqy_file_read(the.queue, file->handle, self->segments, self->count));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(host, to.bytes, MEMORY_SIZE);
}

static void check_writes(mixture *self, sample_file *file, const specimen *from)
{
    mix(self, from->buffer, true);
    if (below(self, 3) == 0)
        redirect(self, from->bytes);
    check_write(file, from, self->segments, self->count);
}

static void check_seed(uint64_t seed)
{
    static const mqy_file_flags routes[] = {0, MQY_FILE_ROUTE_BUFFERED, MQY_FILE_ROUTE_DIRECT,
                                            MQY_FILE_ROUTE_MAPPED, MQY_FILE_ROUTE_DRIVER};
    mixture self = {.seed = seed};
    sample_file file = new_sample_file(FILE_SIZE, routes[seed % COUNT_OF(routes)]);
    specimen from = new_finite_specimen(MEMORY_SIZE);
    /* The writes come last, since what they convert may look like a NaN to a read. */
    for (int call = 0; call < CALLS / 2; call++)
        check_reads(&self, &file);
    for (int call = 0; call < CALLS / 2; call++)
        check_writes(&self, &file, &from);
}

static uint64_t current_seed;

TEST(mixed_segments_match_the_reference)
{
    check_seed(current_seed);
}

int run_file_mixtures(void)
{
    const char *setting = getenv("MEMQUAY_FILE_SEEDS");
    uint64_t seeds = setting ? strtoull(setting, NULL, 10) : USUAL_SEEDS;
    const struct CMUnitTest tests[] = {SPIED_CASE(mixed_segments_match_the_reference)};
    for (current_seed = 0; current_seed < seeds; current_seed++) {
        if (cmocka_run_group_tests(tests, NULL, NULL) > 0) {
            printf("Its seed was %" PRIu64 ".\n", current_seed);
            return 1;
        }
    }
    return 0;
}
