#include "loaded.h"

#include "output.h"

#include <stdlib.h>
#include <time.h>

static void draw_bar(uint64_t done, uint64_t total)
{
    static const char full[] = "########################################";
    int width = (int)sizeof full - 1;
    double part = total > 0 ? (double)done / (double)total : 1;
    fprintf(stderr, "\r[%-*.*s] %3.0f%%  %s of %s\033[K", width, (int)(part * width), full, 100 * part,
            format_bytes(done).text, format_bytes(total).text);
}

static mqy_result watch_progress(loaded_checkpoint *loaded)
{
    mqy_event *ready;
    TRY(mqy_queue_record(loaded->queue, &ready));
    /* It looks far more often than it draws, so that the reported time stays true. */
    const struct timespec pause = {.tv_nsec = 500000};
    unsigned looks = 0;
    do {
        if (looks++ % 64 == 0 && mqy_checkpoint_describe(loaded->checkpoint, &loaded->info) == MQY_OK)
            draw_bar(loaded->info.bytes_read, loaded->info.size);
        nanosleep(&pause, NULL);
    } while (mqy_event_query(ready) == MQY_NOT_READY);
    fputs("\r\033[K", stderr);
    mqy_event_release(ready);
    return MQY_OK;
}

mqy_result loaded_create(const target *device, const char *path, mqy_dtype type, bool show_progress,
                         loaded_checkpoint *loaded)
{
    *loaded = (loaded_checkpoint){
        .queue = device->queue, .info = {.struct_size = sizeof loaded->info}, .type = type};
    TRY(mqy_checkpoint_open(device->context, path, &loaded->checkpoint));
    TRY(mqy_checkpoint_describe(loaded->checkpoint, &loaded->info));
    loaded->buffers = calloc(loaded->info.tensor_count + 1, sizeof(mqy_buffer *));
    if (!loaded->buffers)
        return FAIL_NO_MEMORY("the list of tensors");
    mqy_checkpoint_load_desc desc = {.struct_size = sizeof desc, .type = type};
    TRY(mqy_checkpoint_load(loaded->queue, loaded->checkpoint, &desc, loaded->buffers));
    if (show_progress)
        TRY(watch_progress(loaded));
    TRY(mqy_queue_finish(loaded->queue));
    return mqy_checkpoint_describe(loaded->checkpoint, &loaded->info);
}

void loaded_release(loaded_checkpoint *loaded)
{
    for (size_t i = 0; loaded->buffers && i < loaded->info.tensor_count; i++)
        mqy_buffer_release(loaded->buffers[i]);
    free(loaded->buffers);
    mqy_checkpoint_release(loaded->checkpoint);
}

mqy_dtype loaded_tensor(const loaded_checkpoint *loaded, size_t index, mqy_tensor_info *info)
{
    *info = (mqy_tensor_info){.struct_size = sizeof *info};
    mqy_checkpoint_tensor(loaded->checkpoint, index, info);
    return info->type == MQY_DTYPE_BYTES || loaded->type == MQY_DTYPE_BYTES ? info->type : loaded->type;
}
