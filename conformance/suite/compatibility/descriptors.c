/* The sized structs that callers pass in. */
#include "suite/topics.h"
#include "support.h"

#include <memquay/dlpack.h>

#include <dlpack/dlpack.h>

#define TEXT "abcdefgh"
#define TEXT_SIZE (sizeof TEXT - 1)
#define CHECK(call, desc) check_read_at_every_size(call, &(desc), 1)

static mqy_buffer *target;
static mqy_file *file;
static mqy_view *view;
static mqy_checkpoint *checkpoint;

static mqy_result look_at(mqy_buffer *buffer, void *seen)
{
    TRY(mqy_buffer_read(the.queue, buffer, 0, mqy_buffer_size(buffer), seen));
    return mqy_queue_finish(the.queue);
}

static mqy_result look_at_and_release(mqy_buffer *buffer, void *seen)
{
    mqy_result result = look_at(buffer, seen);
    mqy_buffer_release(buffer);
    return result;
}

static mqy_result create_context(const void *desc, void *seen)
{
    mqy_context *context;
    TRY(mqy_context_create(desc, &context));
    mqy_pool_info pool = {.struct_size = sizeof pool};
    OK(mqy_pool_describe(context, the.device, MQY_POINTER_DEVICE, &pool));
    *(uint64_t *)seen = pool.max_cached_bytes;
    mqy_context_release(context);
    return MQY_OK;
}

static mqy_result create_context_with_allocator(const void *allocator, void *seen)
{
    mqy_context_desc desc = {sizeof desc, &the.device, 1, .cache_folder = "", .allocator = allocator};
    return create_context(&desc, seen);
}

static mqy_result never_allocate(void *user, mqy_device *device, uint64_t size, void **memory)
{
    (void)user;
    (void)device;
    (void)size;
    *memory = NULL;
    return MQY_ERROR_OUT_OF_MEMORY;
}

static void never_deallocate(void *user, mqy_device *device, void *memory, uint64_t size)
{
    (void)user;
    (void)device;
    (void)memory;
    (void)size;
}

TEST(contexts_are_made_at_every_size)
{
    mqy_allocator allocator = {sizeof allocator, NULL, never_allocate, never_deallocate};
    mqy_context_desc desc = {sizeof desc, &the.device, 1, MIB, MIB, MIB, "", NULL, &allocator};
    /* With an allocator of the caller's, a pool caches nothing. */
    assert_int_equal(*(const uint64_t *)CHECK(create_context, desc), 0);
    assert_int_equal(*(const uint64_t *)CHECK(create_context_with_allocator, allocator), 0);
}

static mqy_result create_queue(const void *desc, void *seen)
{
    mqy_queue *queue;
    TRY(mqy_queue_create(the.context, the.device, desc, &queue));
    *(mqy_device **)seen = mqy_queue_device(queue);
    mqy_queue_release(queue);
    return MQY_OK;
}

static mqy_result create_queue_pool(const void *desc, void *seen)
{
    mqy_queue_pool *pool;
    mqy_queue *queue;
    TRY(mqy_queue_pool_create(the.context, the.device, desc, 1, &pool));
    OK(mqy_queue_pool_get(pool, &queue));
    *(mqy_device **)seen = mqy_queue_device(queue);
    mqy_queue_release(queue);
    mqy_queue_pool_release(pool);
    return MQY_OK;
}

TEST(queues_are_made_at_every_size)
{
    mqy_queue_desc desc = {sizeof desc, .host_copy_engine = MQY_ENGINE_COPY, .copy_engine_mask = 1};
    mqy_device *device;
    if (create_queue(&desc, &device) == MQY_ERROR_OUT_OF_RANGE) /* it has no copy engine */
        desc.copy_engine_mask = 0;
    assert_memory_equal(CHECK(create_queue, desc), &the.device, sizeof(void *));
    assert_memory_equal(CHECK(create_queue_pool, desc), &the.device, sizeof(void *));
}

static mqy_result create_buffer_from(const void *desc, void *seen)
{
    mqy_buffer *buffer;
    TRY(mqy_buffer_create(the.context, desc, &buffer));
    return look_at_and_release(buffer, seen);
}

static mqy_result create_buffer_with_source(const void *source, void *seen)
{
    return create_buffer_from(&(mqy_buffer_desc){sizeof(mqy_buffer_desc), 3, .source = source}, seen);
}

static mqy_result create_buffer_with_two_segments(const void *segments, void *seen)
{
    return create_buffer_with_source(
        &(mqy_source){sizeof(mqy_source), .segments = segments, .segment_count = 2}, seen);
}

static mqy_result wrap_buffer(const void *desc, void *seen)
{
    mqy_buffer *buffer;
    TRY(mqy_buffer_wrap(the.context, desc, &buffer));
    return look_at_and_release(buffer, seen);
}

TEST(buffers_are_made_at_every_size)
{
    mqy_buffer_desc desc = {sizeof desc, TEXT_SIZE, TEXT, .policy = MQY_POLICY_IMMUTABLE};
    mqy_source source = {sizeof source, new_file(TEXT, TEXT_SIZE), .file_offset = 2};
    mqy_wrap_desc wrap = {sizeof wrap, .memory = copy_of(TEXT, TEXT_SIZE), .size = 4};
    assert_string_equal(CHECK(create_buffer_from, desc), TEXT);
    assert_string_equal(CHECK(create_buffer_with_source, source), "cde");
    mqy_source_segment segments[] = {{sizeof *segments, source.file, 0, 5, .file_size = 1},
                                     {sizeof *segments, source.file, 1, 0, 2, .row_size = 1, .row_pitch = 2}};
    assert_string_equal(check_read_at_every_size(create_buffer_with_two_segments, segments, 2), "fac");
    assert_string_equal(CHECK(wrap_buffer, wrap), "abcd");
}

static void clear_target(void)
{
    OK(mqy_buffer_fill(the.queue, target, 0, mqy_buffer_size(target), ".", 1));
}

static mqy_result write_rect(const void *rect, void *seen)
{
    clear_target();
    TRY(mqy_buffer_write_rect(the.queue, target, TEXT, rect));
    return look_at(target, seen);
}

static mqy_result read_two_segments(const void *segments, void *seen)
{
    clear_target();
    TRY(mqy_file_read(the.queue, file, segments, 2));
    return look_at(target, seen);
}

static mqy_result transfer(const void *desc, void *seen)
{
    clear_target();
    TRY(mqy_file_transfer(the.queue, file, desc));
    return look_at(target, seen);
}

static mqy_result acquire_two_views(const void *descs, void *seen)
{
    mqy_view *views[2];
    void *handles[2];
    uint64_t offsets[2];
    TRY(mqy_queue_acquire(the.queue, descs, 2, 0, views));
    for (size_t i = 0; i < 2; i++) {
        OK(mqy_view_native(views[i], &handles[i], &offsets[i]));
        OK(mqy_view_cancel(views[i]));
    }
    *(uint64_t *)seen = offsets[1] - offsets[0];
    return MQY_OK;
}

TEST(commands_take_structs_and_arrays_of_every_size)
{
    target = new_buffer(TEXT_SIZE);
    file = new_file(TEXT, TEXT_SIZE);
    mqy_rect rect = {sizeof rect, 2, 2, 1, {.x = 1, .row_pitch = 4}, {.x = 1, .row_pitch = 3}};
    mqy_segment segments[] = {plain_segment(target, 0, 5, 2), plain_segment(target, 4, 0, 3)};
    segments[1].row_size = 1;
    segments[1].row_pitch = 2;
    mqy_file_transfer_desc desc = {sizeof desc, segments, 1, .direction = MQY_FILE_READ};
    mqy_view_desc views[] = {view_of(target, 1, 2, MQY_ACCESS_READ), view_of(target, 6, 2, MQY_ACCESS_READ)};
    assert_string_equal(CHECK(write_rect, rect), ".bc..ef.");
    assert_string_equal(check_read_at_every_size(read_two_segments, segments, 2), "fg..ace.");
    assert_string_equal(CHECK(transfer, desc), "fg......");
    assert_int_equal(*(const uint64_t *)check_read_at_every_size(acquire_two_views, views, 2), 5);
}

static mqy_result look_at_image_and_release(mqy_image *image, void *seen)
{
    OK(mqy_image_read(the.queue, image, NULL, seen, 0, 0));
    mqy_image_release(image);
    return mqy_queue_finish(the.queue);
}

static mqy_result create_image(const void *desc, void *seen)
{
    mqy_image *image;
    TRY(mqy_image_create(the.context, desc, &image));
    return look_at_image_and_release(image, seen);
}

static mqy_result wrap_image(const void *desc, void *seen)
{
    mqy_image *image;
    mqy_wrap_desc wrap = {sizeof wrap, .memory = copy_of(TEXT, TEXT_SIZE)};
    TRY(mqy_image_wrap(the.context, desc, &wrap, &image));
    return look_at_image_and_release(image, seen);
}

static mqy_result make_texture(const void *sampling, void *seen)
{
    return mqy_view_texture(view, sampling, seen);
}

TEST(images_and_textures_are_made_at_every_size)
{
    mqy_image_desc desc = small_image_desc();
    assert_string_equal(CHECK(wrap_image, desc), TEXT);
    desc.initial_data = "abcd.efgh";
    desc.row_pitch = 5;
    assert_string_equal(CHECK(create_image, desc), TEXT);
    mqy_sampling sampling = {sizeof sampling, MQY_ADDRESS_BORDER, .flags = MQY_SAMPLING_NORMALIZED};
    uint64_t texture;
    OK(mqy_image_acquire(the.queue, new_image(&desc), MQY_ACCESS_READ, &view));
    OK(mqy_view_texture(view, &sampling, &texture));
    assert_int_equal(*(const uint64_t *)CHECK(make_texture, sampling), texture);
    OK(mqy_view_cancel(view));
}

static mqy_result load(const void *desc, void *seen)
{
    mqy_buffer *buffer;
    TRY(mqy_checkpoint_load(the.queue, checkpoint, desc, &buffer));
    return look_at_and_release(buffer, seen);
}

TEST(checkpoints_load_at_every_size)
{
    checkpoint = open_one_tensor("U8", "[2,4]", TEXT, TEXT_SIZE);
    mqy_checkpoint_load_desc desc = {sizeof desc, .slice_index = 1, .slice_count = 2, .slice_dimension = 1};
    assert_string_equal(CHECK(load, desc), "cdgh");
    mqy_checkpoint_release(checkpoint);
}

static mqy_result export_tensor(const void *info, void *seen)
{
    DLManagedTensor *lent;
    TRY(mqy_dlpack_export(the.queue, target, info, MQY_ACCESS_READ, &lent));
    memcpy(seen, lent->dl_tensor.shape, (size_t)lent->dl_tensor.ndim * sizeof(int64_t));
    lent->deleter(lent);
    return MQY_OK;
}

TEST(tensors_are_exported_at_every_size)
{
    const uint64_t shape[] = {2, 4};
    target = new_buffer_with(TEXT, TEXT_SIZE);
    mqy_tensor_info info = {sizeof info, "t", "U8", shape, .rank = 2};
    if (export_tensor(&info, zero_bytes(SEEN_SIZE)) == MQY_ERROR_UNSUPPORTED)
        UNSUPPORTED(FEATURE_DLPACK);
    assert_memory_equal(CHECK(export_tensor, info), shape, sizeof shape);
}

static int sync_nothing(int descriptor)
{
    (void)descriptor;
    return 0;
}

static mqy_result set_system_calls(const void *calls, void *seen)
{
    TRY(mqy_system_calls_set(calls));
    *(bool *)seen = mqy_system_calls_get()->fsync == sync_nothing;
    return MQY_OK;
}

TEST(system_calls_are_replaced_at_every_size)
{
    mqy_system_calls calls = {sizeof calls, .fsync = sync_nothing};
    assert_true(*(const bool *)CHECK(set_system_calls, calls));
}

int run_struct_sizes(void)
{
    const struct CMUnitTest tests[] = {
        CASE(contexts_are_made_at_every_size),
        CASE(queues_are_made_at_every_size),
        CASE(buffers_are_made_at_every_size),
        CASE(commands_take_structs_and_arrays_of_every_size),
        CASE(images_and_textures_are_made_at_every_size),
        CASE(checkpoints_load_at_every_size),
        CASE(tensors_are_exported_at_every_size),
        CASE(system_calls_are_replaced_at_every_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_description_sizes();
}
