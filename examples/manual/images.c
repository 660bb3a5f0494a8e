/* The sample of docs/images.md. */
#include "setup.h"

int main(void)
{
    mqy_context *context = new_context();
    mqy_queue *queue = new_queue(context);
    uint8_t tile[4][4][4];
    memset(tile, 7, sizeof tile);

    mqy_image *image;
    mqy_image_desc desc = {.struct_size = sizeof desc,
                           .type = MQY_IMAGE_2D,
                           .usage = MQY_IMAGE_SAMPLED,
                           .format = {MQY_CHANNEL_UNORM8, 4},
                           .width = 640,
                           .height = 480};
    check(mqy_image_create(context, &desc, &image));

    mqy_color red = {.f = {1, 0, 0, 1}};
    mqy_image_region region = {.x = 2, .y = 2, .width = 4, .height = 4, .depth = 1};
    check(mqy_image_fill(queue, image, NULL, &red));           /* NULL: all of it */
    check(mqy_image_write(queue, image, &region, tile, 0, 0)); /* pitches of 0: packed pixels */

    const uint8_t expected[] = {255, 0, 0, 255, 7, 7, 7, 7};
    uint8_t seen[sizeof expected];
    mqy_image_region edge = {.x = 1, .y = 5, .width = 2, .height = 1, .depth = 1};
    check(mqy_image_read(queue, image, &edge, seen, 0, 0));
    check(mqy_queue_finish(queue));
    EXPECT(memcmp(seen, expected, sizeof seen) == 0);

    mqy_image_release(image);
    mqy_queue_release(queue);
    mqy_context_release(context);
    return 0;
}
