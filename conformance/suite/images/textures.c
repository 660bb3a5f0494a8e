/* What kernels get of an image: its usages, textures and surfaces. */
#include "suite/topics.h"
#include "support.h"

#include <pthread.h>

enum {
    SAMPLINGS = 12,
    THREADS = 8
};

/* All that are valid. The first is all zeros, and the even ones do not filter. */
static mqy_sampling sampling_number(unsigned number)
{
    bool is_normalised = number >= 4;
    return (mqy_sampling){sizeof(mqy_sampling), (mqy_addressing)((is_normalised ? number - 4 : number) / 2),
                          (mqy_filter)(number % 2), is_normalised ? MQY_SAMPLING_NORMALIZED : 0};
}

static mqy_image *image_for(mqy_image_usage usage, mqy_image_format format)
{
    mqy_image_desc desc = image_desc(MQY_IMAGE_2D, format, 8, 8, 1);
    desc.usage = usage;
    return new_sample(desc).image;
}

static mqy_view *acquire(mqy_queue *queue, mqy_image *image, mqy_access access)
{
    mqy_view *view;
    OK(mqy_image_acquire(queue, image, access, &view));
    return view;
}

static uint64_t texture_of(const mqy_view *view, unsigned number)
{
    mqy_sampling sampling = sampling_number(number);
    uint64_t texture;
    note_detail("addressing %d, filter %d, flags %" PRIu64, (int)sampling.addressing, (int)sampling.filter,
                sampling.flags);
    OK(mqy_view_texture(view, &sampling, &texture));
    return texture;
}

static bool is_adapter(const char *name)
{
    return strcmp(device_info(the.device).adapter, name) == 0;
}

static void assert_one_texture_each(const mqy_image_desc *desc)
{
    mqy_image *image = new_sample(*desc).image;
    mqy_view *view = acquire(the.queue, image, MQY_ACCESS_READ);
    mqy_view *second = acquire(the.second_queue, image, MQY_ACCESS_READ);
    unsigned stride = desc->format.type <= MQY_CHANNEL_SINT32 ? 2 : 1;
    uint64_t textures[SAMPLINGS];
    for (unsigned i = 0; i < SAMPLINGS; i += stride) {
        textures[i] = texture_of(view, i);
        for (unsigned earlier = 0; earlier < i; earlier += stride)
            assert_int_not_equal(textures[i], textures[earlier]);
    }
    for (unsigned i = 0; i < SAMPLINGS; i += stride)
        assert_int_equal(texture_of(second, i), textures[i]);
    uint64_t usual;
    OK(mqy_view_texture(view, NULL, &usual));
    assert_int_equal(usual, textures[0]);
    OK(mqy_view_end(view));
    OK(mqy_view_end(second));
}

TEST(every_sampled_format_has_one_texture_for_each_description)
{
    need_images();
    for (mqy_image_type type = MQY_IMAGE_1D; type <= MQY_IMAGE_2D_ARRAY; type++) {
        mqy_image_format formats[MOST_FORMATS];
        size_t count;
        OK(mqy_image_formats(the.context, the.device, type, MQY_IMAGE_SAMPLED, formats, MOST_FORMATS,
                             &count));
        for (size_t i = 0; i < count; i++) {
            mqy_image_desc desc = image_desc(type, formats[i], 4, 3, 2);
            assert_one_texture_each(&desc);
        }
    }
}

TEST(a_storage_image_has_one_surface)
{
    for (kind_walk walk = {4, 3, 2, .usage = MQY_IMAGE_STORAGE}; next_kind(&walk);) {
        mqy_view *view = acquire(the.queue, new_image(&walk.desc), MQY_ACCESS_WRITE);
        uint64_t surfaces[2];
        void *native;
        uint64_t offset = 1;
        OK(mqy_view_surface(view, &surfaces[0]));
        OK(mqy_view_surface(view, &surfaces[1]));
        OK(mqy_view_native(view, &native, &offset));
        assert_true(surfaces[0] == surfaces[1] && offset == 0);
        if (!is_adapter("cuda"))
            assert_int_equal(surfaces[0], (uintptr_t)native);
        OK(mqy_view_end(view));
    }
}

TEST(a_host_texture_is_the_address_of_its_sampling)
{
    if (!is_adapter("host"))
        UNSUPPORTED(FEATURE_HOST_ADAPTER);
    mqy_view *view = acquire(the.queue, image_for(MQY_IMAGE_SAMPLED, RGBA8), MQY_ACCESS_READ);
    for (unsigned i = 0; i < SAMPLINGS; i++) {
        mqy_sampling wanted = sampling_number(i);
        assert_memory_equal((void *)(uintptr_t)texture_of(view, i), &wanted, sizeof wanted);
    }
    OK(mqy_view_end(view));
}

TEST(kernels_get_only_what_the_usage_allows)
{
    need_images();
    mqy_image *sampled = image_for(MQY_IMAGE_SAMPLED, RGBA8);
    mqy_view *view;
    uint64_t object;
    FAILS(mqy_image_acquire(the.queue, sampled, MQY_ACCESS_WRITE, &view), MQY_ERROR_READ_ONLY,
          "MQY_IMAGE_STORAGE");
    view = acquire(the.queue, sampled, MQY_ACCESS_READ);
    FAILS(mqy_view_surface(view, &object), MQY_ERROR_INVALID_ARGUMENT, "MQY_IMAGE_STORAGE");
    OK(mqy_view_end(view));

    view = acquire(the.queue, image_for(MQY_IMAGE_STORAGE, RGBA8), MQY_ACCESS_READ);
    FAILS(mqy_view_texture(view, NULL, &object), MQY_ERROR_INVALID_ARGUMENT, "MQY_IMAGE_SAMPLED");
    OK(mqy_view_end(view));

    view = acquire(the.queue, image_for(ANY_USAGE, RGBA8), OVERWRITE);
    OK(mqy_view_texture(view, NULL, &object));
    OK(mqy_view_surface(view, &object));
    OK(mqy_view_cancel(view));
}

TEST(a_sampling_that_makes_no_sense_is_refused)
{
    need_images();
    static const struct {
        mqy_sampling sampling;
        const char *words;
    } bad[] = {{{sizeof(mqy_sampling), .addressing = MQY_ADDRESS_REPEAT}, "MQY_SAMPLING_NORMALIZED"},
               {{sizeof(mqy_sampling), .addressing = MQY_ADDRESS_MIRROR}, "MQY_SAMPLING_NORMALIZED"},
               {{sizeof(mqy_sampling), .filter = MQY_FILTER_LINEAR}, "UINT8"},
               {{sizeof(mqy_sampling), .addressing = 4, .flags = MQY_SAMPLING_NORMALIZED}, "addressing 4"},
               {{sizeof(mqy_sampling), .filter = 2}, "filter 2"},
               {{sizeof(mqy_sampling), .flags = UINT64_C(1) << 32}, "0x100000000"},
               {{0}, "struct_size"}};
    mqy_view *view = acquire(the.queue, image_for(MQY_IMAGE_SAMPLED, RGBA8_UINT), MQY_ACCESS_READ);
    uint64_t texture;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        FAILS(mqy_view_texture(view, &bad[i].sampling, &texture), MQY_ERROR_INVALID_ARGUMENT, bad[i].words);
    OK(mqy_view_texture(view, NULL, &texture));
    OK(mqy_view_end(view));
}

TEST(a_view_is_of_a_buffer_or_an_image_and_never_both)
{
    need_images();
    mqy_view_desc desc = view_of(new_buffer(16), 0, 16, MQY_ACCESS_READ);
    mqy_view *view;
    uint64_t object;
    OK(mqy_queue_acquire(the.queue, &desc, 1, 0, &view));
    FAILS(mqy_view_texture(view, NULL, &object), MQY_ERROR_INVALID_ARGUMENT, "not of an image");
    FAILS(mqy_view_surface(view, &object), MQY_ERROR_INVALID_ARGUMENT, "not of an image");
    OK(mqy_view_end(view));
    desc.image = image_for(MQY_IMAGE_SAMPLED, RGBA8);
    FAILS(mqy_queue_acquire(the.queue, &desc, 1, 0, &view), MQY_ERROR_INVALID_ARGUMENT, "takes no buffer");
}

static mqy_result take_objects(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    (void)stream;
    uint64_t *objects = user;
    TRY(status);
    TRY(mqy_view_texture(views[0], NULL, &objects[0]));
    return mqy_view_surface(views[1], &objects[1]);
}

TEST(a_launch_gets_textures_of_images_that_have_been_released)
{
    need_images();
    mqy_image_desc desc = image_desc(MQY_IMAGE_2D, RGBA8, 8, 8, 1);
    desc.usage = ANY_USAGE;
    mqy_view_desc views[] = {{sizeof *views, .access = MQY_ACCESS_READ},
                             {sizeof *views, .access = MQY_ACCESS_WRITE}};
    OK(mqy_image_create(the.context, &desc, &views[0].image));
    OK(mqy_image_create(the.context, &desc, &views[1].image));
    uint64_t *objects = (uint64_t *)zero_bytes(2 * sizeof *objects);
    mqy_event *gate = hold(the.queue);
    OK(mqy_queue_launch(the.queue, views, 2, take_objects, objects));
    mqy_image_release(views[0].image);
    mqy_image_release(views[1].image);
    OK(mqy_event_signal(gate));
    OK(mqy_queue_finish(the.queue));
    assert_true(objects[0] != 0 && objects[1] != 0);
}

typedef struct asker {
    pthread_t thread;
    pthread_barrier_t *start;
    mqy_queue *queue;
    mqy_image *image;
    unsigned first;
    mqy_result result;
    uint64_t objects[SAMPLINGS + 1]; /* the last is the surface */
} asker;

static void *ask_for_everything(void *user)
{
    asker *self = user;
    mqy_view *view = NULL;
    self->result = mqy_image_acquire(self->queue, self->image, MQY_ACCESS_READ, &view);
    pthread_barrier_wait(self->start);
    for (unsigned i = 0; i <= SAMPLINGS && self->result == MQY_OK; i++) {
        unsigned number = (self->first + i) % (SAMPLINGS + 1);
        mqy_sampling sampling = sampling_number(number);
        uint64_t *object = &self->objects[number];
        self->result =
            number < SAMPLINGS ? mqy_view_texture(view, &sampling, object) : mqy_view_surface(view, object);
    }
    if (self->result == MQY_OK)
        self->result = mqy_view_end(view);
    return NULL;
}

TEST(threads_that_ask_at_once_get_the_same_textures)
{
    need_images();
    for (int round = 0; round < 20; round++) {
        mqy_image *image = image_for(ANY_USAGE, RGBA8);
        mqy_view *keeps_it_in_place = acquire(the.queue, image, MQY_ACCESS_READ);
        pthread_barrier_t start;
        asker askers[THREADS];
        pthread_barrier_init(&start, NULL, THREADS);
        for (unsigned i = 0; i < THREADS; i++) {
            askers[i] = (asker){.start = &start,
                                .queue = i % 2 ? the.queue : the.second_queue,
                                .image = image,
                                .first = i / 4 * SAMPLINGS};
            assert_int_equal(pthread_create(&askers[i].thread, NULL, ask_for_everything, &askers[i]), 0);
        }
        for (unsigned i = 0; i < THREADS; i++)
            pthread_join(askers[i].thread, NULL);
        pthread_barrier_destroy(&start);
        OK(mqy_view_end(keeps_it_in_place));
        for (unsigned i = 0; i < THREADS; i++) {
            OK(askers[i].result);
            assert_memory_equal(askers[i].objects, askers[0].objects, sizeof askers->objects);
        }
    }
}

int run_textures(void)
{
    const struct CMUnitTest tests[] = {
        IMAGE_CASE(every_sampled_format_has_one_texture_for_each_description),
        IMAGE_CASE(a_storage_image_has_one_surface),
        IMAGE_CASE(a_host_texture_is_the_address_of_its_sampling),
        IMAGE_CASE(kernels_get_only_what_the_usage_allows),
        IMAGE_CASE(a_sampling_that_makes_no_sense_is_refused),
        IMAGE_CASE(a_view_is_of_a_buffer_or_an_image_and_never_both),
        IMAGE_CASE(a_launch_gets_textures_of_images_that_have_been_released),
        IMAGE_CASE(threads_that_ask_at_once_get_the_same_textures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
