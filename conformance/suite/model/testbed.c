#include "testbed.h"

#include "suite/support/fixture.h"

/* Only there does a host-allocated buffer start out valid on the device. */
static bool is_integrated(mqy_context *context)
{
    mqy_buffer_desc desc = {
        .struct_size = sizeof desc, .size = 1, .initial_data = "", .flags = MQY_BUFFER_HOST_ALLOCATED};
    mqy_range_info info = {.struct_size = sizeof info};
    mqy_buffer *buffer;
    OK(mqy_buffer_create(context, &desc, &buffer));
    OK(mqy_buffer_locate(buffer, 0, 1, &info));
    mqy_buffer_release(buffer);
    return info.devices != 0;
}

static bool has_addresses(mqy_context *context, mqy_device *device)
{
    mqy_buffer *buffer = create_buffer(context, 1, NULL);
    mqy_queue *queue;
    mqy_view *view;
    OK(mqy_queue_create(context, device, NULL, &queue));
    OK(mqy_buffer_acquire(queue, buffer, 0, 1, MQY_ACCESS_READ, &view));
    bool has_address = mqy_view_address(view) != NULL;
    OK(mqy_view_cancel(view));
    OK(mqy_queue_finish(queue));
    mqy_queue_release(queue);
    mqy_buffer_release(buffer);
    return has_address;
}

static void add_device(testbed *self, mqy_device *device)
{
    mqy_device_info info = {.struct_size = sizeof info};
    mqy_context_desc desc = {.struct_size = sizeof desc, .devices = &device, .device_count = 1};
    mqy_context *context;
    OK(mqy_device_describe(device, &info));
    OK(mqy_context_create(&desc, &context));
    test_device *added = &self->devices[self->device_count++];
    *added = (test_device){.device = device, .selector = info.selector};
    self->all_have_paging &= (info.flags & MQY_DEVICE_PAGING) != 0;
    added->is_integrated = is_integrated(context);
    added->runs_kernels = is_host_device(device) && has_addresses(context, device);
    mqy_context_release(context);
}

void testbed_init(testbed *self)
{
    *self = (testbed){.all_have_paging = true, .noise = random_bytes(NOISE_SIZE)};
    self->noise_path = put_file("noise", 0, self->noise, NOISE_SIZE);
    self->cache_folder = path_of("cache");
    add_device(self, the.device);

    mqy_device *partners[DEVICES - 1];
    size_t count = list_partners(partners, COUNT_OF(partners));
    for (size_t i = 0; i < count; i++)
        add_device(self, partners[i]);
}

unsigned testbed_device_of(const testbed *self, unsigned queue)
{
    return queue < 2 ? 0 : (unsigned)min_u64(queue - 1, self->device_count - 1);
}

unsigned testbed_place_of(const testbed *self, const program *source, unsigned device)
{
    return (device + source->rotation) % self->device_count;
}

mqy_context *testbed_open_context(const testbed *self, const program *source, const mqy_allocator *allocator)
{
    mqy_device *devices[DEVICES];
    for (unsigned i = 0; i < self->device_count; i++)
        devices[testbed_place_of(self, source, i)] = self->devices[i].device;
    const tier_limits *limits = &source->limits;
    mqy_context_desc desc = {.struct_size = sizeof desc,
                             .devices = devices,
                             .device_count = self->device_count,
                             .device_soft_limit = limits->device,
                             .pinned_soft_limit = limits->pinned,
                             .system_soft_limit = limits->system,
                             .cache_folder = limits->has_folder ? self->cache_folder : "",
                             .allocator = allocator};
    mqy_context *context;
    OK(mqy_context_create(&desc, &context));
    return context;
}
