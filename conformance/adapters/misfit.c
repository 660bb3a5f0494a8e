/* An adapter that is unusual in the way that the variable MISFIT names, for the loader's tests. */
#include "base/support.h"
#include "host/host.h"

#include <stdatomic.h>
#include <stdlib.h>

#define SMALL_MEMORY (4 * MIB)

static mqy_adapter_table host;
static const mqy_services *offered;
static atomic_uint_least64_t allocated;

static bool is(const char *kind)
{
    const char *chosen = getenv("MISFIT");
    return chosen && strcmp(chosen, kind) == 0;
}

static mqy_result describe_device(uint32_t index, mqy_device_traits *traits)
{
    TRY(host.device_describe(index, traits));
    traits->kind = is("accelerator") && index == 0 ? MQY_DEVICE_ACCELERATOR : MQY_DEVICE_GPU;
    traits->flags &= ~(MQY_DEVICE_PAGING | MQY_DEVICE_SHARING);
    if (is("no-size"))
        traits->memory_size = 0;
    return MQY_OK;
}

static mqy_result count_none(uint32_t *count)
{
    *count = 0;
    offered->set_error("it cannot count");
    return is("no-devices") ? MQY_OK : MQY_ERROR_DEVICE_LOST;
}

static mqy_result copy_wrongly(mqy_port *port, void *stream, const mqy_host_segment *segments, size_t count)
{
    *(char *)segments->host ^= 1;
    return host.write(port, stream, segments, count);
}

static mqy_result allocate_little(mqy_port *port, uint64_t size, void **memory)
{
    if (allocated + size > SMALL_MEMORY) {
        offered->set_error("the device is full");
        return MQY_ERROR_OUT_OF_MEMORY;
    }
    TRY(host.allocate(port, size, memory));
    allocated += size;
    return MQY_OK;
}

static mqy_result deallocate_little(mqy_port *port, void *memory, uint64_t size)
{
    allocated -= size;
    return host.deallocate(port, memory, size);
}

static mqy_result attach(mqy_adapter_table *table, const mqy_services *services)
{
    static unsigned tries;
    tries++;
    if (is("other-major") || (is("first-release") && tries > 1))
        abort();
    if (is("first-release") || is("no-memory") || (is("memory-later") && tries < 3)) {
        services->set_error("it has no memory to start");
        return MQY_ERROR_OUT_OF_MEMORY;
    }
    if (is("broken-driver")) {
        services->set_error("its driver does not match the kernel's");
        return MQY_ERROR_DRIVER;
    }
    if (is("no-driver")) {
        services->set_error("its driver is missing");
        return MQY_ERROR_NOT_FOUND;
    }
    TRY(host_attach(table, services));
    host = *table;
    offered = services;
    table->device_describe = describe_device;
    if (is("no-devices") || is("broken-count"))
        table->device_count = count_none;
    if (is("empty-slot"))
        table->copy = NULL;
    if (is("wrong-bytes"))
        table->write = copy_wrongly;
    if (is("small")) {
        table->allocate = allocate_little;
        table->deallocate = deallocate_little;
    }
    return MQY_OK;
}

const mqy_adapter *mqy_adapter_entry(uint32_t loader_major, uint32_t loader_minor)
{
    static mqy_adapter adapter = {sizeof adapter, 0, 0, "misfit", attach};
    adapter.major = loader_major + is("other-major");
    adapter.minor = is("first-release") ? 0 : loader_minor + 7;
    return &adapter;
}
