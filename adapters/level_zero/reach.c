#include "reach.h"

/* Zeroed for an import. */
static mqy_pointer_traits allocation_at(mqy_port *port, const void *address)
{
    mqy_pointer_traits traits = {0};
    return level_zero_find_allocation(port, address, &traits) == MQY_OK ? traits : (mqy_pointer_traits){0};
}

mqy_location location_in_allocation(mqy_port *port, void *address)
{
    const level_zero_device *device = port->state;
    char *start = allocation_at(port, address).start;
    if (!start)
        start = imports_start_of(&device->entry->platform->imports, address);
    return start ? (mqy_location){start, (uint64_t)((char *)address - start)} : (mqy_location){address, 0};
}

bool offsets_reach(mqy_port *port, void *address, uint64_t span)
{
    return location_in_allocation(port, address).offset + span <= UINT32_MAX;
}

bool driver_kernels_reach(mqy_port *port, void *address)
{
    const level_zero_device *device = port->state;
    return !device->faults.clips_large_allocations || allocation_at(port, address).size <= UINT32_MAX;
}

bool our_kernels_reach(mqy_port *port, void *address, uint64_t span)
{
    const level_zero_device *device = port->state;
    mqy_pointer_traits traits = allocation_at(port, address);
    if (traits.start)
        return (char *)address + span <= (char *)traits.start + traits.size;
    /* An import may start at any byte, and so after the kernel's aligned pointer. */
    mqy_location aligned = kernel_location((mqy_location){address, 0});
    return !device->faults.kernels_miss_imports &&
           imports_cover(&device->entry->platform->imports, aligned.memory, aligned.offset + span);
}
