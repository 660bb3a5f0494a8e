#include "residency/space.h"

#include "transfer/staging.h"

queue_site space_site(memory_space *space, unsigned device)
{
    return (queue_site){.owner = &space->object,
                        .port = space->ports[device],
                        .device = device,
                        .reach = space->reach[device],
                        .selector = space->selectors[device],
                        .background = space->backgrounds[device]};
}

bool host_can_use(const memory_space *space, unsigned device, void *memory)
{
    if (!(space->integrated & device_bit(device)))
        return false;
    mqy_pointer_traits traits = {.struct_size = sizeof traits};
    void *address = NULL;
    return PORT_CALL(address, space->ports[device], memory, &address) == MQY_OK && address &&
           PORT_CALL(identify, space->ports[device], address, &traits) == MQY_OK &&
           traits.kind != MQY_POINTER_DEVICE;
}

unsigned space_working_device(const memory_space *space, unsigned preferred)
{
    for (unsigned i = 0; i < space->device_count; i++) {
        unsigned device = (preferred + i) % space->device_count;
        if (!port_is_lost(space->ports[device]))
            return device;
    }
    return preferred;
}

background *space_background_for(const memory_space *space, place where)
{
    return space->backgrounds[where >= PLACE_FIRST_DEVICE ? where - PLACE_FIRST_DEVICE
                                                          : space_working_device(space, 0)];
}

mqy_result space_prepare_write_backs(const memory_space *space, bool are_certain)
{
    for (unsigned device = 0; device < space->device_count; device++) {
        bool are_likely =
            are_certain || space->folder || space->tiers[PLACE_FIRST_DEVICE + device].pool->limit_is_set;
        mqy_result result = background_prepare(space->backgrounds[device]);
        if (result == MQY_OK && are_likely)
            result = staging_prepare(space->ports[device]);
        if (result != MQY_OK && !port_is_lost(space->ports[device]))
            return result;
    }
    return MQY_OK;
}
