#include "support.h"

#include <stdio.h>

const char *put_safetensors(const char *name, const char *header, const void *data, uint64_t size)
{
    uint64_t length = strlen(header);
    put_file(name, 0, &length, 8);
    put_file(name, 8, header, length);
    return put_file(name, 8 + length, data, size);
}

mqy_checkpoint *open_one_tensor(const char *type, const char *shape, const void *data, uint64_t size)
{
    static unsigned files;
    char name[32];
    char header[160];
    snprintf(name, sizeof name, "%u.safetensors", files++);
    snprintf(header, sizeof header,
             "{\"t\":{\"dtype\":\"%s\",\"shape\":%s,\"data_offsets\":[0,%" PRIu64 "]}}", type, shape, size);
    mqy_checkpoint *checkpoint;
    OK(mqy_checkpoint_open(the.context, put_safetensors(name, header, data, size), &checkpoint));
    return checkpoint;
}

uint64_t checkpoint_bytes_read(const mqy_checkpoint *checkpoint)
{
    mqy_checkpoint_info info = {.struct_size = sizeof info};
    OK(mqy_checkpoint_describe(checkpoint, &info));
    return info.bytes_read;
}
