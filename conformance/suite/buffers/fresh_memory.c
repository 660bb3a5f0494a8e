/* No object shows the bytes that its memory had for an earlier one. */
#include "suite/spilling/support.h"
#include "suite/topics.h"

#define SIZE (64 * KIB)

/* Leaves a secret in what each pool will hand out next. */
static void soil_pools(void)
{
    static const mqy_pointer_kind kinds[] = {MQY_POINTER_PINNED, MQY_POINTER_PAGEABLE};
    mqy_buffer *earlier = create_buffer(the.context, MIB, NULL);
    OK(mqy_buffer_fill(the.queue, earlier, 0, MIB, "s", 1));
    OK(mqy_queue_finish(the.queue));
    mqy_buffer_release(earlier);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        void *memory;
        OK(mqy_pointer_allocate(the.context, NULL, kinds[i], MIB, &memory));
        OK(mqy_pointer_free(the.context, memset(memory, 's', MIB)));
    }
}

static void assert_no_secret(mqy_buffer *buffer)
{
    uint8_t *got = zero_bytes(SIZE);
    OK(mqy_buffer_read(the.queue, buffer, 0, SIZE, got));
    OK(mqy_queue_finish(the.queue));
    assert_null(memchr(got, 's', SIZE));
}

static mqy_result write_nothing(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)user, (void)stream, (void)views;
    return status;
}

static void discard_by_view(mqy_buffer *buffer)
{
    mqy_view *view;
    OK(mqy_buffer_acquire(the.queue, buffer, 0, SIZE, OVERWRITE, &view));
    OK(mqy_view_end(view));
}

static void discard_by_launch(mqy_buffer *buffer)
{
    mqy_view_desc halves[] = {view_of(buffer, 0, SIZE / 2, OVERWRITE),
                              view_of(buffer, 9, SIZE - 9, OVERWRITE)};
    OK(mqy_queue_launch(the.queue, halves, 2, write_nothing, NULL));
}

static void discard_by_mapping(mqy_buffer *buffer)
{
    uint8_t *address = map_now(the.queue, buffer, 0, SIZE, OVERWRITE);
    assert_null(memchr(address, 's', SIZE));
    OK(mqy_buffer_unmap(the.queue, buffer, address));
}

TEST(a_discarding_access_shows_no_earlier_buffers_bytes)
{
    void (*const ways[])(mqy_buffer *) = {discard_by_view, discard_by_launch, discard_by_mapping};
    for (size_t i = 0; i < 5 * COUNT_OF(ways); i++) {
        size_t history = i / COUNT_OF(ways);
        soil_pools();
        mqy_buffer *buffer = new_flagged_buffer(history == 1 ? MQY_BUFFER_HOST_ALLOCATED : 0, SIZE,
                                                history == 2 ? zero_bytes(SIZE) : NULL);
        if (history >= 3)
            OK(mqy_buffer_fill(history == 3 ? the.queue : the.partner_queue, buffer, 100, 100, "o", 1));
        ways[i % COUNT_OF(ways)](buffer);
        assert_no_secret(buffer);
    }
}

TEST(a_discarding_view_shows_no_earlier_images_pixels)
{
    if (!(device_info(the.device).flags & MQY_DEVICE_IMAGES))
        UNSUPPORTED(FEATURE_IMAGES);
    mqy_image_desc desc = object_image();
    desc.usage = MQY_IMAGE_STORAGE;
    mqy_image_region all = {.width = desc.width, .height = desc.height, .depth = 1};
    uint8_t *pixels = memset(zero_bytes(OBJECT), 's', OBJECT);
    mqy_image *image;
    mqy_view *view;
    OK(mqy_image_create(the.context, &desc, &image));
    OK(mqy_image_write(the.queue, image, &all, pixels, 0, 0));
    OK(mqy_queue_finish(the.queue));
    mqy_image_release(image);

    image = new_image(&desc);
    OK(mqy_image_acquire(the.queue, image, OVERWRITE, &view));
    OK(mqy_view_end(view));
    OK(mqy_image_read(the.queue, image, &all, pixels, 0, 0));
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(pixels, zero_bytes(OBJECT), OBJECT);
}

TEST(clearing_spoils_neither_the_contents_nor_an_open_view)
{
    const uint8_t *data = random_bytes(SIZE);
    mqy_buffer *buffer = new_flagged_buffer(0, SIZE, data);
    mqy_view *views[2];
    OK(mqy_buffer_acquire(the.queue, buffer, 0, SIZE, OVERWRITE, &views[0]));
    OK(mqy_view_cancel(views[0]));
    assert_contents(the.second_queue, buffer, 0, SIZE, data);

    buffer = new_buffer(SIZE);
    OK(mqy_buffer_acquire(the.queue, buffer, 0, SIZE, OVERWRITE, &views[0]));
    OK(mqy_queue_finish(the.queue));
    store_in_view(views[0], data, SIZE);
    OK(mqy_buffer_acquire(the.queue, buffer, 0, SIZE, OVERWRITE, &views[1]));
    OK(mqy_view_cancel(views[1]));
    OK(mqy_view_end(views[0]));
    assert_contents(the.queue, buffer, 0, SIZE, data);
}

static mqy_result produce_one_byte(void *user, void *to, uint64_t size)
{
    (void)user, (void)size;
    *(char *)to = 'p';
    return MQY_OK;
}

TEST(a_produce_function_finds_no_earlier_buffers_bytes)
{
    soil_pools();
    mqy_source source = {sizeof source, .produce = produce_one_byte};
    assert_no_secret(new_described((mqy_buffer_desc){.size = SIZE, .source = &source}));
}

TEST(bytes_that_a_failed_write_never_reached_are_cleared_and_stay_lost)
{
    for (int is_pending = 0; is_pending < 2; is_pending++) {
        soil_pools();
        mqy_buffer *buffer = new_buffer(SIZE);
        mqy_event *go = is_pending ? hold(the.queue) : NULL;
        mqy_view *view;
        fail_late(the.queue, buffer, 0, SIZE);
        if (is_pending) {
            discard_by_launch(buffer);
            OK(mqy_event_signal(go));
        }
        FAILS(mqy_queue_finish(the.queue), MQY_ERROR_END_OF_FILE, "empty");
        if (!is_pending) {
            OK(mqy_buffer_acquire(the.queue, buffer, 0, SIZE, OVERWRITE, &view));
            OK(mqy_view_cancel(view));
            assert_lost(the.queue, buffer, 0, SIZE, MQY_ERROR_END_OF_FILE);
            discard_by_view(buffer);
        }
        assert_no_secret(buffer);
    }
}

TEST(a_write_that_was_held_and_succeeds_is_not_cleared)
{
    const uint8_t *data = random_bytes(SIZE);
    mqy_buffer *buffer = new_buffer(SIZE);
    mqy_event *go = hold(the.queue);
    OK(mqy_buffer_write(the.queue, buffer, 0, SIZE, data));
    discard_by_launch(buffer);
    OK(mqy_event_signal(go));
    assert_contents(the.queue, buffer, 0, SIZE, data);
}

TEST(a_fetch_behind_a_write_that_fails_brings_in_no_earlier_buffers_bytes)
{
    mqy_buffer *buffer = new_buffer(SIZE);
    discard_by_view(buffer);
    mqy_buffer *earlier = create_buffer(the.context, SIZE, NULL);
    OK(mqy_buffer_fill(the.partner_queue, earlier, 0, SIZE, "s", 1));
    OK(mqy_queue_finish(the.partner_queue));
    mqy_buffer_release(earlier);

    mqy_event *go = hold(the.partner_queue);
    fail_late(the.partner_queue, buffer, 0, SIZE);
    OK(mqy_buffer_prefetch(the.queue, buffer, 0, SIZE));
    OK(mqy_event_signal(go));
    FAILS(mqy_queue_finish(the.partner_queue), MQY_ERROR_END_OF_FILE, "empty");
    OK(mqy_queue_finish(the.queue));
    discard_by_view(buffer);
    assert_no_secret(buffer);
}

TEST(many_held_discards_of_parts_and_of_the_whole_take_little_memory)
{
    const uint64_t parts = 2048;
    soil_pools();
    mqy_buffer *buffer = new_buffer(SIZE);
    mqy_event *go = hold(the.queue);
    uint64_t before = heap_in_use();
    for (uint64_t i = 0; i < 2 * parts; i++) {
        mqy_view_desc view = i < parts ? view_of(buffer, i * (SIZE / parts), 8, OVERWRITE)
                                       : view_of(buffer, 0, SIZE, OVERWRITE);
        OK(mqy_queue_launch(the.queue, &view, 1, write_nothing, NULL));
    }
    assert_in_range(heap_in_use(), 0, before + parts * 16 * KIB); /* the trace layer takes a third */
    OK(mqy_event_signal(go));
    assert_no_secret(buffer);
}

int run_fresh_memory(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_discarding_access_shows_no_earlier_buffers_bytes),
        CASE(a_discarding_view_shows_no_earlier_images_pixels),
        CASE(clearing_spoils_neither_the_contents_nor_an_open_view),
        CASE(a_produce_function_finds_no_earlier_buffers_bytes),
        CASE(bytes_that_a_failed_write_never_reached_are_cleared_and_stay_lost),
        CASE(a_write_that_was_held_and_succeeds_is_not_cleared),
        CASE(a_fetch_behind_a_write_that_fails_brings_in_no_earlier_buffers_bytes),
        CASE(many_held_discards_of_parts_and_of_the_whole_take_little_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
