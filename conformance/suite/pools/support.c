#include "support.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    PATIENT_TRIES = 5000,
    PAUSE_US = 1000
};

mqy_pool_info pool_info(mqy_context *context, mqy_pointer_kind kind)
{
    mqy_pool_info info = {.struct_size = sizeof info};
    OK(mqy_pool_describe(context, the.device, kind, &info));
    return info;
}

void assert_pool_falls_to(mqy_context *context, mqy_pointer_kind kind, uint64_t held_bytes)
{
    for (int tries = 0; tries < PATIENT_TRIES && pool_info(context, kind).held_bytes > held_bytes; tries++)
        usleep(PAUSE_US);
    assert_in_range(pool_info(context, kind).held_bytes, 0, held_bytes);
}

bool device_has_addresses(void)
{
    mqy_context *context = open_context();
    void *pointer;
    mqy_result result = mqy_pointer_allocate(context, the.device, MQY_POINTER_DEVICE, 1, &pointer);
    mqy_context_release(context);
    return result == MQY_OK;
}

/* The donor caches nothing, so each buffer starts a slab of its own. */
static mqy_result lend(framework *self, uint64_t size, void **memory)
{
    size_t index = 0;
    while (index < MOST_LOANS && self->loans[index])
        index++;
    if (index == MOST_LOANS || size > self->budget - self->lent_bytes) {
        self->refusals++;
        return FAIL(MQY_ERROR_OUT_OF_MEMORY, "past the budget");
    }
    mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = size};
    mqy_buffer *buffer;
    uint64_t offset;
    TRY(mqy_pool_trim(self->donor, the.device, MQY_POINTER_DEVICE, 0));
    TRY(mqy_buffer_create(self->donor, &desc, &buffer));
    mqy_result result = mqy_buffer_acquire(self->donor_queue, buffer, 0, size,
                                           OVERWRITE | MQY_ACCESS_BLOCKING, &self->loans[index]);
    mqy_buffer_release(buffer);
    TRY(result);
    self->lent_bytes += size;
    return mqy_view_native(self->loans[index], memory, &offset);
}

static mqy_result allocate(void *user, mqy_device *device, uint64_t size, void **memory)
{
    framework *self = user;
    if (self->trims_when_full && size > self->budget - framework_lent_bytes(self))
        TRY(mqy_pool_trim(self->context, device, MQY_POINTER_DEVICE, 0));
    pthread_mutex_lock(&self->lock);
    mqy_result result = lend(self, size, memory);
    pthread_mutex_unlock(&self->lock);
    return result;
}

static void deallocate(void *user, mqy_device *device, void *memory, uint64_t size)
{
    framework *self = user;
    if (self->return_delay_us > 0)
        usleep(self->return_delay_us);
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < MOST_LOANS; i++) {
        void *handle;
        uint64_t offset;
        if (self->loans[i] && mqy_view_native(self->loans[i], &handle, &offset) == MQY_OK &&
            handle == memory && device == the.device) {
            mqy_view_cancel(self->loans[i]);
            self->loans[i] = NULL;
            self->lent_bytes -= size;
        }
    }
    pthread_mutex_unlock(&self->lock);
}

framework *framework_open(uint64_t budget)
{
    framework *self = calloc(1, sizeof *self);
    assert_non_null(self);
    pthread_mutex_init(&self->lock, NULL);
    self->budget = budget;
    self->donor = open_context();
    OK(mqy_queue_create(self->donor, the.device, NULL, &self->donor_queue));
    mqy_allocator allocator = {sizeof allocator, self, allocate, deallocate};
    mqy_context_desc desc = {sizeof desc, &the.device, 1, .allocator = &allocator};
    OK(mqy_context_create(&desc, &self->context));
    OK(mqy_queue_create(self->context, the.device, NULL, &self->queue));
    OK(mqy_queue_create(self->context, the.device, NULL, &self->second_queue));
    return self;
}

uint64_t framework_lent_bytes(framework *self)
{
    pthread_mutex_lock(&self->lock);
    uint64_t bytes = self->lent_bytes;
    pthread_mutex_unlock(&self->lock);
    return bytes;
}

void framework_close(framework *self)
{
    mqy_queue_release(self->queue);
    mqy_queue_release(self->second_queue);
    mqy_context_release(self->context);
    for (int tries = 0; tries < PATIENT_TRIES && framework_lent_bytes(self) > 0; tries++)
        usleep(PAUSE_US);
    assert_int_equal(framework_lent_bytes(self), 0);
    mqy_queue_release(self->donor_queue);
    mqy_context_release(self->donor);
    pthread_mutex_destroy(&self->lock);
    free(self);
}
