/* Queues that override the choice of engine. command/test_engines.py checks which engine really works. */
#include "suite/support/fixture.h"
#include "suite/topics.h"

#define SIZE (MIB + 48)

static mqy_queue *create_queue(mqy_queue_desc desc)
{
    mqy_queue *queue;
    desc.struct_size = sizeof desc;
    OK(mqy_queue_create(the.context, the.device, &desc, &queue));
    return queue;
}

static uint64_t commands_so_far(void)
{
    return stats_now().copy_engine_commands + stats_now().compute_engine_commands;
}

/* Each step needs the one before, and long ones lead short ones, so that overtaking shows. */
static void run_chain(mqy_queue *queue)
{
    uint8_t *data = random_bytes(SIZE);
    uint8_t *pinned = memcpy(pinned_bytes(SIZE), data, SIZE);
    uint8_t *expected = copy_of(data, SIZE);
    mqy_buffer *first = new_buffer(SIZE);
    mqy_buffer *second = new_buffer(SIZE);
    mqy_rect columns = {
        sizeof columns, 3, 1000, 1, .to = {.x = 1, .row_pitch = 7}, .from = {.x = SIZE - 3000}};
    uint64_t before = commands_so_far();
    OK(mqy_buffer_write(queue, first, 0, SIZE, pinned));
    OK(mqy_buffer_fill(queue, first, SIZE - 16, 16, "x", 1));
    OK(mqy_buffer_copy(queue, second, 0, first, 0, SIZE));
    OK(mqy_buffer_fill(queue, first, SIZE - 48, 30, "abc", 3));
    OK(mqy_buffer_copy_rect(queue, second, first, &columns));
    OK(mqy_buffer_fill(queue, first, 0, SIZE, "gone", 4));
    OK(mqy_buffer_write(queue, second, 8, 1, "w"));
    OK(mqy_buffer_read(queue, second, 0, SIZE, pinned));
    OK(mqy_queue_finish(queue));
    assert_int_equal(commands_so_far() - before, 8);

    memset(expected + SIZE - 16, 'x', 16);
    memset(data + SIZE - 16, 'x', 16);
    for (size_t i = 0; i < 30; i++)
        data[SIZE - 48 + i] = (uint8_t) "abc"[i % 3];
    for (size_t row = 0; row < 1000; row++)
        memcpy(expected + 1 + 7 * row, data + SIZE - 3000 + 3 * row, 3);
    expected[8] = 'w';
    assert_same_bytes(pinned, expected, SIZE);
}

TEST(a_queue_stays_in_order_under_every_choice_of_engines)
{
    for (unsigned choice = 0; choice < 8; choice++) {
        mqy_queue *queue = create_queue(
            (mqy_queue_desc){.host_copy_engine = choice & 1 ? MQY_ENGINE_COPY : MQY_ENGINE_COMPUTE,
                             .device_copy_engine = choice & 2 ? MQY_ENGINE_COPY : MQY_ENGINE_COMPUTE,
                             .fill_engine = choice & 4 ? MQY_ENGINE_COPY : MQY_ENGINE_COMPUTE});
        run_chain(queue);
        mqy_queue_release(queue);
    }
}

/* Every pair of offsets in a 16-byte vector, at sizes around the edges of kernels' pieces. */
TEST(each_kind_of_engine_copies_at_any_alignment)
{
    const uint64_t sizes[] = {1, 15, 16, 17, 31, 33, 47, 2033, 2048, 2049, 70001};
    uint64_t room = 16 * 16 * 64 + 16 * 16 * 70001 / 4;
    uint8_t *data = random_bytes(80000);
    mqy_buffer *from = new_buffer_with(data, 80000);
    for (mqy_engine_kind kind = MQY_ENGINE_COMPUTE; kind <= MQY_ENGINE_COPY; kind++) {
        mqy_queue *queue = create_queue((mqy_queue_desc){.device_copy_engine = kind});
        uint8_t *expected = random_bytes(room);
        mqy_buffer *to = new_buffer_with(expected, room);
        for (uint64_t pair = 0, at = 0; pair < 16 * 16; pair++) {
            uint64_t size = sizes[pair % COUNT_OF(sizes)];
            OK(mqy_buffer_copy(queue, to, at + pair / 16, from, pair % 16, size));
            memcpy(expected + at + pair / 16, data + pair % 16, size);
            at += round_up(size + 32, 16);
        }
        assert_contents(queue, to, 0, room, expected);
        mqy_queue_release(queue);
    }
}

TEST(each_kind_of_engine_moves_wide_and_narrow_rows_across_the_link)
{
    const uint64_t widths[] = {5, 64, 700, 4099};
    for (unsigned i = 0; i < 2 * COUNT_OF(widths); i++) {
        mqy_queue *queue =
            create_queue((mqy_queue_desc){.host_copy_engine = i % 2 ? MQY_ENGINE_COPY : MQY_ENGINE_COMPUTE});
        uint64_t width = widths[i / 2];
        uint64_t height = 100000 / width;
        uint64_t size = 3 * height * width;
        uint8_t *data = random_bytes(size);
        uint8_t *pinned = (uint8_t *)memcpy(pinned_bytes(size + 1) + 1, data, size);
        mqy_rect in = {sizeof in, width, height, 3, .to = {3, 0, 0, width + 6, (width + 6) * height + 1}};
        mqy_rect out = {sizeof out, width, height, 3, .from = in.to};
        mqy_buffer *buffer = new_buffer(3 * in.to.slice_pitch);
        OK(mqy_buffer_write_rect(queue, buffer, pinned, &in));
        assert_contents(queue, buffer, 3 + 2 * in.to.slice_pitch + in.to.row_pitch, width,
                        data + (2 * height + 1) * width);
        memset(pinned, 0, size);
        OK(mqy_buffer_read_rect(queue, buffer, pinned, &out));
        OK(mqy_queue_finish(queue));
        assert_same_bytes(pinned, data, size);
        mqy_queue_release(queue);
    }
}

TEST(engines_that_do_not_exist_are_refused)
{
    mqy_queue *queue;
    mqy_queue_desc desc = {sizeof desc, .fill_engine = (mqy_engine_kind)3};
    FAILS(mqy_queue_create(the.context, the.device, &desc, &queue), MQY_ERROR_INVALID_ARGUMENT,
          "fill_engine is 3");
    desc = (mqy_queue_desc){sizeof desc, .copy_engine_mask = UINT64_C(1) << 63};
    FAILS(mqy_queue_create(the.context, the.device, &desc, &queue), MQY_ERROR_OUT_OF_RANGE,
          "copy_engine_mask");
    desc = (mqy_queue_desc){sizeof desc, .compute_engine_mask = UINT32_C(1) << 31};
    FAILS(mqy_queue_create(the.context, the.device, &desc, &queue), MQY_ERROR_OUT_OF_RANGE,
          "compute_engine_mask");
}

int run_engines(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_queue_stays_in_order_under_every_choice_of_engines),
        CASE(each_kind_of_engine_copies_at_any_alignment),
        CASE(each_kind_of_engine_moves_wide_and_narrow_rows_across_the_link),
        CASE(engines_that_do_not_exist_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
