/* Seeded random programs over three queues and two devices, compared with plain arrays. */
#include "suite/fixture.h"
#include "suite/topics.h"

enum {
    PROGRAMS = 30,
    STEPS = 200,
    BUFFERS = 2,
    FILE_SIZE = 200000
};

typedef struct modelled_buffer {
    mqy_buffer *buffer;
    uint8_t *bytes;
    uint8_t *lost;
} modelled_buffer;

typedef struct pending_read {
    mqy_event *done;
    const uint8_t *got, *wanted; /* wanted is NULL if it must fail */
    uint64_t size;
    int step;
} pending_read;

typedef struct program {
    uint64_t seed;
    uint64_t size; /* of each buffer */
    modelled_buffer buffers[BUFFERS];
    const uint8_t *data;
    mqy_file *file; /* holds data */
    pending_read reads[STEPS];
    size_t read_count;
    uint64_t transferred[STEPS];
} program;

typedef struct step {
    int number;
    mqy_queue *queue;
    modelled_buffer *target;
    uint64_t offset, size;
} step;

static uint64_t below(program *self, uint64_t limit)
{
    return next_random(&self->seed) % limit;
}

static void note_write(const step *next, const uint8_t *bytes, uint64_t size, bool lost)
{
    memmove(next->target->bytes + next->offset, bytes, size);
    memset(next->target->lost + next->offset, lost, size);
}

static void do_read(program *self, const step *next)
{
    uint8_t *got = zero_bytes(next->size);
    uint8_t *wanted = memcpy(zero_bytes(next->size), next->target->bytes + next->offset, next->size);
    bool lost = memchr(next->target->lost + next->offset, 1, next->size) != NULL;
    record(next->queue); /* takes earlier failures away */
    OK(mqy_buffer_read(next->queue, next->target->buffer, next->offset, next->size, got));
    self->reads[self->read_count++] =
        (pending_read){record(next->queue), got, lost ? NULL : wanted, next->size, next->number};
}

static void do_copy(program *self, const step *next)
{
    const modelled_buffer *source = &self->buffers[below(self, BUFFERS)];
    uint64_t from = below(self, self->size - next->size + 1);
    mqy_result result =
        mqy_buffer_copy(next->queue, next->target->buffer, next->offset, source->buffer, from, next->size);
    bool overlaps =
        source == next->target && from < next->offset + next->size && next->offset < from + next->size;
    assert_int_equal(result, overlaps ? MQY_ERROR_INVALID_ARGUMENT : MQY_OK);
    if (!overlaps)
        note_write(next, source->bytes + from, next->size,
                   memchr(source->lost + from, 1, next->size) != NULL);
}

static void do_partial_file_read(program *self, const step *next)
{
    uint64_t available = below(self, next->size + 1);
    mqy_segment segment =
        plain_segment(next->target->buffer, next->offset, FILE_SIZE - available, next->size);
    segment.transferred = &self->transferred[next->number];
    OK(mqy_file_read(next->queue, self->file, &segment, 1));
    note_write(next, self->data + FILE_SIZE - available, available, false);
}

static void do_step(program *self, int number)
{
    mqy_queue *queues[] = {the.queue, the.second_queue, the.partner_queue};
    step next = {.number = number};
    next.queue = queues[below(self, COUNT_OF(queues))];
    next.target = &self->buffers[below(self, BUFFERS)];
    next.size = 1 + below(self, self->size / (1 + below(self, 8)));
    next.offset = below(self, self->size - next.size + 1);
    uint64_t from = below(self, FILE_SIZE - next.size);
    uint64_t kind = below(self, 32);
    if (kind < 11) {
        do_read(self, &next);
    } else if (kind < 16) {
        do_copy(self, &next);
    } else if (kind < 23) {
        OK(mqy_buffer_write(next.queue, next.target->buffer, next.offset, next.size, self->data + from));
        note_write(&next, self->data + from, next.size, false);
    } else if (kind < 25) {
        read_file(next.queue, self->file, next.target->buffer, next.offset, from, next.size);
        note_write(&next, self->data + from, next.size, false);
    } else if (kind < 30) {
        do_partial_file_read(self, &next);
    } else if (kind < 31) {
        fail_late(next.queue, next.target->buffer, next.offset, next.size);
        note_write(&next, self->data, next.size, true);
    } else {
        open_gate();
        mqy_queue_finish(next.queue);
    }
}

static void check_reads(const program *self, uint64_t number)
{
    for (const pending_read *read = self->reads; read < self->reads + self->read_count; read++) {
        mqy_result result = mqy_event_wait(read->done);
        if (result != (read->wanted ? MQY_OK : MQY_ERROR_END_OF_FILE))
            fail_msg("program %" PRIu64 ", step %d: the read gave %s", number, read->step,
                     mqy_result_name(result));
        if (read->wanted && memcmp(read->got, read->wanted, read->size) != 0)
            fail_msg("program %" PRIu64 ", step %d: the read gave wrong bytes", number, read->step);
    }
}

TEST(random_programs_match_the_model)
{
    const uint8_t *data = random_bytes(FILE_SIZE);
    mqy_file *file = new_file(data, FILE_SIZE);
    for (uint64_t number = 0; number < PROGRAMS; number++) {
        program *self = (program *)zero_bytes(sizeof *self);
        /* Large buffers cross the size at which transfers are staged. */
        *self = (program){.seed = number, .size = number % 5 == 0 ? 150000 : 300, .data = data, .file = file};
        for (size_t i = 0; i < BUFFERS; i++) {
            uint8_t *bytes = i == 0 ? zero_bytes(self->size) : random_bytes(self->size);
            mqy_buffer *buffer = create_buffer(the.context, self->size, i == 0 ? NULL : bytes);
            self->buffers[i] = (modelled_buffer){buffer, bytes, zero_bytes(self->size)};
        }
        for (int i = 0; i < STEPS; i++) {
            if (i % 50 == 0 && number % 2 == 1)
                stall(the.queue);
            do_step(self, i);
        }
        for (size_t i = 0; i < BUFFERS; i++)
            mqy_buffer_release(self->buffers[i].buffer);
        open_gate();
        check_reads(self, number);
    }
}

int run_model(void)
{
    const struct CMUnitTest tests[] = {
        CASE(random_programs_match_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
