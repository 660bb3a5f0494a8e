/* Device memory for pools: the driver's, or the caller's. */
#include "pool/pool.h"

static mqy_result allocate_on_device(pool *self, uint64_t size, void **memory)
{
    return PORT_CALL(allocate, self->ports[0], size, memory);
}

static void deallocate_on_device(pool *self, void *memory, uint64_t size)
{
    (void)PORT_CALL(deallocate, self->ports[0], memory, size);
}

static void unimport_from_device(const pool *self, void *memory)
{
    (void)PORT_CALL(unimport_host, self->ports[0], memory);
}

static mqy_result check_callers_memory(mqy_port *port, void *memory, uint64_t size)
{
    if (!memory)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "it is NULL");
    void *handle = memory;
    void *address = NULL;
    TRY(PORT_CALL(adopt, port, MQY_NATIVE_BORROWED_MEMORY, memory, size, &handle));
    TRY(PORT_CALL(address, port, memory, &address));
    if ((uintptr_t)address % BLOCK_ALIGNMENT != 0)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%p is not aligned to 256 bytes", address);
    return MQY_OK;
}

static void deallocate_by_caller(pool *self, void *memory, uint64_t size)
{
    if (!process_is_usable())
        return;
    self->calls_in_allocator++;
    self->allocator->deallocate(self->allocator->user, self->device, memory, size);
    self->calls_in_allocator--;
}

static mqy_result allocate_by_caller(pool *self, uint64_t size, void **memory)
{
    TRY(process_check());
    mqy_set_last_error("it gave no reason");
    self->calls_in_allocator++;
    mqy_result result = self->allocator->allocate(self->allocator->user, self->device, size, memory);
    self->calls_in_allocator--;
    if (result != MQY_OK)
        return FAIL(result < 0 ? result : MQY_ERROR_INVALID_ARGUMENT,
                    "the context's allocator returned %s for %" PRIu64 " bytes: %s", mqy_result_name(result),
                    size, mqy_last_error());
    result = check_callers_memory(self->ports[0], *memory, size);
    if (result == MQY_OK)
        return MQY_OK;
    failure *cause =
        failure_capture(FAIL(result, "the context's allocator gave unfit memory: %s", mqy_last_error()));
    if (*memory)
        deallocate_by_caller(self, *memory, size);
    return failure_raise_and_release(cause);
}

const pool_source device_memory = {allocate_on_device, deallocate_on_device, unimport_from_device, false};
const pool_source callers_memory = {allocate_by_caller, deallocate_by_caller, unimport_from_device, false};
