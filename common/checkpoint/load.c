/* Loading tensors: a buffer for each, and a few reads for each file, unless the files are to back them. */
#include "checkpoint/slice.h"

#include <stdlib.h>

/* A read allocates in its call, and then runs on other threads. So the first is short, and each later one is
 * allocated while those before it run. Allocating is about 25 times as fast as reading, which leaves room for
 * tensors that are widened. More reads would gain nothing: the link idles between two. */
#define FIRST_READ_SIZE (256 * MIB)
#define READ_GROWTH 8
/* All of a read's buffers are on the device at once. In a load that does not fit, a read takes this share of
 * the room, so that earlier ones can be evicted while it runs. */
#define READS_IN_ROOM 4
#define DEVICE_ALIGNMENT 256

typedef struct choice {
    size_t tensor;
    size_t position; /* among the caller's buffers */
    uint64_t offset; /* in the model */
} choice;

/* Its choices are in file order, and each has a segment. */
typedef struct load_plan {
    const mqy_checkpoint *checkpoint;
    mqy_checkpoint_load_desc desc;
    size_t count;
    choice *choices;
    mqy_segment *segments;
    mqy_buffer *model; /* NULL without fixed addresses */
} load_plan;

static int by_tensor(const void *a, const void *b)
{
    return compare_u64(((const choice *)a)->tensor, ((const choice *)b)->tensor);
}

static mqy_result check_choices(const mqy_checkpoint *checkpoint, const mqy_checkpoint_load_desc *desc)
{
    if (desc->tensor_count > 0)
        REQUIRE(desc->tensors);
    for (size_t i = 0; i < desc->tensor_count; i++) {
        mqy_tensor_info info = {.struct_size = sizeof info};
        TRY(mqy_checkpoint_tensor(checkpoint, desc->tensors[i], &info));
    }
    return MQY_OK;
}

static const shard *shard_of(const load_plan *plan, size_t index)
{
    return &plan->checkpoint->shards[plan->checkpoint->tensors[plan->choices[index].tensor].shard];
}

static uint64_t buffer_size_of(const load_plan *plan, size_t index)
{
    const mqy_segment *segment = &plan->segments[index];
    return segment->file_size / mqy_dtype_size(segment->file_type) * mqy_dtype_size(segment->buffer_type);
}

static uint64_t device_bytes_of(const load_plan *plan, size_t index)
{
    return round_up(buffer_size_of(plan, index), DEVICE_ALIGNMENT);
}

static mqy_source_segment source_segment_of(const load_plan *plan, size_t index)
{
    const mqy_segment *segment = &plan->segments[index];
    return (mqy_source_segment){.struct_size = sizeof(mqy_source_segment),
                                .file = shard_of(plan, index)->file,
                                .buffer_offset = plan->choices[index].offset,
                                .file_offset = segment->file_offset,
                                .file_size = segment->file_size,
                                .file_type = segment->file_type,
                                .buffer_type = segment->buffer_type,
                                .row_size = segment->row_size,
                                .row_pitch = segment->row_pitch};
}

static mqy_result create_model_from(load_plan *plan, mqy_source_segment *in_files)
{
    mqy_source backing = {.struct_size = sizeof backing, .segments = in_files, .segment_count = plan->count};
    mqy_buffer_desc desc = {.struct_size = sizeof desc,
                            .flags = MQY_BUFFER_FIXED_ADDRESS,
                            .source = plan->count > 0 ? &backing : NULL};
    for (size_t i = 0; i < plan->count; i++) {
        plan->choices[i].offset = desc.size;
        in_files[i] = source_segment_of(plan, i);
        if (__builtin_add_overflow(desc.size, device_bytes_of(plan, i), &desc.size))
            return FAIL(MQY_ERROR_OUT_OF_RANGE, "the tensors are too large for one buffer");
    }
    mqy_result result = mqy_buffer_create(plan->checkpoint->context, &desc, &plan->model);
    if (result == MQY_ERROR_UNSUPPORTED)
        return FAIL(result, "the tensors cannot have fixed addresses: %s", mqy_last_error());
    return result;
}

static mqy_result create_model(load_plan *plan)
{
    mqy_source_segment *in_files = calloc(plan->count + 1, sizeof *in_files);
    mqy_result result = in_files ? create_model_from(plan, in_files) : FAIL_NO_MEMORY("the list of tensors");
    free(in_files);
    return result;
}

static mqy_result create_buffer(const load_plan *plan, size_t index)
{
    mqy_buffer **buffer = &plan->segments[index].buffer;
    if (plan->model)
        return mqy_sub_buffer_create(plan->model, plan->choices[index].offset, buffer_size_of(plan, index),
                                     buffer);
    mqy_source_segment in_file = source_segment_of(plan, index);
    mqy_source backing = {.struct_size = sizeof backing, .segments = &in_file, .segment_count = 1};
    mqy_buffer_desc desc = {.struct_size = sizeof desc,
                            .size = buffer_size_of(plan, index),
                            .source = plan->desc.flags & MQY_CHECKPOINT_FILE_BACKED ? &backing : NULL};
    return mqy_buffer_create(plan->checkpoint->context, &desc, buffer);
}

/* How much of the device one read may take. UINT64_MAX if the whole load fits. */
static mqy_result find_largest_read(mqy_queue *queue, const load_plan *plan, uint64_t *largest)
{
    mqy_device *device = mqy_queue_device(queue);
    mqy_device_info about = {.struct_size = sizeof about};
    mqy_pool_info pool = {.struct_size = sizeof pool};
    TRY(mqy_device_describe(device, &about));
    TRY(mqy_pool_describe(plan->checkpoint->context, device, MQY_POINTER_DEVICE, &pool));
    uint64_t room = min_u64(pool.limit_bytes, about.memory_size ? about.memory_size : UINT64_MAX);
    uint64_t total = 0;
    for (size_t i = 0; i < plan->count && total <= room; i++)
        total += device_bytes_of(plan, i);
    *largest = total <= room ? UINT64_MAX : room / READS_IN_ROOM;
    return MQY_OK;
}

static mqy_result queue_read(mqy_queue *queue, const load_plan *plan, size_t first, size_t end)
{
    const shard *from = shard_of(plan, first);
    mqy_file_transfer_desc read = {.struct_size = sizeof read,
                                   .segments = plan->segments + first,
                                   .count = end - first,
                                   .progress = plan->desc.progress,
                                   .user = plan->desc.user,
                                   .direction = MQY_FILE_READ,
                                   .flags = plan->model ? MQY_TRANSFER_FROM_SOURCE : 0};
    mqy_result result = mqy_file_transfer(queue, from->file, &read);
    if (result == MQY_ERROR_OUT_OF_MEMORY)
        return FAIL(result, "%s: does not fit: %s", from->path, mqy_last_error());
    return result;
}

static mqy_result queue_reads(mqy_queue *queue, const load_plan *plan)
{
    uint64_t largest;
    TRY(find_largest_read(queue, plan, &largest));
    uint64_t queued = 0;
    uint64_t gathered = 0;
    uint64_t on_device = 0;
    size_t first = 0;
    for (size_t i = 0; i < plan->count; i++) {
        TRY(create_buffer(plan, i));
        gathered += plan->segments[i].file_size;
        on_device += device_bytes_of(plan, i);
        bool ends_file = i + 1 == plan->count || shard_of(plan, i + 1) != shard_of(plan, i);
        bool is_full = !ends_file && on_device + device_bytes_of(plan, i + 1) > largest;
        if (!ends_file && !is_full && gathered < max_u64(FIRST_READ_SIZE, READ_GROWTH * queued))
            continue;
        TRY(queue_read(queue, plan, first, i + 1));
        queued += gathered;
        gathered = 0;
        on_device = 0;
        first = i + 1;
    }
    return MQY_OK;
}

static mqy_result carry_out(mqy_queue *queue, load_plan *plan)
{
    /* A slice that is refused must be so before anything is queued. */
    for (size_t i = 0; i < plan->count; i++)
        TRY(slice_segment(plan->checkpoint, plan->choices[i].tensor, &plan->desc, &plan->segments[i]));
    if (plan->desc.flags & MQY_CHECKPOINT_FIXED_ADDRESSES)
        TRY(create_model(plan));
    if (!(plan->desc.flags & MQY_CHECKPOINT_FILE_BACKED))
        return queue_reads(queue, plan);
    for (size_t i = 0; i < plan->count; i++)
        TRY(create_buffer(plan, i));
    return MQY_OK;
}

static mqy_result load_chosen(mqy_queue *queue, load_plan *plan, mqy_buffer **buffers)
{
    for (size_t i = 0; i < plan->count; i++)
        plan->choices[i] = (choice){plan->desc.tensors ? plan->desc.tensors[i] : i, .position = i};
    qsort(plan->choices, plan->count, sizeof *plan->choices, by_tensor);
    mqy_queue_retain(queue); /* the progress function may release it, as soon as the first read is queued */
    mqy_result result = carry_out(queue, plan);
    mqy_queue_release(queue);
    for (size_t i = 0; i < plan->count; i++) {
        buffers[plan->choices[i].position] = result == MQY_OK ? plan->segments[i].buffer : NULL;
        if (result != MQY_OK)
            mqy_buffer_release(plan->segments[i].buffer);
    }
    if (result == MQY_OK && plan->desc.model)
        *plan->desc.model = plan->model;
    else
        mqy_buffer_release(plan->model);
    return result;
}

mqy_result mqy_checkpoint_load(mqy_queue *queue, mqy_checkpoint *checkpoint,
                               const mqy_checkpoint_load_desc *desc, mqy_buffer **buffers)
{
    REQUIRE(queue);
    REQUIRE(checkpoint);
    if (!checkpoint->context)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the checkpoint was opened without a context", __func__);
    load_plan plan = {.checkpoint = checkpoint};
    TRY(slice_read_desc(__func__, checkpoint, desc, &plan.desc));
    if (plan.desc.model)
        *plan.desc.model = NULL;
    TRY(check_choices(checkpoint, &plan.desc));
    plan.count = plan.desc.tensors ? plan.desc.tensor_count : checkpoint->tensor_count;
    if (plan.count == 0 && !plan.desc.model)
        return MQY_OK;
    if (plan.count > 0)
        REQUIRE(buffers);

    plan.choices = calloc(plan.count + 1, sizeof *plan.choices);
    plan.segments = calloc(plan.count + 1, sizeof *plan.segments);
    mqy_result result = plan.choices && plan.segments ? load_chosen(queue, &plan, buffers)
                                                      : FAIL_NO_MEMORY("the list of tensors");
    free(plan.segments);
    free(plan.choices);
    return result;
}
