/* A trial's buffers, from their creation to what wrapped memory holds after their release. */
#include "trial.h"

#include "suite/support/fixture.h"

enum {
    ALIGNMENT = 256,
    PAGE = 4096 /* drivers pin whole pages, so wrapped memory shares none */
};

/* Leaves rubbish in the pools, where fresh memory would hide a missing fill with zeros. */
static void soil_pools(trial *self)
{
    uint64_t size = 0;
    for (unsigned i = 0; i < BUFFERS; i++)
        size += round_up(self->source->windows[i].size, ALIGNMENT);
    mqy_buffer_desc desc = {.struct_size = sizeof desc,
                            .size = min_u64(size, NOISE_SIZE),
                            .initial_data = self->bed->noise,
                            .flags = MQY_BUFFER_HOST_ALLOCATED};
    mqy_buffer *rubbish;
    OK(mqy_buffer_create(self->context, &desc, &rubbish));
    for (size_t i = 1; i < QUEUES; i++) {
        OK(mqy_buffer_fill(self->queues[i].handle, rubbish, 0, desc.size, "?", 1));
        OK(mqy_queue_finish(self->queues[i].handle));
    }
    mqy_buffer_release(rubbish);
}

static void note_return(void *user, mqy_result result)
{
    lent_memory *loan = user;
    loan->result = result;
    sem_post(&loan->returned);
}

static uint32_t flags_of(const buffer_plan *plan)
{
    return (plan->kernel_read_only ? MQY_BUFFER_KERNEL_READ_ONLY : 0) |
           (plan->skips_system_memory ? MQY_BUFFER_SKIP_SYSTEM_MEMORY : 0);
}

mqy_wrap_desc trial_lend(trial *self, unsigned index, const uint8_t *contents)
{
    uint64_t size = self->source->windows[index].size;
    const buffer_plan *plan = &self->source->buffers[index];
    lent_memory *loan = &self->loans[index];
    uint8_t *memory = trial_allocate(self, size + 3 * (uint64_t)PAGE);
    uint64_t offset = PAGE - (uintptr_t)memory % PAGE + plan->misaligned;
    loan->bytes = memcpy(memory + offset, contents, size);
    sem_init(&loan->returned, 0, 0);
    return (mqy_wrap_desc){.struct_size = sizeof(mqy_wrap_desc),
                           .memory = memory,
                           .offset = offset,
                           .size = size,
                           .released = plan->kind == BUFFER_WRAPPED_WITH_CALLBACK ? note_return : NULL,
                           .user = loan,
                           .flags = flags_of(plan)};
}

static void wrap(trial *self, unsigned index, const uint8_t *contents, uint64_t size)
{
    mqy_wrap_desc desc = trial_lend(self, index, contents);
    OK(mqy_buffer_wrap(self->context, &desc, &self->windows[index]));

    /* Whether an integrated device imports it is up to the driver. */
    mqy_range_info info = {.struct_size = sizeof info};
    OK(mqy_buffer_locate(self->windows[index], 0, size, &info));
    self->homes[index] = info.devices && self->integrated_place != NOWHERE ? self->integrated_place : ON_HOST;
}

static void adopt(trial *self, unsigned index, const uint8_t *contents)
{
    mqy_wrap_desc desc = trial_donation(self, index, contents);
    desc.size = self->source->windows[index].size;
    desc.flags |= flags_of(&self->source->buffers[index]);
    self->homes[index] = NOWHERE;
    OK(mqy_buffer_wrap(self->context, &desc, &self->windows[index]));
}

static void create(trial *self, unsigned index, const uint8_t *contents, uint64_t size)
{
    const buffer_plan *plan = &self->source->buffers[index];
    mqy_source source;
    mqy_buffer_desc desc = {
        .struct_size = sizeof desc, .size = size, .flags = flags_of(plan), .page_size = plan->page_size};
    desc.source = trial_source(self, index, contents, &source);
    desc.initial_data = desc.source ? NULL : contents;
    self->homes[index] = NOWHERE;
    if (plan->kind == BUFFER_HOST_ALLOCATED || plan->kind == BUFFER_HOST_ALLOCATED_INITIALISED) {
        desc.flags |= MQY_BUFFER_HOST_ALLOCATED;
        self->homes[index] = self->integrated_place != NOWHERE ? self->integrated_place : ON_HOST;
    } else if (plan->has_fixed_address && self->bed->all_have_paging) {
        desc.flags |= MQY_BUFFER_FIXED_ADDRESS;
    }
    OK(mqy_buffer_create(self->context, &desc, &self->windows[index]));
    for (unsigned i = 0; i < self->bed->device_count && (desc.flags & MQY_BUFFER_FIXED_ADDRESS); i++)
        OK(mqy_buffer_address(self->windows[index], self->devices[i], (void **)&self->addresses[index][i]));
}

static region whole(const trial *self, unsigned index)
{
    return region_linear(index, 0, self->source->windows[index].size, MQY_ACCESS_READ);
}

void trial_create_buffers(trial *self)
{
    if (!self->others) /* they leave enough */
        soil_pools(self);
    for (unsigned i = 0; i < ROOTS; i++) {
        buffer_kind kind = self->source->buffers[i].kind;
        region all = whole(self, i);
        const uint8_t *contents = self->bed->noise + 1 + i;
        bool has_contents = kind != BUFFER_PLAIN && kind != BUFFER_HOST_ALLOCATED;
        if (is_image(i))
            trial_create_image(self, i, has_contents ? contents : NULL);
        else if (kind == BUFFER_ADOPTED)
            adopt(self, i, contents);
        else if (is_borrowed(kind))
            wrap(self, i, contents, all.width);
        else
            create(self, i, has_contents ? contents : NULL, all.width);
        if (has_contents) {
            memcpy(self->model.values[i], contents, all.width);
            oracle_move(&self->model, &all, self->homes[i] == NOWHERE ? ON_HOST : self->homes[i]);
        }
    }
    for (unsigned i = ROOTS; i < WINDOWS; i++) {
        const window *sub = &self->source->windows[i];
        OK(mqy_sub_buffer_create(self->windows[sub->parent], sub->offset, sub->size, &self->windows[i]));
    }
}

static void release(trial *self, unsigned index)
{
    mqy_buffer_release(self->windows[index]);
    mqy_image_release(self->images[index]);
}

static void take_back(trial *self, unsigned index)
{
    lent_memory *loan = &self->loans[index];
    region all = whole(self, index);
    bool lost = oracle_read(&self->model, &all, 1, self->homes[index]);
    if (self->source->buffers[index].kind == BUFFER_WRAPPED) {
        release(self, index);
    } else {
        while (sem_wait(&loan->returned) != 0)
            continue;
        trial_check_result(self, "the release", loan->result, lost ? LATE_FAILURE : MQY_OK);
    }
    sem_destroy(&loan->returned);
    if (!lost)
        trial_check_bytes(self, "the wrapped memory", loan->bytes, self->model.values[index], all.width);
}

/* Parents go before their sub-buffers, and all while queues are still stalled, unless that would block. */
void trial_release_buffers(trial *self)
{
    for (unsigned i = 0; i < WINDOWS; i++) {
        if (i >= ROOTS || self->source->buffers[i].kind != BUFFER_WRAPPED)
            release(self, i);
    }
    trial_resume_all(self);
    for (unsigned i = 0; i < ROOTS; i++) {
        if (self->loans[i].bytes)
            take_back(self, i);
    }
}
