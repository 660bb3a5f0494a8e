/* Reading and writing files, and loading checkpoints. The scenario's setting chooses the route. */
#include "scenarios.h"

#include <memquay/checkpoint.h>

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    TWO_SLOTS = 72 * 1024,
    ELEMENTS = 64
};

/* Small whole numbers, which every floating type holds exactly. */
typedef struct numbers {
    float narrow[ELEMENTS];
    double wide[ELEMENTS];
} numbers;

static const numbers *fresh_numbers(void)
{
    numbers *made = trial_memory(sizeof *made);
    const uint8_t *values = fresh_bytes(ELEMENTS);
    for (size_t i = 0; i < ELEMENTS; i++) {
        made->narrow[i] = values[i];
        made->wide[i] = values[i];
    }
    return made;
}

static mqy_segment segment_of(const tracked *object, uint64_t offset, uint64_t file_offset,
                              uint64_t file_size)
{
    return (mqy_segment){sizeof(mqy_segment), object->buffer, offset, file_offset, .file_size = file_size};
}

static void read_segments(mqy_file *file, const uint8_t *contents, const numbers *values, tracked *object)
{
    uint8_t *on_host = trial_memory(SMALL);
    mqy_segment segments[] = {segment_of(object, 0, SMALL, TWO_SLOTS),
                              segment_of(object, TWO_SLOTS, 0, sizeof values->narrow),
                              {sizeof *segments, .file_offset = SMALL + 1, SMALL, .pointer = on_host}};
    segments[1].file_type = MQY_DTYPE_F32;
    segments[1].buffer_type = MQY_DTYPE_F64;
    if (!ATTEMPT(mqy_file_read(trial.queues[0], file, segments, COUNT_OF(segments))))
        return;
    note_write(0, object, 0, TWO_SLOTS, contents + SMALL);
    note_write(0, object, TWO_SLOTS, sizeof values->wide, values->wide);
    note_read(0, on_host, contents + SMALL + 1, SMALL);
}

void read_files(void)
{
    const uint64_t size = SMALL + TWO_SLOTS;
    const numbers *values = fresh_numbers();
    uint8_t *contents = memcpy(trial_memory(size), fresh_bytes(size), size);
    memcpy(contents, values->narrow, sizeof values->narrow);
    const char *path = trial_write_file("read", contents, size);
    tracked *object = new_buffer((mqy_buffer_desc){.size = size});
    write_range(0, object, TWO_SLOTS, SMALL);
    finish(0);
    faults_start();

    mqy_file *file;
    if (!ATTEMPT(mqy_file_open(trial.context, path, MQY_FILE_READ, &file)))
        return;
    read_segments(file, contents, values, object);
    mqy_source source = {sizeof source, file, .file_offset = SMALL};
    tracked *backed = new_buffer((mqy_buffer_desc){.size = SMALL, .source = &source});
    memcpy(backed->expected, contents + SMALL, SMALL);
    mqy_file_release(file);
    read_range(0, backed, 0, SMALL);
}

static void expect_in_file(const char *path, uint64_t offset, const void *expected, size_t size)
{
    void *bytes = trial_memory(size);
    int file = open(path, O_RDONLY);
    EXPECT(pread(file, bytes, size, (off_t)offset) == (ssize_t)size && close(file) == 0);
    EXPECT(memcmp(bytes, expected, size) == 0);
}

void write_files(void)
{
    const numbers *values = fresh_numbers();
    const uint8_t *earlier = fresh_bytes(SMALL);
    const char *path = trial_write_file("written", earlier, SMALL);
    tracked *object = new_buffer((mqy_buffer_desc){.size = TWO_SLOTS});
    write_range(0, object, 0, TWO_SLOTS);
    finish(0);
    faults_start();

    mqy_file *file;
    if (!ATTEMPT(mqy_file_open(trial.context, path, MQY_FILE_WRITE | MQY_FILE_CREATE, &file)))
        return;
    uint64_t *transferred = trial_memory(sizeof *transferred);
    mqy_segment segments[] = {segment_of(object, 0, SMALL - 100, TWO_SLOTS),
                              {sizeof *segments, .file_size = sizeof values->wide, MQY_DTYPE_F64,
                               MQY_DTYPE_F32, transferred, (void *)values->narrow}};
    bool is_accepted = ATTEMPT(mqy_file_write(trial.queues[0], file, segments, COUNT_OF(segments)));
    ATTEMPT(mqy_file_sync(trial.queues[0], file));
    mqy_file_release(file);
    if (finish(0) && is_accepted) {
        EXPECT(*transferred == sizeof values->wide);
        expect_in_file(path, 0, values->wide, sizeof values->wide);
        expect_in_file(path, SMALL - 100, object->expected, TWO_SLOTS);
    }
    expect_in_file(path, sizeof values->wide, earlier + sizeof values->wide,
                   SMALL - 100 - sizeof values->wide);
}

static void write_shard(const char *name, const char *tensor, const numbers *values)
{
    char *bytes = trial_memory(SMALL);
    uint64_t length = (uint64_t)sprintf(
        bytes + sizeof length, "{\"%s\":{\"dtype\":\"F32\",\"shape\":[%d],\"data_offsets\":[0,%zu]}}", tensor,
        ELEMENTS, sizeof values->narrow);
    memcpy(bytes, &length, sizeof length);
    memcpy(bytes + sizeof length + length, values->narrow, sizeof values->narrow);
    trial_write_file(name, bytes, sizeof length + length + sizeof values->narrow);
}

/* The second is long enough that the buffer for a string has to grow. */
#define FIRST_TENSOR "lm_head.weight"
#define PREFIX "model.language_model.layers.0.self_attn."
#define SECOND_TENSOR PREFIX PREFIX PREFIX "q_proj.weight"

void load_a_checkpoint(void)
{
    static const char *const names[] = {FIRST_TENSOR, SECOND_TENSOR};
    static const char index[] = "{\"metadata\":{\"steps\":[1]},\"weight_map\":{\"" FIRST_TENSOR
                                "\":\"1.safetensors\",\"" SECOND_TENSOR "\":\"2.safetensors\"}}";
    const numbers *values[] = {fresh_numbers(), fresh_numbers()};
    write_shard("1.safetensors", names[0], values[0]);
    write_shard("2.safetensors", names[1], values[1]);
    trial_write_file("model.safetensors.index.json", index, strlen(index));
    faults_start();

    mqy_checkpoint *checkpoint;
    if (!ATTEMPT(mqy_checkpoint_open(trial.context, trial.folder, &checkpoint)))
        return;
    size_t tensors[2];
    mqy_buffer *buffers[2];
    MUST(mqy_checkpoint_find(checkpoint, names[0], &tensors[0]));
    MUST(mqy_checkpoint_find(checkpoint, names[1], &tensors[1]));
    mqy_checkpoint_load_desc desc = {sizeof desc, tensors, 2, .type = MQY_DTYPE_F64};
    bool is_accepted = ATTEMPT(mqy_checkpoint_load(trial.queues[0], checkpoint, &desc, buffers));
    for (size_t i = 0; is_accepted && i < COUNT_OF(buffers); i++) {
        tracked *tensor = track(sizeof values[i]->wide, NULL);
        tensor->buffer = buffers[i];
        note_write(0, tensor, 0, tensor->size, values[i]->wide);
    }
    mqy_checkpoint_release(checkpoint);
}

void load_at_fixed_addresses(void)
{
    const numbers *values = fresh_numbers();
    write_shard("model.safetensors", FIRST_TENSOR, values);
    mqy_checkpoint *checkpoint;
    MUST(mqy_checkpoint_open(trial.context, trial_path("model.safetensors"), &checkpoint));
    faults_start();

    mqy_buffer *model;
    tracked *tensor = track(sizeof values->wide, NULL);
    mqy_checkpoint_load_desc desc = {sizeof desc, .type = MQY_DTYPE_F64,
                                     .flags = MQY_CHECKPOINT_FIXED_ADDRESSES, .model = &model};
    if (ATTEMPT(mqy_checkpoint_load(trial.queues[0], checkpoint, &desc, &tensor->buffer))) {
        note_write(0, tensor, 0, tensor->size, values->wide);
        ATTEMPT(mqy_buffer_evict(trial.queues[0], model, 0, mqy_buffer_size(model)));
        read_range(0, tensor, 0, tensor->size);
    }
    mqy_buffer_release(model);
    mqy_checkpoint_release(checkpoint);
}
