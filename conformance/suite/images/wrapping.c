/* Native images out through views, and native images and host memory in through mqy_image_wrap. */
#include "support.h"

typedef struct receipt {
    mqy_event *done;
    mqy_result result;
} receipt;

static void note_release(void *user, mqy_result result)
{
    receipt *self = user;
    self->result = result;
    mqy_event_signal(self->done);
}

static void ask_for_receipt(mqy_wrap_desc *wrap, receipt *told)
{
    *told = (receipt){.result = MQY_NOT_READY};
    OK(mqy_event_create(the.context, &told->done));
    wrap->released = note_release;
    wrap->user = told;
}

static mqy_result await_receipt(const receipt *told)
{
    assert_completes(told->done);
    mqy_event_release(told->done);
    return told->result;
}

/* A view's native image in a context of its own, which stands in for a kernel on any adapter. */
typedef struct borrower {
    mqy_context *context;
    mqy_queue *queue, *other; /* the second is on the partner, if that can hold the image */
    sample image;             /* it shares the lender's expected pixels */
} borrower;

static borrower borrow(const mqy_view *view, const sample *lender, receipt *told)
{
    OK(mqy_queue_finish(the.queue));
    borrower self = {open_context(), .image = *lender};
    mqy_wrap_desc wrap = {sizeof wrap, .device = the.device};
    OK(mqy_view_native(view, &wrap.memory, &wrap.offset));
    if (told)
        ask_for_receipt(&wrap, told);
    OK(mqy_queue_create(self.context, the.device, NULL, &self.queue));
    OK(mqy_queue_create(self.context, device_holds(the.partner, &lender->desc) ? the.partner : the.device,
                        NULL, &self.other));
    OK(mqy_image_wrap(self.context, &lender->desc, &wrap, &self.image.image));
    return self;
}

static void give_back(const borrower *self)
{
    mqy_image_release(self->image.image);
    mqy_queue_release(self->queue);
    mqy_queue_release(self->other);
    mqy_context_release(self->context);
}

TEST(a_views_native_image_holds_the_pixels_and_takes_new_ones)
{
    for (kind_walk walk = {13, 6, 5, .usage = ANY_USAGE}; next_kind(&walk);) {
        mqy_queue *other = other_queue(&walk.desc);
        sample image = new_sample(walk.desc);
        write_random(other, &image, inner_region(&image));
        mqy_view *view;
        OK(mqy_image_acquire(the.queue, image.image, MQY_ACCESS_READ | MQY_ACCESS_WRITE, &view));
        assert_null(mqy_view_address(view));

        borrower kernel = borrow(view, &image, NULL);
        note_detail("through the native image");
        assert_sample(kernel.other, &kernel.image);
        write_random(kernel.queue, &kernel.image, (mqy_image_region){1, 0, 0, 5, image.desc.height, 1});
        give_back(&kernel);
        OK(mqy_view_end(view));
        note_detail("after the view");
        assert_sample(other, &image);
    }
}

TEST(a_borrowed_native_image_is_brought_up_to_date_before_its_release_function)
{
    for (kind_walk walk = {13, 6, 5, .usage = ANY_USAGE}; next_kind(&walk);) {
        sample image = written_sample(the.queue, walk.desc);
        mqy_view *view;
        receipt told;
        OK(mqy_image_acquire(the.queue, image.image, MQY_ACCESS_WRITE, &view));
        borrower kernel = borrow(view, &image, &told);
        fill_random(kernel.other, &kernel.image, inner_region(&image));
        give_back(&kernel);
        OK(await_receipt(&told));
        OK(mqy_view_end(view));
        assert_sample(the.queue, &image);
    }
}

TEST(wrapped_host_memory_gives_the_first_pixels_and_gets_the_last)
{
    for (kind_walk walk = {.width = 13, .height = 6, .depth = 5}; next_kind(&walk);) {
        sample image = planned_sample(walk.desc);
        mqy_wrap_desc wrap = {sizeof wrap, .memory = random_bytes(image.size + 2) + 1};
        image.pixels = copy_of(wrap.memory, image.size + 1);
        OK(mqy_image_wrap(the.context, &image.desc, &wrap, &image.image));
        assert_sample(the.queue, &image);
        write_random(the.queue, &image, inner_region(&image));
        fill_random(other_queue(&image.desc), &image, (mqy_image_region){2, 0, 0, 3, image.desc.height, 1});
        mqy_image_release(image.image);
        assert_same_bytes(wrap.memory, image.pixels, image.size + 1);
    }
}

TEST(wrapped_host_memory_is_mapped_at_its_own_address)
{
    need_images();
    sample image = planned_sample(image_desc(MQY_IMAGE_2D_ARRAY, RGBA8, 10, 6, 3));
    uint8_t *memory = zero_bytes(image.size);
    OK(mqy_image_wrap(the.context, &image.desc, &(mqy_wrap_desc){sizeof(mqy_wrap_desc), .memory = memory},
                      &image.image));
    mqy_image_region region = {3, 2, 1, 4, 2, 2};
    write_random(the.queue, &image, region);
    void *address;
    uint64_t row;
    uint64_t slice;
    OK(mqy_image_map(the.queue, image.image, &region, MQY_ACCESS_READ, &address, &row, &slice));
    OK(mqy_queue_finish(the.queue));
    assert_ptr_equal(address, memory + 12 + 80 + 240);
    assert_true(row == 40 && slice == 240);
    assert_same_bytes(memory, image.pixels, image.size);
    OK(mqy_image_unmap(the.queue, image.image, address));
    mqy_image_release(image.image);
}

/* The larger one is pinned. */
TEST(the_release_function_comes_after_the_last_use)
{
    need_images();
    for (uint64_t side = 7; side < 1000; side *= 100) {
        sample image = planned_sample(image_desc(MQY_IMAGE_2D, RGBA8, side, side, 1));
        mqy_wrap_desc wrap = {
            sizeof wrap, .memory = (void *)round_up((uintptr_t)zero_bytes(image.size + 8 * KIB), 4 * KIB)};
        receipt told;
        ask_for_receipt(&wrap, &told);
        OK(mqy_image_wrap(the.context, &image.desc, &wrap, &image.image));
        mqy_event *gate = hold(the.queue);
        write_random(the.queue, &image, inner_region(&image));
        mqy_image_release(image.image);
        assert_stays_pending(told.done);
        OK(mqy_event_signal(gate));
        OK(await_receipt(&told));
        assert_same_bytes(wrap.memory, image.pixels, image.size);
    }
}

TEST(the_release_function_hears_of_lost_pixels)
{
    need_images();
    sample image = planned_sample(image_desc(MQY_IMAGE_2D, RGBA8, 8, 8, 1));
    mqy_wrap_desc wrap = {sizeof wrap, .memory = zero_bytes(image.size)};
    receipt told;
    ask_for_receipt(&wrap, &told);
    OK(mqy_image_wrap(the.context, &image.desc, &wrap, &image.image));
    OK(mqy_image_load(the.queue, image.image, &(mqy_image_region){1, 1, 0, 2, 2, 1}, new_file("", 1), 0, 0,
                      0));
    mqy_image_release(image.image);
    assert_int_equal(await_receipt(&told), MQY_ERROR_END_OF_FILE);
}

TEST(a_wrap_takes_no_layout_of_its_own)
{
    need_images();
    mqy_image_desc desc = image_desc(MQY_IMAGE_2D, RGBA8, 8, 8, 1);
    void *memory = zero_bytes(512);
    mqy_image *image;
    const mqy_wrap_desc wraps[] = {{sizeof *wraps, .memory = NULL},
                                   {sizeof *wraps, .memory = memory, .offset = 4},
                                   {sizeof *wraps, .memory = memory, .size = 256},
                                   {sizeof *wraps, .memory = memory, .name = "mine"},
                                   {sizeof *wraps, .memory = memory, .flags = MQY_BUFFER_KERNEL_READ_ONLY}};
    for (size_t i = 0; i < COUNT_OF(wraps); i++)
        FAILS(mqy_image_wrap(the.context, &desc, &wraps[i], &image), MQY_ERROR_INVALID_ARGUMENT,
              "mqy_image_wrap");
    desc.row_pitch = 64;
    FAILS(mqy_image_wrap(the.context, &desc, &(mqy_wrap_desc){sizeof *wraps, .memory = memory}, &image),
          MQY_ERROR_INVALID_ARGUMENT, "pitches");
}

int run_image_wrapping(void)
{
    const struct CMUnitTest tests[] = {
        IMAGE_CASE(a_views_native_image_holds_the_pixels_and_takes_new_ones),
        IMAGE_CASE(a_borrowed_native_image_is_brought_up_to_date_before_its_release_function),
        IMAGE_CASE(wrapped_host_memory_gives_the_first_pixels_and_gets_the_last),
        IMAGE_CASE(wrapped_host_memory_is_mapped_at_its_own_address),
        IMAGE_CASE(the_release_function_comes_after_the_last_use),
        IMAGE_CASE(the_release_function_hears_of_lost_pixels),
        IMAGE_CASE(a_wrap_takes_no_layout_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
