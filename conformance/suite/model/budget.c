#include "budget.h"

#include <stdlib.h>

static atomic_ulong *account_of(budget *self, const mqy_device *device)
{
    unsigned index = 0;
    while (self->bed->devices[index].device != device)
        index++;
    return &self->used[index];
}

static mqy_result take(void *user, mqy_device *device, uint64_t size, void **memory)
{
    budget *self = user;
    atomic_ulong *account = account_of(self, device);
    unsigned long used = *account;
    do {
        if (size > BUDGET - used) {
            self->refusals++;
            return MQY_ERROR_OUT_OF_MEMORY;
        }
    } while (!atomic_compare_exchange_weak(account, &used, used + size));
    *memory = aligned_alloc(256, size);
    if (!*memory)
        abort();
    return MQY_OK;
}

static void give_back(void *user, mqy_device *device, void *memory, uint64_t size)
{
    free(memory);
    *account_of(user, device) -= size;
}

bool budget_suits(const testbed *bed)
{
    bool suits = true;
    for (unsigned i = 0; i < bed->device_count; i++)
        suits &= bed->devices[i].runs_kernels;
    return suits;
}

void budget_init(budget *self, const testbed *bed)
{
    *self = (budget){{sizeof self->allocator, self, take, give_back}, .bed = bed};
}

bool budget_is_unused(const budget *self)
{
    bool is_unused = true;
    for (unsigned i = 0; i < DEVICES; i++)
        is_unused &= self->used[i] == 0;
    return is_unused;
}
