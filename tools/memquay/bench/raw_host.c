/* A host device's driver is malloc, and its link is one thread's memcpy. */
#include "raw_driver.h"

#include <stdlib.h>

static mqy_result open_device(uint32_t device_index)
{
    (void)device_index;
    return MQY_OK;
}

static void close_device(void)
{
}

static mqy_result allocate(uint64_t size, char **memory)
{
    *memory = malloc(size);
    return *memory ? MQY_OK : FAIL_NO_MEMORY("the baseline");
}

static void deallocate(char *memory)
{
    free(memory);
}

static mqy_result copy(char *to, const char *from, uint64_t size)
{
    memcpy(to, from, size);
    return MQY_OK;
}

const raw_driver raw_host = {"host",   open_device, close_device, allocate, deallocate,
                             allocate, deallocate,  copy,         copy};
