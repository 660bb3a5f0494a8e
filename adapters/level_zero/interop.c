/* The caller's pointers and handles, and ours in the caller's hands. */
#include "events.h"
#include "streams.h"

#include <stdlib.h>

/* Imported memory counts as pageable, so that whoever relies on an import pins it, and holds it. */
mqy_result level_zero_find_allocation(mqy_port *port, const void *pointer, mqy_pointer_traits *traits)
{
    ze_memory_allocation_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES};
    ze_device_handle_t owner = NULL;
    TRY(ZE(zeMemGetAllocProperties, port->native_context, pointer, &properties, &owner));
    if (properties.type == ZE_MEMORY_TYPE_UNKNOWN)
        return MQY_OK;
    TRY(ZE(zeMemGetAddressRange, port->native_context, pointer, &traits->start, &traits->size));
    traits->memory = traits->start;
    traits->kind = properties.type == ZE_MEMORY_TYPE_HOST     ? MQY_POINTER_PINNED
                   : properties.type == ZE_MEMORY_TYPE_SHARED ? MQY_POINTER_SHARED
                                                              : MQY_POINTER_DEVICE;
    traits->device_index = owner ? level_zero_owner_of(owner, port->device_index) : port->device_index;
    return MQY_OK;
}

/* Zeroed unless the memory is in one of ours. */
static reservation reservation_around(const mqy_pointer_traits *traits)
{
    bool may_be_page = traits->kind == MQY_POINTER_DEVICE && traits->device_index != UINT32_MAX;
    return may_be_page ? address_space_find(level_zero_entry(traits->device_index)->space, traits->start)
                       : (reservation){0};
}

static bool find_page(mqy_port *port, uintptr_t address, size_t *size)
{
    return ze.zeMemGetAddressRange(port->native_context, (void *)address, NULL, size) == ZE_RESULT_SUCCESS;
}

/* In a reservation of ours, pages that are mapped side by side count as one allocation. */
static mqy_result identify(mqy_port *port, const void *pointer, mqy_pointer_traits *traits)
{
    TRY(level_zero_find_allocation(port, pointer, traits));
    reservation around = reservation_around(traits);
    if (around.end == 0)
        return MQY_OK;
    uintptr_t begin = (uintptr_t)traits->start;
    uintptr_t end = begin + traits->size;
    if (traits->span > 0)
        around =
            (reservation){begin, (uintptr_t)pointer + min_u64(traits->span, around.end - (uintptr_t)pointer)};
    size_t size;
    while (begin > around.begin && find_page(port, begin - 1, &size))
        begin -= size;
    while (end < around.end && find_page(port, end, &size))
        end += size;
    traits->memory = traits->start = (void *)begin;
    traits->size = end - begin;
    return MQY_OK;
}

static mqy_result check_memory(mqy_port *port, void *memory, uint64_t size, bool owned)
{
    const level_zero_device *device = port->state;
    if (device->is_integrated && !device->faults.kernels_miss_imports && !owned &&
        imports_cover(&device->entry->platform->imports, memory, size))
        return MQY_OK;
    mqy_pointer_traits traits = {.span = size};
    TRY(identify(port, memory, &traits));
    if (owned && reservation_around(&traits).end != 0)
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT, "%p cannot be freed: it is in a paged buffer", memory);
    bool is_its_kind =
        traits.kind == MQY_POINTER_PINNED ? device->is_integrated : traits.kind != MQY_POINTER_PAGEABLE;
    if (!is_its_kind || traits.device_index != port->device_index)
        return REFUSE(MQY_ERROR_INVALID_ARGUMENT,
                      "%p is not memory of the Level Zero device, in the context that is in use", memory);
    return check_fits_allocation(memory, size, owned, &traits);
}

/* Before API 1.9, a list or an event cannot be asked whose it is. */
static mqy_result adopt(mqy_port *port, mqy_native_kind kind, void *native, uint64_t size, void **handle)
{
    if (kind == MQY_NATIVE_EVENT)
        return event_adopt(native, handle);
    if (kind != MQY_NATIVE_STREAM)
        return check_memory(port, native, size, kind == MQY_NATIVE_OWNED_MEMORY);
    return native ? stream_adopt(port, native, handle)
                  : REFUSE(MQY_ERROR_INVALID_ARGUMENT, "Level Zero has no null stream");
}

static mqy_result disown(mqy_port *port, mqy_native_kind kind, void *handle)
{
    if (kind == MQY_NATIVE_STREAM)
        stream_disown(port, handle);
    else
        free(handle);
    return MQY_OK;
}

static mqy_result lend(mqy_port *port, mqy_native_kind kind, void *handle, void **native)
{
    if (kind == MQY_NATIVE_STREAM)
        return stream_lend(port, handle, (ze_command_list_handle_t *)native);
    *native = ((level_zero_event *)handle)->native;
    return MQY_OK;
}

void level_zero_attach_interop(mqy_adapter_table *table)
{
    table->identify = identify;
    table->adopt = adopt;
    table->disown = disown;
    table->lend = lend;
}
