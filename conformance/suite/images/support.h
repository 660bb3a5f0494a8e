/* What the tests of images share. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_IMAGES_SUPPORT_H
#define MEMQUAY_CONFORMANCE_SUITE_IMAGES_SUPPORT_H

#include "pixel_reference.h"
#include "suite/support/fixture.h"

#define ANY_USAGE (MQY_IMAGE_SAMPLED | MQY_IMAGE_STORAGE)
/* Every device with images has these. */
#define RGBA8 ((mqy_image_format){MQY_CHANNEL_UNORM8, 4})
#define RGBA8_UINT ((mqy_image_format){MQY_CHANNEL_UINT8, 4})

enum {
    MOST_FORMATS = 36
};

/* As CASE, but a failure also prints what the test was at: see note_image and note_detail. */
#define IMAGE_CASE(name)                                                           \
    {                                                                              \
#name, run_image_test, fixture_set_up, tear_down_image_test, &(image_test) \
        {                                                                          \
            name                                                                   \
        }                                                                          \
    }

typedef struct image_test {
    void (*run)(void **state);
} image_test;

void run_image_test(void **state);
int tear_down_image_test(void **state);
/* The functions below that make or check a sample call this, which forgets the detail of another image. */
void note_image(const mqy_image_desc *desc);
void note_detail(const char *format, ...) MQY_PRINTF(1, 2);

/* These are parts of the topics, and return how many tests failed. */
int run_image_copies(void);
int run_image_fills(void);
int run_image_refusals(void);
int run_image_wrapping(void);

/* ---- Devices ---- */

/* Skips the test on a device without images. */
void need_images(void);
bool device_has_format(mqy_device *device, mqy_image_type type, mqy_image_usage usage,
                       mqy_image_format format);
bool device_holds(mqy_device *device, const mqy_image_desc *desc);
/* The partner's queue if it can hold the image, and else the device's second. */
mqy_queue *other_queue(const mqy_image_desc *desc);
/* Of that device alone. The caller releases it. */
mqy_context *open_lone_context(mqy_device *device);

/* A walk over every type and pixel size that the device has. Give it the size. */
typedef struct kind_walk {
    uint64_t width, height, depth;
    mqy_image_usage usage; /* 0: sampled */
    unsigned next, found;
    mqy_image_desc desc;
} kind_walk;

/* Skips the test if there is none at all. */
bool next_kind(kind_walk *walk);

/* ---- Images ---- */

mqy_image_info image_info(const mqy_image *image);
uint64_t image_bytes(const mqy_image *image);
/* wanted is all of its pixels, packed. */
void assert_pixels(mqy_queue *queue, mqy_image *image, const void *wanted);

/* An image, beside what it should hold. */
typedef struct sample {
    mqy_image *image;
    mqy_image_desc desc;
    uint64_t pixel_size, size;
    uint8_t *pixels; /* packed */
} sample;

/* Without an image, and all zeros. */
sample planned_sample(mqy_image_desc desc);
sample new_sample(mqy_image_desc desc);
/* Random pixels, written on the queue, and finished. */
sample written_sample(mqy_queue *queue, mqy_image_desc desc);
void assert_sample(mqy_queue *queue, const sample *self);

mqy_image_region whole_region(const sample *self);
/* One that touches no edge, in the dimensions that have room for that. */
mqy_image_region inner_region(const sample *self);
uint64_t region_bytes(const sample *self, mqy_image_region region);

/* These do to the expected pixels what the commands do to the image. */
void expect_write(const sample *self, mqy_image_region region, const void *from, uint64_t row_pitch,
                  uint64_t slice_pitch);
void expect_read(const sample *self, mqy_image_region region, void *to, uint64_t row_pitch,
                 uint64_t slice_pitch);
/* These queue the command too, with random pixels. */
void write_random(mqy_queue *queue, const sample *self, mqy_image_region region);
void fill_random(mqy_queue *queue, const sample *self, mqy_image_region region);

#endif
