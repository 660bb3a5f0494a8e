#include "sampling_reference.h"

static double put_random_channel(mqy_channel_type type, uint8_t *to, uint16_t bits)
{
    if (type == MQY_CHANNEL_UNORM8) {
        *to = (uint8_t)bits;
        return *to / 255.0;
    }
    if (type == MQY_CHANNEL_FLOAT) {
        float value = (float)(int16_t)bits / 32768;
        memcpy(to, &value, sizeof value);
        return value;
    }
    if (type == MQY_CHANNEL_HALF)
        bits = (bits & 0x87ff) | 0x3000; /* either sign, from 1/8 up to 1/2 */
    if (type == MQY_CHANNEL_SNORM16)
        bits |= 1; /* never the one value below -1 */
    memcpy(to, &bits, sizeof bits);
    if (type == MQY_CHANNEL_HALF)
        return (bits & 0x8000 ? -1 : 1) * (1024 + (bits & 0x3ff)) / (bits & 0x400 ? 4096.0 : 8192.0);
    return type == MQY_CHANNEL_SNORM16 ? (int16_t)bits / 32767.0 : bits;
}

texels random_texels(const mqy_image_desc *desc, uint64_t *seed)
{
    mqy_channel_type type = desc->format.type;
    uint64_t count = pixels_in(desc) * desc->format.channels;
    uint64_t width = type == MQY_CHANNEL_UNORM8 ? 1 : type == MQY_CHANNEL_FLOAT ? 4 : 2;
    texels made = {*desc, zero_bytes(count * width), count * width,
                   (void *)zero_bytes(count * sizeof(double))};
    for (uint64_t i = 0; i < count; i++)
        made.values[i] =
            put_random_channel(type, made.bytes + i * width, (uint16_t)(next_random(seed) >> 16));
    return made;
}

bool has_layers(const mqy_image_desc *desc)
{
    return desc->type == MQY_IMAGE_1D_ARRAY || desc->type == MQY_IMAGE_2D_ARRAY;
}

static int64_t round_down(double value)
{
    int64_t whole = (int64_t)value;
    return whole - ((double)whole > value);
}

/* Negative for the border. */
static int64_t index_within(int64_t index, int64_t size, mqy_addressing addressing)
{
    if (index >= 0 && index < size)
        return index;
    if (addressing == MQY_ADDRESS_BORDER)
        return -1;
    if (addressing == MQY_ADDRESS_CLAMP_TO_EDGE)
        return index < 0 ? 0 : size - 1;
    int64_t period = addressing == MQY_ADDRESS_MIRROR ? 2 * size : size;
    int64_t place = (index % period + period) % period;
    return place < size ? place : period - 1 - place;
}

double sample_on_host(const texels *image, const mqy_sampling *sampling, const double position[3],
                      uint32_t channel)
{
    const mqy_image_desc *desc = &image->desc;
    const int64_t sizes[] = {(int64_t)desc->width, (int64_t)desc->height, (int64_t)desc->depth};
    double sum = 0;
    for (int corner = 0; corner < 8; corner++) {
        double weight = 1;
        int64_t pixel = 0;
        for (int axis = 2; axis >= 0; axis--) {
            bool blends =
                sampling->filter == MQY_FILTER_LINEAR && sizes[axis] > 1 && !(axis == 2 && has_layers(desc));
            double at = position[axis] - (blends ? 0.5 : 0);
            double fraction = blends ? at - (double)round_down(at) : 0;
            int step = corner >> axis & 1;
            int64_t index = index_within(round_down(at) + step, sizes[axis], sampling->addressing);
            weight *= index < 0 ? 0 : step ? fraction : 1 - fraction;
            pixel = pixel * sizes[axis] + index;
        }
        if (weight > 0)
            sum += weight * image->values[pixel * desc->format.channels + channel];
    }
    return sum;
}
