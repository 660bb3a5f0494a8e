#include "checkpoint/slice.h"

#include "base/sized_struct.h"

/* The indices that a slice takes along its dimension. */
typedef struct cut {
    uint64_t first, length;
} cut;

mqy_result slice_read_desc(const char *what, const mqy_checkpoint *checkpoint,
                           const mqy_checkpoint_load_desc *theirs, mqy_checkpoint_load_desc *desc)
{
    *desc = (mqy_checkpoint_load_desc){0};
    if (theirs)
        TRY(STRUCT_READ(mqy_checkpoint_load_desc, desc, theirs));
    if (desc->flags & ~(MQY_CHECKPOINT_FILE_BACKED | MQY_CHECKPOINT_FIXED_ADDRESSES))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: 0x%x is no set of flags", what, desc->flags);
    if (desc->model && !(desc->flags & MQY_CHECKPOINT_FIXED_ADDRESSES))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the tensors lie in one model only with MQY_CHECKPOINT_FIXED_ADDRESSES", what);
    if (desc->type != MQY_DTYPE_BYTES && mqy_dtype_size(desc->type) < 2)
        return FAIL(mqy_dtype_size(desc->type) ? MQY_ERROR_UNSUPPORTED : MQY_ERROR_INVALID_ARGUMENT,
                    "%s: the type is %d, and not F16, BF16, F32 or F64", what, (int)desc->type);
    if (desc->slice_index > 0 && desc->slice_index >= desc->slice_count)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: there is no slice %zu of %zu; they count from 0", what,
                    desc->slice_index, desc->slice_count);
    if (desc->slice_count > 1 && desc->slice_dimension >= checkpoint->highest_rank)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "no tensor has a dimension %zu to cut: they count from 0, and the checkpoint's tensors "
                    "have at most %zu",
                    desc->slice_dimension, checkpoint->highest_rank);
    return MQY_OK;
}

/* Each slice of a quantized weight needs all of a table, and of a scale that is broadcast along the cut. */
static bool is_cut(const tensor *source, const mqy_checkpoint_load_desc *desc)
{
    if (desc->slice_count <= 1 || desc->slice_dimension >= source->rank || source->role == ROLE_TABLE)
        return false;
    return source->role != ROLE_SCALE || source->shape[desc->slice_dimension] != 1;
}

/* Where a scale stands for a block of codes, both must be cut between the same blocks. */
static mqy_result check_blocks(const char *path, const tensor *scale, const mqy_checkpoint_load_desc *desc)
{
    if (!scale->codes || scale->codes->rank != scale->rank)
        return MQY_OK;
    uint64_t own = scale->shape[desc->slice_dimension];
    uint64_t theirs = scale->codes->shape[desc->slice_dimension];
    uint64_t blocks = min_u64(own, theirs);
    if (own == theirs || blocks == 0 ||
        (blocks % desc->slice_count == 0 && max_u64(own, theirs) % blocks == 0))
        return MQY_OK;
    return FAIL_ESCAPED(
        MQY_ERROR_UNSUPPORTED,
        "%s: tensor \"%.200s\" is %" PRIu64 " long in dimension %zu, and the quantized \"%.200s\" %" PRIu64
        ", so their %zu slices would not match. Choose another count or dimension, or load it whole",
        path, scale->name, own, desc->slice_dimension, scale->codes->name, theirs, desc->slice_count);
}

static cut cut_of(const tensor *source, const mqy_checkpoint_load_desc *desc)
{
    uint64_t extent = source->shape[desc->slice_dimension];
    uint64_t shortest = extent / desc->slice_count;
    uint64_t longer_ones = extent % desc->slice_count;
    return (cut){.first = desc->slice_index * shortest + min_u64(desc->slice_index, longer_ones),
                 .length = shortest + (desc->slice_index < longer_ones)};
}

/* Narrows a segment from all of a tensor, which is not empty, to its slice. */
static mqy_result narrow(const char *path, const tensor *source, const mqy_checkpoint_load_desc *desc,
                         mqy_segment *segment)
{
    TRY(check_blocks(path, source, desc));
    size_t dimension = desc->slice_dimension;
    cut taken = cut_of(source, desc);
    if (taken.length == source->shape[dimension])
        return MQY_OK;
    if (taken.length == 0) {
        segment->file_size = 0;
        return MQY_OK;
    }

    /* Nothing overflows, since the tensor's bits were counted at open. */
    uint64_t rows = 1;
    for (size_t i = 0; i < dimension; i++)
        rows *= source->shape[i];
    uint64_t pitch_bits = 8 * source->size / rows;
    uint64_t step_bits = pitch_bits / source->shape[dimension];
    uint64_t first_bit = taken.first * step_bits;
    uint64_t row_bits = taken.length * step_bits;
    if (first_bit % 8 != 0 || row_bits % 8 != 0 || pitch_bits % 8 != 0)
        return FAIL_ESCAPED(
            MQY_ERROR_UNSUPPORTED,
            "%s: tensor \"%.200s\" is of the %u-bit type %s, and slice %zu of %zu along dimension %zu "
            "would split a byte. Choose another count or dimension",
            path, source->name, source->type->bits, source->type->name, desc->slice_index, desc->slice_count,
            dimension);
    segment->file_offset += first_bit / 8;
    segment->file_size = rows * (row_bits / 8);
    if (rows > 1) {
        segment->row_size = row_bits / 8;
        segment->row_pitch = pitch_bits / 8;
    }
    return MQY_OK;
}

mqy_result slice_segment(const mqy_checkpoint *checkpoint, size_t index, const mqy_checkpoint_load_desc *desc,
                         mqy_segment *segment)
{
    const tensor *source = &checkpoint->tensors[index];
    const char *path = checkpoint->shards[source->shard].path;
    mqy_dtype from = source->type->dtype;
    bool is_converted =
        from != MQY_DTYPE_BYTES && desc->type != MQY_DTYPE_BYTES && source->role == ROLE_PLAIN;
    mqy_dtype to = is_converted ? desc->type : from;
    *segment = (mqy_segment){.struct_size = sizeof *segment,
                             .file_offset = source->offset,
                             .file_size = source->size,
                             .file_type = from,
                             .buffer_type = to};
    if (source->size > 0 && is_cut(source, desc))
        TRY(narrow(path, source, desc, segment));
    return MQY_OK;
}

mqy_result mqy_checkpoint_loaded_tensor(const mqy_checkpoint *checkpoint, size_t index,
                                        const mqy_checkpoint_load_desc *desc, uint64_t *shape,
                                        size_t capacity, mqy_tensor_info *info)
{
    REQUIRE(checkpoint);
    REQUIRE(info);
    mqy_checkpoint_load_desc load;
    mqy_tensor_info ours = {.struct_size = sizeof ours};
    mqy_segment segment;
    TRY(slice_read_desc(__func__, checkpoint, desc, &load));
    TRY(mqy_checkpoint_tensor(checkpoint, index, &ours));
    TRY(slice_segment(checkpoint, index, &load, &segment));

    const tensor *source = &checkpoint->tensors[index];
    if (is_cut(source, &load)) {
        if (capacity < source->rank)
            return FAIL_ESCAPED(MQY_ERROR_OUT_OF_RANGE,
                                "tensor \"%.200s\" has %zu dimensions, but there is room for %zu",
                                source->name, source->rank, capacity);
        REQUIRE(shape);
        memcpy(shape, source->shape, source->rank * sizeof *shape);
        shape[load.slice_dimension] = cut_of(source, &load).length;
        ours.shape = shape;
    }
    if (segment.buffer_type != segment.file_type) {
        const tensor_type *converted = tensor_type_of(segment.buffer_type);
        ours.type = converted->dtype;
        ours.type_name = converted->name;
        ours.element_bits = converted->bits;
    }
    ours.file_offset = segment.file_offset;
    ours.file_size = segment.file_size;
    return STRUCT_WRITE(mqy_tensor_info, info, &ours);
}
