#include "verify.h"

#include "base/regular_file.h"
#include "transfer/convert_host.h"

#include <stdlib.h>

#define ELEMENTS_AT_ONCE (4 * MIB)

static mqy_result compare(mqy_queue *queue, int descriptor, const char *path, const mqy_segment *segment,
                          char *scratch, uint64_t scratch_third)
{
    char *in_file = scratch;
    char *on_device = scratch + scratch_third;
    char *expected = segment->file_type == segment->buffer_type ? in_file : scratch + 2 * scratch_third;
    uint64_t from_size = mqy_dtype_size(segment->file_type);
    uint64_t to_size = mqy_dtype_size(segment->buffer_type);
    uint64_t total = segment->file_size / from_size;
    for (uint64_t done = 0; done < total; done += ELEMENTS_AT_ONCE) {
        uint64_t count = min_u64(total - done, ELEMENTS_AT_ONCE);
        TRY(regular_file_read(descriptor, path, segment->file_offset + done * from_size, count * from_size,
                              in_file));
        if (expected != in_file)
            convert_on_host(expected, segment->buffer_type, in_file, segment->file_type, count * from_size);
        TRY(read_back(queue, segment->buffer, done * to_size, count * to_size, on_device));
        if (memcmp(expected, on_device, count * to_size) == 0)
            continue;
        uint64_t at = 0;
        while (expected[at] == on_device[at])
            at++;
        return FAIL(MQY_ERROR_IO, "%s: the device's copy differs at its byte %" PRIu64, path,
                    done * to_size + at);
    }
    return MQY_OK;
}

mqy_result verify_segment(mqy_queue *queue, const char *path, const mqy_segment *segment)
{
    if (segment->file_size == 0)
        return MQY_OK;
    int descriptor;
    uint64_t file_size;
    TRY(regular_file_open(path, O_RDONLY, &descriptor, &file_size));
    uint64_t widest = max_u64(mqy_dtype_size(segment->file_type), mqy_dtype_size(segment->buffer_type));
    uint64_t third = min_u64(segment->file_size, ELEMENTS_AT_ONCE) * widest;
    char *scratch = calloc(3, third);
    mqy_result result = scratch ? compare(queue, descriptor, path, segment, scratch, third)
                                : FAIL_NO_MEMORY("the comparison");
    free(scratch);
    close(descriptor);
    return result;
}

mqy_result verify_checkpoint(const loaded_checkpoint *loaded)
{
    for (size_t i = 0; i < loaded->info.tensor_count; i++) {
        mqy_tensor_info tensor;
        mqy_dtype type = loaded_tensor(loaded, i, &tensor);
        mqy_segment segment = {.buffer = loaded->buffers[i],
                               .file_offset = tensor.file_offset,
                               .file_size = tensor.file_size,
                               .file_type = tensor.type,
                               .buffer_type = type};
        mqy_result result = verify_segment(loaded->queue, tensor.path, &segment);
        if (result != MQY_OK)
            return FAIL(result, "%s, in tensor \"%s\"", mqy_last_error(), tensor.name);
    }
    return MQY_OK;
}
