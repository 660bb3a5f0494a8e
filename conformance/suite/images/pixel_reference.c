#include "pixel_reference.h"

#include "suite/support/float_reference.h"

#include <math.h>
#include <stdio.h>

static const struct {
    const char *name;
    unsigned size;
} channels[] = {[MQY_CHANNEL_UINT8] = {"UINT8", 1},   [MQY_CHANNEL_UINT16] = {"UINT16", 2},
                [MQY_CHANNEL_UINT32] = {"UINT32", 4}, [MQY_CHANNEL_SINT8] = {"SINT8", 1},
                [MQY_CHANNEL_SINT16] = {"SINT16", 2}, [MQY_CHANNEL_SINT32] = {"SINT32", 4},
                [MQY_CHANNEL_UNORM8] = {"UNORM8", 1}, [MQY_CHANNEL_UNORM16] = {"UNORM16", 2},
                [MQY_CHANNEL_SNORM8] = {"SNORM8", 1}, [MQY_CHANNEL_SNORM16] = {"SNORM16", 2},
                [MQY_CHANNEL_HALF] = {"HALF", 2},     [MQY_CHANNEL_FLOAT] = {"FLOAT", 4}};

uint64_t reference_pixel_size(mqy_image_format format)
{
    return channels[format.type].size * format.channels;
}

mqy_color reference_color(mqy_image_format format, uint8_t *pixel)
{
    mqy_color color = {0};
    unsigned size = channels[format.type].size;
    int64_t sign = INT64_C(1) << (8 * size - 1);
    bool is_snorm = format.type == MQY_CHANNEL_SNORM8 || format.type == MQY_CHANNEL_SNORM16;
    for (uint32_t i = 0; i < format.channels; i++) {
        int64_t bits = 0;
        memcpy(&bits, pixel + i * size, size);
        if ((is_snorm && bits == sign) ||
            (format.type == MQY_CHANNEL_HALF && isnan(float_decode(MQY_DTYPE_F16, (uint64_t)bits))))
            bits = 1;
        memcpy(pixel + i * size, &bits, size);

        int64_t with_sign = (bits ^ sign) - sign;
        if (format.type == MQY_CHANNEL_HALF)
            color.f[i] = (float)float_decode(MQY_DTYPE_F16, (uint64_t)bits);
        else if (is_snorm)
            color.f[i] = (float)with_sign / (float)(sign - 1);
        else if (format.type == MQY_CHANNEL_UNORM8 || format.type == MQY_CHANNEL_UNORM16)
            color.f[i] = (float)bits / (float)(2 * sign - 1);
        else if (format.type == MQY_CHANNEL_SINT8 || format.type == MQY_CHANNEL_SINT16)
            color.i[i] = (int32_t)with_sign;
        else
            color.u[i] = (uint32_t)bits;
    }
    return color;
}

mqy_image_desc image_desc(mqy_image_type type, mqy_image_format format, uint64_t width, uint64_t height,
                          uint64_t depth)
{
    return (mqy_image_desc){.struct_size = sizeof(mqy_image_desc),
                            .type = type,
                            .usage = MQY_IMAGE_SAMPLED,
                            .format = format,
                            .width = width,
                            .height = type_has_height(type) ? height : 1,
                            .depth = type_has_depth(type) ? depth : 1};
}

const char *image_words(const mqy_image_desc *desc)
{
    static const char *const types[] = {"", "1D", "2D", "3D", "1D array", "2D array"};
    static const char *const usages[] = {"", "sampled", "storage", "sampled and storage"};
    static _Thread_local char words[160];
    snprintf(words, sizeof words, "%s image of %" PRIu64 "x%" PRIu64 "x%" PRIu64 ", %u x %s, %s",
             types[desc->type], desc->width, desc->height, desc->depth, desc->format.channels,
             channels[desc->format.type].name, usages[desc->usage]);
    return words;
}
