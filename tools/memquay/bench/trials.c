/* The work done through Memquay. */
#include "trials.h"

#include "output.h"
#include "verify.h"

mqy_result bench_compare(const bench *self, const char *bytes, uint64_t file_offset, uint64_t size)
{
    if (memcmp(bytes, self->mapped + file_offset, size) != 0)
        return FAIL(MQY_ERROR_IO, "the %" PRIu64 " bytes from offset %" PRIu64 " arrived wrong", size,
                    file_offset);
    return MQY_OK;
}

mqy_result bench_put(const bench *self, bool raw, uint64_t offset, uint64_t size, const char *from)
{
    TRY(raw ? self->raw->upload(self->raw_memory + offset, from, size)
            : mqy_buffer_write(self->device.queue, self->buffer, offset, size, from));
    return bench_wait(self, raw);
}

mqy_result bench_get(const bench *self, bool raw, uint64_t offset, uint64_t size, char *to)
{
    return raw ? raw_download(self->raw, to, self->raw_memory + offset, size)
               : read_back(self->device.queue, self->buffer, offset, size, to);
}

mqy_result bench_wait(const bench *self, bool raw)
{
    return raw ? self->raw->wait() : mqy_queue_finish(self->device.queue);
}

static mqy_result adopt_stream_of(mqy_queue *owner, mqy_context *context, mqy_device *device, uint64_t flags,
                                  mqy_queue **queue)
{
    mqy_queue_desc desc = {sizeof desc, .flags = flags | MQY_QUEUE_ADOPT_STREAM};
    TRY(mqy_queue_native(owner, &desc.native_stream));
    return mqy_queue_create(context, device, &desc, queue);
}

mqy_result bench_create_queue(const bench *self, mqy_context *context, mqy_device *device, uint64_t flags,
                              mqy_queue **owner, mqy_queue **queue)
{
    *owner = *queue = NULL;
    if (!self->adopts_streams)
        return mqy_queue_create(context, device, &(mqy_queue_desc){sizeof(mqy_queue_desc), .flags = flags},
                                queue);
    TRY(mqy_queue_create(context, device, NULL, owner));
    return adopt_stream_of(*owner, context, device, flags, queue);
}

mqy_result bench_open_target(const char *selector, bool adopts_stream, target *opened)
{
    TRY(target_open(selector, opened));
    if (!adopts_stream)
        return MQY_OK;
    opened->stream_owner = opened->queue;
    opened->queue = NULL;
    return adopt_stream_of(opened->stream_owner, opened->context, opened->handle, 0, &opened->queue);
}

mqy_result bench_with_new_queue(const bench *self, uint64_t flags, trial *work, bool check, double *seconds)
{
    bench other = *self;
    target *device = &other.device;
    mqy_result result = bench_create_queue(self, device->context, device->handle, flags,
                                           &device->stream_owner, &device->queue);
    if (result == MQY_OK)
        result = work(&other, check, seconds);
    mqy_queue_release(device->queue);
    mqy_queue_release(device->stream_owner);
    return result;
}

mqy_result bench_with_unread_file(const bench *self, trial *work, bool check, double *seconds)
{
    bench other = *self;
    TRY(mqy_pool_trim(self->device.context, NULL, MQY_POINTER_PINNED, 0));
    TRY(mqy_file_open(self->device.context, self->path, MQY_FILE_READ, &other.file));
    mqy_result result = work(&other, check, seconds);
    mqy_file_release(other.file);
    return result;
}

mqy_result bench_find_pair(const bench *self, const char *selector, mqy_device *devices[2])
{
    mqy_device *others[2] = {NULL, NULL};
    size_t count;
    TRY(mqy_device_list(self->device.info.selector, devices, 1, &count));
    TRY(mqy_device_list(selector, others, 2, &count));
    devices[1] = others[0] != devices[0] ? others[0] : others[1];
    return MQY_OK;
}

mqy_result bench_free_memory(const bench *self, uint64_t *bytes)
{
    *bytes = 0;
    return self->raw->ordered ? self->raw->ordered->free_memory(bytes) : MQY_OK;
}

mqy_result bench_note_route(const bench *self, mqy_file *file)
{
    mqy_file_info info = {.struct_size = sizeof info};
    TRY(mqy_file_describe(file, &info));
    *self->route = info.route;
    return MQY_OK;
}

static mqy_result spoil(const bench *self, mqy_queue *queue, mqy_buffer *buffer)
{
    uint64_t size = mqy_buffer_size(buffer);
    memset(self->pageable, 0x5a, min_u64(size, self->copy_size));
    for (uint64_t done = 0; done < size; done += self->copy_size)
        TRY(mqy_buffer_write(queue, buffer, done, min_u64(size - done, self->copy_size), self->pageable));
    return mqy_queue_finish(queue);
}

static mqy_result read_file(const bench *self, mqy_dtype from, mqy_dtype to, bool check, double *seconds)
{
    mqy_queue *queue = self->device.queue;
    mqy_segment segment = {.struct_size = sizeof segment,
                           .buffer = self->buffer,
                           .file_size = self->file_row_size,
                           .file_type = from,
                           .buffer_type = to};
    if (check)
        TRY(spoil(self, queue, self->buffer));
    double start = seconds_now();
    TRY(mqy_file_read(queue, self->file, &segment, 1));
    TRY(mqy_queue_finish(queue));
    *seconds = seconds_now() - start;
    TRY(bench_note_route(self, self->file));
    return check ? verify_segment(queue, self->path, &segment) : MQY_OK;
}

mqy_result trial_file(const bench *self, bool check, double *seconds)
{
    return read_file(self, MQY_DTYPE_BYTES, MQY_DTYPE_BYTES, check, seconds);
}

mqy_result trial_widened_file(const bench *self, bool check, double *seconds)
{
    return read_file(self, MQY_DTYPE_BF16, MQY_DTYPE_F32, check, seconds);
}

mqy_result trial_narrowed_file(const bench *self, bool check, double *seconds)
{
    return read_file(self, MQY_DTYPE_F32, MQY_DTYPE_BF16, check, seconds);
}

static mqy_result load_checkpoint(const bench *self, const target *device, loaded_checkpoint *loaded,
                                  bool check, double *seconds)
{
    mqy_checkpoint_load_desc desc = {.struct_size = sizeof desc, .type = MQY_DTYPE_BYTES};
    double start = seconds_now();
    TRY(loaded_create(device, self->path, &desc, false, loaded));
    *seconds = seconds_now() - start;
    *self->route = loaded->info.route;
    if (check)
        TRY(verify_checkpoint(loaded));
    /* The next run may get this memory again. */
    for (size_t i = 0; i < loaded->info.tensor_count; i++)
        TRY(spoil(self, device->queue, loaded->buffers[i]));
    return MQY_OK;
}

/* A new context has an empty pool, so every run pays for its allocations. */
mqy_result trial_checkpoint(const bench *self, bool check, double *seconds)
{
    target device;
    loaded_checkpoint loaded = {0};
    mqy_result result = bench_open_target(self->device.info.selector, self->adopts_streams, &device);
    if (result == MQY_OK)
        result = load_checkpoint(self, &device, &loaded, check, seconds);
    loaded_release(&loaded);
    target_close(&device);
    return result;
}

mqy_result trial_write(const bench *self, bool check, double *seconds)
{
    mqy_queue *queue = self->device.queue;
    if (check)
        TRY(spoil(self, queue, self->buffer));
    memcpy(self->pageable, self->mapped, self->copy_size);
    double start = seconds_now();
    TRY(mqy_buffer_write(queue, self->buffer, 0, self->copy_size, self->pageable));
    TRY(mqy_queue_finish(queue));
    *seconds = seconds_now() - start;
    mqy_segment written = {.buffer = self->buffer, .file_size = self->copy_size};
    return check ? verify_segment(queue, self->path, &written) : MQY_OK;
}

mqy_result trial_read(const bench *self, bool check, double *seconds)
{
    mqy_queue *queue = self->device.queue;
    TRY(bench_put(self, false, 0, self->copy_size, self->mapped));
    if (check)
        memset(self->pageable, 0x5a, self->copy_size);
    double start = seconds_now();
    TRY(read_back(queue, self->buffer, 0, self->copy_size, self->pageable));
    *seconds = seconds_now() - start;
    return check ? bench_compare(self, self->pageable, 0, self->copy_size) : MQY_OK;
}
