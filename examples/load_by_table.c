/* Loads a checkpoint in a program that links nothing of Memquay: load_by_table LIBRARY CHECKPOINT. */
#include <memquay/api.h>

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const mqy_api *api;

static void stop(const char *cause)
{
    fprintf(stderr, "%s\n", cause);
    exit(EXIT_FAILURE);
}

static void check(mqy_result result)
{
    if (result != MQY_OK)
        stop(api->last_error());
}

static void open_memquay(const char *path)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *symbol = library ? dlsym(library, "mqy_api_get") : NULL;
    if (!symbol)
        stop(dlerror());
    mqy_api_get_function *get;
    memcpy(&get, &symbol, sizeof get);
    api = get(MQY_API_TABLE_VERSION);
    if (!api || api->struct_size < sizeof *api)
        stop("this Memquay is too old");
    if (!api->checkpoint_open)
        stop(api->last_error());
}

int main(int argc, char **argv)
{
    if (argc != 3)
        stop("usage: load_by_table LIBRARY CHECKPOINT");
    open_memquay(argv[1]);

    mqy_device *device = NULL;
    size_t count;
    mqy_context *context;
    mqy_queue *queue;
    check(api->device_list(NULL, &device, 1, &count));
    check(api->context_create(&(mqy_context_desc){sizeof(mqy_context_desc), &device, .device_count = 1},
                              &context));
    check(api->queue_create(context, device, NULL, &queue));

    mqy_checkpoint *checkpoint;
    mqy_checkpoint_info info = {.struct_size = sizeof info};
    check(api->checkpoint_open(context, argv[2], &checkpoint));
    check(api->checkpoint_describe(checkpoint, &info));
    mqy_buffer **buffers = calloc(info.tensor_count + 1, sizeof(mqy_buffer *));
    check(api->checkpoint_load(queue, checkpoint, NULL, buffers));
    check(api->queue_finish(queue));
    for (size_t i = 0; i < info.tensor_count; i++) {
        mqy_tensor_info tensor = {.struct_size = sizeof tensor};
        check(api->checkpoint_tensor(checkpoint, i, &tensor));
        printf("%s: %" PRIu64 " bytes\n", tensor.name, api->buffer_size(buffers[i]));
        api->buffer_release(buffers[i]);
    }

    free(buffers);
    api->checkpoint_release(checkpoint);
    api->queue_release(queue);
    api->context_release(context);
    return EXIT_SUCCESS;
}
