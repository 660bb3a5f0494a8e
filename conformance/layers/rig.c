#include "rig.h"

#include <stdio.h>

rig the;

mqy_context *open_context(mqy_context_desc desc)
{
    mqy_context *context;
    desc.struct_size = sizeof desc;
    desc.devices = the.devices;
    desc.device_count = COUNT_OF(the.devices);
    OK(mqy_context_create(&desc, &context));
    return context;
}

int rig_tear_down(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(the.queues); i++) {
        mqy_queue_release(the.queues[i]);
        the.queues[i] = NULL;
    }
    mqy_context_release(the.context);
    the.context = NULL;
    return 0;
}

void reopen(mqy_context_desc desc)
{
    rig_tear_down(NULL);
    the.context = open_context(desc);
    for (size_t i = 0; i < COUNT_OF(the.queues); i++)
        OK(mqy_queue_create(the.context, the.devices[i], NULL, &the.queues[i]));
}

int rig_set_up(void **state)
{
    (void)state;
    reopen((mqy_context_desc){0});
    return 0;
}

mqy_buffer *create_buffer(mqy_context *context, const char *name, uint64_t size)
{
    mqy_buffer *buffer;
    OK(mqy_buffer_create(context, &(mqy_buffer_desc){sizeof(mqy_buffer_desc), size, .name = name}, &buffer));
    return buffer;
}

const char *in_folder(const char *name)
{
    static char path[sizeof the.folder + 64];
    snprintf(path, sizeof path, "%s/%s", the.folder, name);
    return path;
}

void assert_contains(const char *text, const char *words)
{
    if (!text || !strstr(text, words))
        fail_msg("\"%s\" lacks \"%s\"", text ? text : "(nothing)", words);
}
