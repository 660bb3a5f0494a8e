/* Shares one buffer between the best device and a host device, and shows that only changed bytes move. */
#include "check.h"

#include <inttypes.h>

enum {
    SIZE = 1 << 20
};

static void print_migrated(mqy_context *context, const char *when)
{
    mqy_stats stats = {.struct_size = sizeof stats};
    check(mqy_context_stats(context, &stats));
    printf("%s: %" PRIu64 " bytes have moved\n", when, stats.migrated_bytes);
}

int main(void)
{
    /* GPUs are listed first and host devices last. */
    mqy_device *all[64];
    size_t count;
    check(mqy_device_list(NULL, all, 64, &count));
    if (count < 2 || count > 64) {
        fprintf(stderr, "This needs two devices. Without a GPU, set MQY_HOST_DEVICES=2.\n");
        return 1;
    }
    mqy_device *devices[] = {all[0], all[count - 1]};
    mqy_context_desc context_desc = {
        .struct_size = sizeof context_desc, .devices = devices, .device_count = 2};
    mqy_buffer_desc buffer_desc = {.struct_size = sizeof buffer_desc, .size = SIZE};
    mqy_context *context;
    mqy_queue *first;
    mqy_queue *second;
    mqy_buffer *buffer;
    check(mqy_context_create(&context_desc, &context));
    check(mqy_queue_create(context, devices[0], NULL, &first));
    check(mqy_queue_create(context, devices[1], NULL, &second));
    check(mqy_buffer_create(context, &buffer_desc, &buffer));

    /* No events are needed: conflicting commands take effect in the order of the calls. */
    static char bytes[SIZE];
    check(mqy_buffer_fill(first, buffer, 0, SIZE, ".", 1));
    check(mqy_buffer_write(second, buffer, 4, 5, "hello"));
    check(mqy_buffer_read(first, buffer, 0, SIZE, bytes));
    check(mqy_queue_finish(first));
    printf("%.13s\n", bytes);
    print_migrated(context, "after using it all on the first device");

    check(mqy_buffer_read(second, buffer, 0, SIZE, bytes));
    check(mqy_queue_finish(second));
    print_migrated(context, "after using it all on the second too");

    mqy_buffer_release(buffer);
    mqy_queue_release(second);
    mqy_queue_release(first);
    mqy_context_release(context);
    return 0;
}
