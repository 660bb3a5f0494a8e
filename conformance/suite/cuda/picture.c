#include "picture.h"

#include "suite/support/float_reference.h"

#include <math.h>
#include <stdio.h>

enum {
    TYPES = 5,
    CHANNEL_TYPES = 12,
    FLOAT_STEPS = 1024 /* from 0 to 1, each of which a half holds exactly */
};

/* No size is a power of two, or like another. */
static const struct {
    const char *name;
    int sampled_axes;
    uint64_t width, height, depth;
} types[] = {
    [MQY_IMAGE_1D] = {"1D", 1, 7, 1, 1},
    [MQY_IMAGE_2D] = {"2D", 2, 7, 5, 1},
    [MQY_IMAGE_3D] = {"3D", 3, 7, 5, 3},
    [MQY_IMAGE_1D_ARRAY] = {"1D_ARRAY", 1, 7, 1, 3},
    [MQY_IMAGE_2D_ARRAY] = {"2D_ARRAY", 2, 7, 5, 3},
};

/* A value is a whole number from lowest to highest, over highest if its texels are floats. */
static const struct {
    const char *name;
    size_t size;
    texel_kind kind;
    int64_t lowest, highest;
} channel_types[] = {
    [MQY_CHANNEL_UINT8] = {"UINT8", 1, TEXEL_UNSIGNED, 0, UINT8_MAX},
    [MQY_CHANNEL_UINT16] = {"UINT16", 2, TEXEL_UNSIGNED, 0, UINT16_MAX},
    [MQY_CHANNEL_UINT32] = {"UINT32", 4, TEXEL_UNSIGNED, 0, UINT32_MAX},
    [MQY_CHANNEL_SINT8] = {"SINT8", 1, TEXEL_SIGNED, INT8_MIN, INT8_MAX},
    [MQY_CHANNEL_SINT16] = {"SINT16", 2, TEXEL_SIGNED, INT16_MIN, INT16_MAX},
    [MQY_CHANNEL_SINT32] = {"SINT32", 4, TEXEL_SIGNED, INT32_MIN, INT32_MAX},
    [MQY_CHANNEL_UNORM8] = {"UNORM8", 1, TEXEL_FLOAT, 0, UINT8_MAX},
    [MQY_CHANNEL_UNORM16] = {"UNORM16", 2, TEXEL_FLOAT, 0, UINT16_MAX},
    [MQY_CHANNEL_SNORM8] = {"SNORM8", 1, TEXEL_FLOAT, -INT8_MAX, INT8_MAX},
    [MQY_CHANNEL_SNORM16] = {"SNORM16", 2, TEXEL_FLOAT, -INT16_MAX, INT16_MAX},
    [MQY_CHANNEL_HALF] = {"HALF", 2, TEXEL_FLOAT, -FLOAT_STEPS, FLOAT_STEPS},
    [MQY_CHANNEL_FLOAT] = {"FLOAT", 4, TEXEL_FLOAT, -FLOAT_STEPS, FLOAT_STEPS},
};

static size_t findings;

size_t picture_number(mqy_image_type type, mqy_channel_type channel_type, uint32_t channels)
{
    return (channels / 2 * CHANNEL_TYPES + channel_type - 1) * TYPES + type - 1;
}

void paint(picture *made, size_t number, uint64_t seed)
{
    mqy_image_type type = 1 + number % TYPES;
    mqy_image_format format = {1 + number / TYPES % CHANNEL_TYPES, 1U << number / TYPES / CHANNEL_TYPES};
    size_t size = channel_types[format.type].size;
    int64_t lowest = channel_types[format.type].lowest;
    int64_t highest = channel_types[format.type].highest;
    *made = (picture){.desc = {sizeof made->desc, type, .format = format, types[type].width,
                               types[type].height, types[type].depth},
                      .kind = channel_types[format.type].kind,
                      .sampled_axes = types[type].sampled_axes,
                      .pixel_size = size * format.channels};
    made->size = made->desc.width * made->desc.height * made->desc.depth * made->pixel_size;
    snprintf(made->name, sizeof made->name, "%s %s x%" PRIu32, types[type].name,
             channel_types[format.type].name, format.channels);

    seed = seed * PICTURE_KINDS + number + 1;
    for (size_t i = 0; i < made->size / size; i++) {
        int64_t whole = lowest + (int64_t)(next_random(&seed) % (uint64_t)(highest - lowest + 1));
        made->values[i] = (double)whole / (made->kind == TEXEL_FLOAT ? (double)highest : 1);
        uint64_t bits = format.type == MQY_CHANNEL_HALF    ? float_encode(MQY_DTYPE_F16, made->values[i])
                        : format.type == MQY_CHANNEL_FLOAT ? float_encode(MQY_DTYPE_F32, made->values[i])
                                                           : (uint64_t)whole;
        memcpy(made->bytes + i * size, &bits, size);
    }
}

mqy_image *image_of(mqy_context *context, const picture *source, mqy_image_usage usage)
{
    mqy_image_desc desc = source->desc;
    desc.usage = usage;
    desc.initial_data = source->bytes;
    mqy_image *image;
    OK(mqy_image_create(context, &desc, &image));
    return image;
}

/* The weight of a texel that is centred there. */
static double filter_weight(mqy_filter filter, double centre, double at)
{
    double distance = fabs(at - centre);
    return filter == MQY_FILTER_LINEAR ? fmax(1 - distance, 0) : distance < 0.5;
}

/* How much a texel counts along one axis: the filter, summed over the places where the texel shows. */
static double share_of(const mqy_sampling *sampling, uint64_t texel, uint64_t size, double at)
{
    double centre = (double)texel + 0.5;
    double length = (double)size;
    if (sampling->addressing == MQY_ADDRESS_CLAMP_TO_EDGE)
        at = fmin(fmax(at, 0.5), length - 0.5);
    int tiles =
        sampling->addressing == MQY_ADDRESS_REPEAT || sampling->addressing == MQY_ADDRESS_MIRROR ? 3 : 0;
    double share = 0;
    for (int tile = -tiles; tile <= tiles; tile++) {
        bool is_flipped = sampling->addressing == MQY_ADDRESS_MIRROR && tile % 2 != 0;
        share += filter_weight(sampling->filter, tile * length + (is_flipped ? length - centre : centre), at);
    }
    return share;
}

double picture_at(const picture *source, const mqy_sampling *sampling, const double point[3],
                  uint32_t channel)
{
    const mqy_image_desc *desc = &source->desc;
    double sum = 0;
    for (uint64_t z = 0; z < desc->depth; z++) {
        double of_slice =
            source->sampled_axes > 2 ? share_of(sampling, z, desc->depth, point[2]) : (double)z == point[2];
        for (uint64_t y = 0; y < desc->height && of_slice > 0; y++) {
            double of_row = source->sampled_axes > 1 ? share_of(sampling, y, desc->height, point[1]) : 1;
            const double *row = source->values + (z * desc->height + y) * desc->width * desc->format.channels;
            for (uint64_t x = 0; x < desc->width && of_row > 0; x++)
                sum += of_slice * of_row * share_of(sampling, x, desc->width, point[0]) *
                       row[x * desc->format.channels + channel];
        }
    }
    return sum;
}

/* A linear filter's weights have 8 bits on each axis, and values lie up to 2 apart. The hardware may take a
 * normalised channel through 16 bits. */
double sampling_tolerance(const picture *source, const mqy_sampling *sampling)
{
    mqy_channel_type type = source->desc.format.type;
    if (sampling->filter == MQY_FILTER_LINEAR)
        return (source->sampled_axes + 1) * 2.0 / 256;
    return source->kind == TEXEL_FLOAT && type != MQY_CHANNEL_HALF && type != MQY_CHANNEL_FLOAT ? 1e-4 : 0;
}

void note_finding(const picture *about, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", about->name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    findings++;
}

bool note_result(const picture *about, mqy_result result, const char *call)
{
    if (result != MQY_OK)
        note_finding(about, "%s: %s", call, mqy_last_error());
    return result == MQY_OK;
}

void note_difference(const picture *wanted, const uint8_t *got, const char *what)
{
    for (size_t i = 0; i < wanted->size; i++) {
        if (got[i] != wanted->bytes[i]) {
            note_finding(wanted, "%s: byte %zu of pixel %zu is %#x, not %#x", what, i % wanted->pixel_size,
                         i / wanted->pixel_size, got[i], wanted->bytes[i]);
            return;
        }
    }
}

void check_pixels(mqy_queue *queue, mqy_image *image, const picture *wanted, const char *what)
{
    static uint8_t got[sizeof wanted->bytes];
    memset(got, 0, sizeof got);
    if (WORKS(wanted, mqy_image_read(queue, image, NULL, got, 0, 0)) &&
        WORKS(wanted, mqy_queue_finish(queue)))
        note_difference(wanted, got, what);
}

void assert_no_findings(void)
{
    size_t count = findings;
    findings = 0;
    if (count > 0)
        fail_msg("%zu findings, which are listed above", count);
}
