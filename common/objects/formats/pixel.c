#include "objects/formats/pixel.h"

#include "kernels/convert_host.h"

#include <math.h>

typedef struct channel_row {
    const char *name;
    uint64_t size;
    int64_t least, most; /* of what is stored, unless that is a float */
} channel_row;

static const channel_row rows[] = {
    [MQY_CHANNEL_UINT8] = {"UINT8", 1, 0, UINT8_MAX},
    [MQY_CHANNEL_UINT16] = {"UINT16", 2, 0, UINT16_MAX},
    [MQY_CHANNEL_UINT32] = {"UINT32", 4, 0, UINT32_MAX},
    [MQY_CHANNEL_SINT8] = {"SINT8", 1, INT8_MIN, INT8_MAX},
    [MQY_CHANNEL_SINT16] = {"SINT16", 2, INT16_MIN, INT16_MAX},
    [MQY_CHANNEL_SINT32] = {"SINT32", 4, INT32_MIN, INT32_MAX},
    [MQY_CHANNEL_UNORM8] = {"UNORM8", 1, 0, UINT8_MAX},
    [MQY_CHANNEL_UNORM16] = {"UNORM16", 2, 0, UINT16_MAX},
    [MQY_CHANNEL_SNORM8] = {"SNORM8", 1, -INT8_MAX, INT8_MAX},
    [MQY_CHANNEL_SNORM16] = {"SNORM16", 2, -INT16_MAX, INT16_MAX},
    [MQY_CHANNEL_HALF] = {"HALF", 2, 0, 0},
    [MQY_CHANNEL_FLOAT] = {"FLOAT", 4, 0, 0},
};

mqy_result pixel_check_format(const char *what, mqy_image_format format)
{
    if (format.type < MQY_CHANNEL_UINT8 || format.type > MQY_CHANNEL_FLOAT)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %d is not an mqy_channel_type", what, (int)format.type);
    if (format.channels != 1 && format.channels != 2 && format.channels != MOST_CHANNELS)
        return FAIL(MQY_ERROR_UNSUPPORTED, "%s: an image has 1, 2 or 4 channels, not %u", what,
                    format.channels);
    return MQY_OK;
}

uint64_t pixel_size(mqy_image_format format)
{
    return rows[format.type].size * format.channels;
}

const char *pixel_channel_name(mqy_image_format format)
{
    return rows[format.type].name;
}

bool pixel_is_integer(mqy_image_format format)
{
    return format.type <= MQY_CHANNEL_SINT32;
}

static int64_t saturate(const channel_row *row, int64_t value)
{
    return value < row->least ? row->least : value > row->most ? row->most : value;
}

/* Each step is exact, so the caller's rounding mode does not matter. */
static int64_t normalise(const channel_row *row, float value)
{
    if (isnan(value))
        return 0;
    double scaled = (fabsf(value) < 1 ? fabsf(value) : 1.0) * (double)row->most;
    int64_t whole = (int64_t)scaled;
    double rest = scaled - (double)whole;
    whole += rest > 0.5 || (rest == 0.5 && whole % 2 == 1);
    return saturate(row, value < 0 ? -whole : whole);
}

static int64_t channel_bits(mqy_channel_type type, const mqy_color *color, uint32_t channel)
{
    const channel_row *row = &rows[type];
    uint16_t half = 0;
    switch (type) {
    case MQY_CHANNEL_FLOAT:
        return color->u[channel];
    case MQY_CHANNEL_HALF:
        convert_on_host(&half, MQY_DTYPE_F16, &color->f[channel], MQY_DTYPE_F32, sizeof(float));
        return half;
    default:
        if (type >= MQY_CHANNEL_UNORM8)
            return normalise(row, color->f[channel]);
        return saturate(row, row->least < 0 ? (int64_t)color->i[channel] : (int64_t)color->u[channel]);
    }
}

void pixel_from_color(mqy_image_format format, const mqy_color *color, unsigned char pixel[LARGEST_PIXEL])
{
    uint64_t size = rows[format.type].size;
    for (uint32_t channel = 0; channel < format.channels; channel++) {
        int64_t bits = channel_bits(format.type, color, channel);
        memcpy(pixel + channel * size, &bits, size);
    }
}
