#include "suite/topics.h"
#include "support.h"

enum {
    THREADS = 4
};

static mqy_pointer_kind usual_kind(void)
{
    return device_has_addresses() ? MQY_POINTER_DEVICE : MQY_POINTER_PINNED;
}

TEST(small_blocks_share_a_slab_and_the_statistics_follow)
{
    for (mqy_pointer_kind kind = MQY_POINTER_PAGEABLE; kind <= MQY_POINTER_PINNED; kind++) {
        if (kind == MQY_POINTER_DEVICE && !device_has_addresses())
            continue;
        void *pointers[100];
        for (size_t i = 0; i < COUNT_OF(pointers); i++) {
            OK(mqy_queue_allocate(the.queue, kind, 1000, &pointers[i]));
            assert_int_equal((uintptr_t)pointers[i] % 256, 0);
        }
        mqy_pool_info info = pool_info(the.context, kind);
        assert_int_equal(info.driver_allocations, 1);
        assert_int_equal(info.live_bytes, 100 * 1024);
        for (size_t i = 1; i < COUNT_OF(pointers); i++)
            OK(i % 2 ? mqy_queue_free(the.queue, pointers[i]) : mqy_pointer_free(the.context, pointers[i]));
        OK(mqy_pool_trim(the.context, the.device, kind, 0));
        assert_int_equal(pool_info(the.context, kind).held_bytes, info.held_bytes);
        OK(mqy_queue_free(the.queue, pointers[0]));
        OK(mqy_pool_trim(the.context, the.device, kind, 0));
        mqy_pool_info after = pool_info(the.context, kind);
        assert_int_equal(after.live_bytes + after.held_bytes, 0);
        assert_int_equal(after.peak_live_bytes, info.live_bytes);
        assert_int_equal(after.peak_held_bytes, info.held_bytes);
    }
}

TEST(the_maximum_and_a_trim_bound_what_is_cached)
{
    mqy_buffer *buffers[5];
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i] = create_buffer(the.context, 2 * MIB, NULL);
        OK(mqy_buffer_write(the.queue, buffers[i], 0, 1, "x"));
    }
    OK(mqy_queue_finish(the.queue));
    OK(mqy_pool_set_max_cached(the.context, the.device, MQY_POINTER_DEVICE, 8 * MIB));
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        mqy_buffer_release(buffers[i]);
    assert_int_equal(pool_info(the.context, MQY_POINTER_DEVICE).held_bytes, 8 * MIB);
    OK(mqy_pool_trim(the.context, the.device, MQY_POINTER_DEVICE, 7 * MIB));
    assert_int_equal(pool_info(the.context, MQY_POINTER_DEVICE).held_bytes, 6 * MIB);
    OK(mqy_pool_set_max_cached(the.context, the.device, MQY_POINTER_DEVICE, 2 * MIB));
    assert_int_equal(pool_info(the.context, MQY_POINTER_DEVICE).held_bytes, 2 * MIB);
    assert_int_equal(pool_info(the.context, MQY_POINTER_DEVICE).max_cached_bytes, 2 * MIB);
}

static void use_one_of_each(const void *data)
{
    mqy_buffer *buffer = create_buffer(the.context, 4096, data);
    OK(mqy_buffer_fill(the.queue, buffer, 0, 1, "x", 1));
    OK(mqy_buffer_unmap(the.queue, buffer, map_now(the.queue, buffer, 0, 4096, MQY_ACCESS_READ)));
    mqy_stager *stager;
    OK(mqy_stager_create(the.context, the.device, 0, &stager));
    mqy_image_desc desc = {sizeof desc, MQY_IMAGE_2D, MQY_IMAGE_SAMPLED, {MQY_CHANNEL_UNORM8, 4},
                           32,          .height = 32};
    mqy_image *image = NULL;
    if (device_info(the.device).flags & MQY_DEVICE_IMAGES) {
        OK(mqy_image_create(the.context, &desc, &image));
        OK(mqy_image_write(the.queue, image, NULL, data, 0, 0));
    }
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(pool_info(the.context, MQY_POINTER_DEVICE).live_bytes, 4096 + MIB + (image ? 4096 : 0));
    mqy_image_release(image);
    mqy_stager_release(stager);
    mqy_buffer_release(buffer);
}

TEST(buffers_mappings_images_and_stagers_draw_from_the_pools)
{
    const uint8_t *data = random_bytes(4096);
    uint64_t first[3];
    for (int round = 0; round < 5; round++) {
        use_one_of_each(data);
        for (mqy_pointer_kind kind = MQY_POINTER_PAGEABLE; kind <= MQY_POINTER_PINNED; kind++) {
            mqy_pool_info info = pool_info(the.context, kind);
            if (round == 0)
                first[kind] = info.driver_allocations;
            assert_true(info.driver_allocations > 0);
            assert_int_equal(info.driver_allocations, first[kind]);
            assert_int_equal(info.live_bytes, 0);
        }
    }
    OK(mqy_pool_trim(the.context, the.device, MQY_POINTER_DEVICE, 0));
    assert_int_equal(pool_info(the.context, MQY_POINTER_DEVICE).held_bytes, 0);
}

TEST(memory_freed_on_queues_that_are_gone_serves_another)
{
    mqy_pointer_kind kind = usual_kind();
    mqy_event *go = hold(the.second_queue);
    mqy_event *done[16];
    for (size_t i = 0; i < COUNT_OF(done); i++) {
        mqy_queue *queue;
        void *pointer;
        OK(mqy_queue_create(the.context, the.device, NULL, &queue));
        OK(mqy_queue_wait(queue, go));
        OK(mqy_queue_allocate(queue, kind, 128 * KIB, &pointer));
        OK(mqy_pointer_fill(queue, pointer, 128 * KIB, "x", 1));
        OK(mqy_queue_free(queue, pointer));
        done[i] = record(queue);
        mqy_queue_release(queue);
    }
    OK(mqy_event_signal(go));
    for (size_t i = 0; i < COUNT_OF(done); i++)
        OK(mqy_event_wait(done[i]));
    char *all;
    char last = 0;
    OK(mqy_queue_allocate(the.queue, kind, 2 * MIB, (void **)&all));
    OK(mqy_pointer_fill(the.queue, all, 2 * MIB, "y", 1));
    OK(mqy_pointer_copy(the.queue, &last, all + 2 * MIB - 1, 1));
    OK(mqy_queue_finish(the.queue));
    assert_int_equal(last, 'y');
    assert_int_equal(pool_info(the.context, kind).driver_allocations, 1);
}

typedef struct churner {
    pthread_t thread;
    uint64_t seed;
    mqy_pointer_kind kind;
    uint64_t seen[200];
    mqy_result result;
} churner;

/* Each block is read only after the next has been taken and filled, and freed without any wait. */
static mqy_result churn_on(mqy_queue *queue, churner *self)
{
    uint64_t *before = NULL;
    for (uint64_t i = 0; i <= COUNT_OF(self->seen); i++) {
        uint64_t size = 8 + next_random(&self->seed) % 4096 * 8;
        uint64_t value = (uintptr_t)self + i;
        uint64_t *block;
        TRY(mqy_queue_allocate(queue, self->kind, size, (void **)&block));
        TRY(mqy_pointer_fill(queue, block, size, &value, sizeof value));
        if (before)
            TRY(mqy_pointer_copy(queue, &self->seen[i - 1], before, sizeof value));
        TRY(mqy_queue_free(queue, before));
        before = block;
    }
    TRY(mqy_queue_free(queue, before));
    return mqy_queue_finish(queue);
}

static void *churn(void *argument)
{
    churner *self = argument;
    mqy_queue *queue;
    self->result = mqy_queue_create(the.context, the.device, NULL, &queue);
    if (self->result == MQY_OK)
        self->result = churn_on(queue, self);
    mqy_queue_release(queue);
    return NULL;
}

TEST(threads_that_share_a_pool_never_see_each_others_bytes)
{
    churner *all = (churner *)zero_bytes(THREADS * sizeof *all);
    mqy_pointer_kind kind = usual_kind();
    OK(mqy_pool_set_max_cached(the.context, the.device, kind, 0));
    for (uint64_t i = 0; i < THREADS; i++) {
        all[i] = (churner){.seed = i + 1, .kind = kind};
        assert_int_equal(pthread_create(&all[i].thread, NULL, churn, &all[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(all[i].thread, NULL);
    for (size_t i = 0; i < THREADS; i++) {
        OK(all[i].result);
        for (uint64_t step = 0; step < COUNT_OF(all[i].seen); step++)
            assert_int_equal(all[i].seen[step], (uintptr_t)&all[i] + step);
    }
    assert_pool_falls_to(the.context, kind, 0);
}

TEST(a_double_free_and_other_mistakes_are_refused)
{
    char *pointer;
    mqy_pool_info info = {.struct_size = sizeof info};
    OK(mqy_queue_allocate(the.queue, MQY_POINTER_PAGEABLE, 512, (void **)&pointer));
    FAILS(mqy_pointer_fill(the.queue, pointer, 513, "x", 1), MQY_ERROR_OUT_OF_RANGE, "of 512 bytes");
    FAILS(mqy_queue_free(the.queue, pointer + 256), MQY_ERROR_INVALID_ARGUMENT, "not the start");
    OK(mqy_queue_free(the.queue, pointer));
    FAILS(mqy_queue_free(the.second_queue, pointer), MQY_ERROR_INVALID_ARGUMENT, "freed already");
    FAILS(mqy_pointer_free(the.context, pointer), MQY_ERROR_INVALID_ARGUMENT, "freed already");
    OK(mqy_queue_free(the.queue, NULL));
    OK(mqy_queue_allocate(the.queue, MQY_POINTER_DEVICE, 0, (void **)&pointer));
    assert_null(pointer);
    FAILS(mqy_queue_allocate(the.queue, MQY_POINTER_SHARED, 1, (void **)&pointer), MQY_ERROR_INVALID_ARGUMENT,
          "no pool");
    FAILS(mqy_queue_allocate(the.queue, MQY_POINTER_PINNED, UINT64_MAX, (void **)&pointer),
          MQY_ERROR_OUT_OF_MEMORY, "2^56");
    FAILS(mqy_pool_describe(the.context, NULL, MQY_POINTER_DEVICE, &info), MQY_ERROR_INVALID_ARGUMENT,
          "device is NULL");
    FAILS(mqy_pool_trim(the.context, the.device, MQY_POINTER_SHARED, 0), MQY_ERROR_INVALID_ARGUMENT,
          "no pool");
    assert_int_equal(pool_info(the.context, MQY_POINTER_PAGEABLE).live_bytes, 0);
}

/* ---- The caller's allocator ---- */

TEST(the_callers_allocator_gets_its_memory_back_as_soon_as_it_is_idle)
{
    framework *source = framework_open(64 * MIB);
    const uint8_t *data = random_bytes(3 * MIB);
    mqy_buffer *buffer = create_buffer(source->context, 3 * MIB, data);
    assert_contents(source->queue, buffer, 0, 3 * MIB, data);
    assert_int_equal(framework_lent_bytes(source), 4 * MIB);
    mqy_buffer_release(buffer);
    assert_int_equal(framework_lent_bytes(source), 0);
    framework_close(source);
}

static mqy_result touch(framework *source, uint64_t size)
{
    mqy_buffer *buffer = create_buffer(source->context, size, NULL);
    mqy_result result = mqy_buffer_write(source->queue, buffer, 0, 1, "x");
    mqy_queue_finish(source->queue);
    mqy_buffer_release(buffer);
    return result;
}

TEST(out_of_memory_the_pool_trims_and_tries_again)
{
    for (int trims_itself = 0; trims_itself < 2; trims_itself++) {
        framework *source = framework_open(8 * MIB);
        source->trims_when_full = trims_itself;
        OK(mqy_pool_set_max_cached(source->context, the.device, MQY_POINTER_DEVICE, GIB));
        OK(touch(source, 4 * MIB));
        OK(touch(source, 6 * MIB));
        assert_int_equal(source->refusals, !trims_itself);
        assert_int_equal(framework_lent_bytes(source), 6 * MIB);
        FAILS(touch(source, 10 * MIB), MQY_ERROR_OUT_OF_MEMORY, "past the budget");
        framework_close(source);
    }
}

TEST(of_two_buffers_where_one_fits_neither_is_held)
{
    framework *source = framework_open(6 * MIB);
    mqy_view_desc descs[2];
    mqy_view *views[2];
    for (size_t i = 0; i < 2; i++)
        descs[i] = view_of(create_buffer(source->context, 4 * MIB, NULL), 0, 4 * MIB, OVERWRITE);
    FAILS(mqy_queue_acquire(source->queue, descs, 2, MQY_WAIT_FOREVER, views), MQY_ERROR_OUT_OF_MEMORY,
          "budget");
    assert_int_equal(framework_lent_bytes(source), 0);
    OK(mqy_queue_acquire(source->queue, descs + 1, 1, 0, views));
    OK(mqy_view_cancel(views[0]));
    for (size_t i = 0; i < 2; i++)
        mqy_buffer_release(descs[i].buffer);
    framework_close(source);
}

TEST(a_full_pool_prefers_a_block_that_will_soon_be_idle_to_a_held_one)
{
    if (!device_has_addresses())
        UNSUPPORTED(FEATURE_ADDRESSES);
    framework *source = framework_open(4 * MIB);
    mqy_queue *queues[] = {source->second_queue, source->queue, NULL};
    void *pointers[3];
    mqy_event *never;
    OK(mqy_queue_create(source->context, the.device, NULL, &queues[2]));
    OK(mqy_event_create(source->context, &never));
    OK(mqy_pool_set_max_cached(source->context, the.device, MQY_POINTER_DEVICE, 4 * MIB));
    for (int i = 0; i < 2; i++)
        OK(mqy_queue_allocate(queues[i], MQY_POINTER_DEVICE, 2 * MIB, &pointers[i]));
    OK(mqy_pointer_fill(queues[0], pointers[0], 2 * MIB, "x", 1));
    OK(mqy_queue_wait(queues[1], never));
    for (int i = 0; i < 2; i++)
        OK(mqy_queue_free(queues[i], pointers[i]));
    OK(mqy_queue_allocate(queues[2], MQY_POINTER_DEVICE, 2 * MIB, &pointers[2]));
    assert_ptr_not_equal(pointers[2], pointers[1]);
    mqy_event_release(never);
    mqy_queue_release(queues[2]);
    framework_close(source);
}

static mqy_result give_nothing(void *user, mqy_device *device, uint64_t size, void **memory)
{
    (void)user;
    (void)device;
    (void)size;
    *memory = NULL;
    return MQY_OK;
}

static void count_return(void *user, mqy_device *device, void *memory, uint64_t size)
{
    (void)device;
    (void)memory;
    (void)size;
    ++*(int *)user;
}

TEST(a_broken_allocator_is_named)
{
    int returns = 0;
    mqy_allocator allocator = {sizeof allocator, &returns, give_nothing, NULL};
    mqy_context_desc desc = {sizeof desc, &the.device, 1, .allocator = &allocator};
    mqy_context *context;
    void *pointer;
    FAILS(mqy_context_create(&desc, &context), MQY_ERROR_INVALID_ARGUMENT, "both of its functions");
    allocator.deallocate = count_return;
    OK(mqy_context_create(&desc, &context));
    FAILS(mqy_pointer_allocate(context, the.device, MQY_POINTER_DEVICE, 1, &pointer),
          MQY_ERROR_INVALID_ARGUMENT, "allocator gave unfit memory");
    mqy_context_release(context);
    assert_int_equal(returns, 0);
}

TEST(a_buffer_released_while_mapped_does_not_keep_the_context_once_its_queue_has_finished)
{
    for (int round = 0; round < 20; round++) {
        framework *owner = framework_open(16 * MIB);
        mqy_buffer *buffer = create_buffer(owner->context, 4 * MIB, NULL);
        OK(mqy_buffer_fill(owner->queue, buffer, 0, 4 * MIB, "x", 1));
        map_now(owner->queue, buffer, 0, 4 * MIB, MQY_ACCESS_WRITE);
        mqy_buffer_release(buffer);
        OK(mqy_queue_finish(owner->queue));
        mqy_queue_release(owner->queue);
        mqy_queue_release(owner->second_queue);
        mqy_context_release(owner->context);
        assert_int_equal(framework_lent_bytes(owner), 0);
        owner->queue = owner->second_queue = NULL;
        owner->context = NULL;
        framework_close(owner);
    }
}

/* ---- Stalls in software ---- */

static mqy_event *gate;

static void stop_in_software(mqy_context *context, mqy_queue *queue)
{
    OK(mqy_event_create(context, &gate));
    OK(mqy_queue_wait(queue, gate));
}

static void go_in_software(void)
{
    mqy_event_release(gate);
}

int run_pools(void)
{
    const struct CMUnitTest tests[] = {
        CASE(small_blocks_share_a_slab_and_the_statistics_follow),
        CASE(the_maximum_and_a_trim_bound_what_is_cached),
        CASE(buffers_mappings_images_and_stagers_draw_from_the_pools),
        CASE(memory_freed_on_queues_that_are_gone_serves_another),
        CASE(threads_that_share_a_pool_never_see_each_others_bytes),
        CASE(a_double_free_and_other_mistakes_are_refused),
        CASE(the_callers_allocator_gets_its_memory_back_as_soon_as_it_is_idle),
        CASE(out_of_memory_the_pool_trims_and_tries_again),
        CASE(of_two_buffers_where_one_fits_neither_is_held),
        CASE(a_full_pool_prefers_a_block_that_will_soon_be_idle_to_a_held_one),
        CASE(a_broken_allocator_is_named),
        CASE(a_buffer_released_while_mapped_does_not_keep_the_context_once_its_queue_has_finished),
    };
    static const stall_method in_software = {stop_in_software, go_in_software, .is_native = false};
    return cmocka_run_group_tests(tests, NULL, NULL) + run_with_stalls(&in_software);
}
