/* What the kernels of conformance/suite/cuda/image_kernels.cu do, on the host. */
#include "arrays.h"
#include "cuda/kernels.h"
#include "kernel_models.h"
#include "kernels/convert_host.h"
#include "suite/cuda/image_kernels.h"

#include <math.h>

enum {
    WEIGHT_STEPS = 256 /* the hardware's weights have 8 bits of fraction */
};

typedef struct image_command {
    command base;
    array_object *object; /* it cannot change or end while the command is pending */
} image_command;

/* One of the two texels on an axis that a sample lies between. Outside a border, the index is -1. */
typedef struct tap {
    int64_t index;
    double weight;
} tap;

static mqy_image_type type_of(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    if (shape->Flags & CUDA_ARRAY3D_LAYERED)
        return shape->Height ? MQY_IMAGE_2D_ARRAY : MQY_IMAGE_1D_ARRAY;
    return shape->Depth ? MQY_IMAGE_3D : shape->Height ? MQY_IMAGE_2D : MQY_IMAGE_1D;
}

static bool is_signed(CUarray_format format)
{
    return format == CU_AD_FORMAT_SIGNED_INT8 || format == CU_AD_FORMAT_SIGNED_INT16 ||
           format == CU_AD_FORMAT_SIGNED_INT32;
}

static texel_kind kind_of(const array_object *texture)
{
    CUarray_format format = texture->source->descriptor.Format;
    bool is_promoted = channel_size(format) < 4 && !(texture->sampling.flags & CU_TRSF_READ_AS_INTEGER);
    if (!format_is_integer(format) || is_promoted)
        return TEXEL_FLOAT;
    return is_signed(format) ? TEXEL_SIGNED : TEXEL_UNSIGNED;
}

static double channel_value(const array_object *texture, const unsigned char *bytes)
{
    CUarray_format format = texture->source->descriptor.Format;
    uint64_t size = channel_size(format);
    mqy_color raw = {.u = {0}};
    if (format == CU_AD_FORMAT_HALF)
        convert_on_host(&raw, MQY_DTYPE_F32, bytes, MQY_DTYPE_F16, size);
    else
        memcpy(&raw, bytes, size);
    if (!format_is_integer(format))
        return raw.f[0];
    double steps = ldexp(1, 8 * (int)size - is_signed(format));
    double value = raw.u[0] < steps ? raw.u[0] : raw.u[0] - 2 * steps;
    return kind_of(texture) == TEXEL_FLOAT ? fmax(value / (steps - 1), -1) : value;
}

static int64_t addressed(int64_t index, int64_t size, CUaddress_mode mode)
{
    int64_t phase = (index % (2 * size) + 2 * size) % (2 * size);
    if (index >= 0 && index < size)
        return index;
    if (mode == CU_TR_ADDRESS_MODE_WRAP)
        return phase % size;
    if (mode == CU_TR_ADDRESS_MODE_MIRROR)
        return phase < size ? phase : 2 * size - 1 - phase;
    return mode == CU_TR_ADDRESS_MODE_BORDER ? -1 : index < 0 ? 0 : size - 1;
}

static void find_taps(const array_object *texture, int axis, double at, tap taps[2])
{
    const CUDA_ARRAY3D_DESCRIPTOR *shape = &texture->source->descriptor;
    const CUDA_TEXTURE_DESC *sampling = &texture->sampling;
    int64_t size = (int64_t)(size_t[]){shape->Width, shape->Height, shape->Depth}[axis];
    taps[0] = (tap){0, 1};
    taps[1] = (tap){0, 0};
    if (size == 0)
        return;
    if (axis == 2 && (shape->Flags & CUDA_ARRAY3D_LAYERED)) {
        taps[0].index = addressed((int64_t)at, size, CU_TR_ADDRESS_MODE_CLAMP);
        return;
    }
    if (sampling->flags & CU_TRSF_NORMALIZED_COORDINATES)
        at *= (double)size;
    if (sampling->filterMode == CU_TR_FILTER_MODE_LINEAR) {
        at -= 0.5;
        taps[1].weight = round((at - floor(at)) * WEIGHT_STEPS) / WEIGHT_STEPS;
        taps[0].weight = 1 - taps[1].weight;
    }
    for (int i = 0; i < 2; i++)
        taps[i].index = addressed((int64_t)floor(at) + i, size, sampling->addressMode[axis]);
}

static double blend(const array_object *texture, tap taps[3][2], unsigned channel)
{
    const array *source = texture->source;
    const unsigned char *first = source->memory->bytes + channel * channel_size(source->descriptor.Format);
    double sum = 0;
    for (int corner = 0; corner < 8; corner++) {
        tap x = taps[0][corner & 1];
        tap y = taps[1][corner >> 1 & 1];
        tap z = taps[2][corner >> 2];
        double weight = x.weight * y.weight * z.weight;
        if (weight == 0 || x.index < 0 || y.index < 0 || z.index < 0)
            continue;
        sum += weight * channel_value(texture, first + (uint64_t)z.index * source->whole.slice_pitch +
                                                   (uint64_t)y.index * source->whole.row_pitch +
                                                   (uint64_t)x.index * source->pixel_size);
    }
    return sum;
}

/* Channels that the array lacks keep the coordinates, since nothing may rely on them. */
static void run_sample(operation *work)
{
    const array_object *texture = ((image_command *)work)->object;
    mqy_color *samples = (mqy_color *)work->to.bytes;
    for (mqy_color *sample = samples; sample < samples + work->to.area.width / sizeof *sample; sample++) {
        tap taps[3][2];
        for (int axis = 0; axis < 3; axis++)
            find_taps(texture, axis, sample->f[axis], taps[axis]);
        for (unsigned channel = 0; channel < texture->source->descriptor.NumChannels; channel++) {
            double value = blend(texture, taps, channel);
            if (kind_of(texture) == TEXEL_FLOAT)
                sample->f[channel] = (float)value;
            else
                sample->u[channel] = (uint32_t)(int64_t)value;
        }
    }
}

static void end_use_of_object(command *done)
{
    ((image_command *)done)->object->pending_launches--;
}

/* Both kernels take a thread an item, and spare threads do nothing. */
static command *new_image_command(const launch *call, array_object *object, uint32_t type, uint64_t items)
{
    if (type != type_of(&object->source->descriptor))
        violation("kernel-job", "%s takes an array of type %d for one of type %" PRIu32, call->kernel,
                  type_of(&object->source->descriptor), type);
    if (call->blocks * BLOCK_THREADS < items)
        violation("kernel-grid", "%s has %" PRIu64 " blocks for %" PRIu64 " threads", call->kernel,
                  call->blocks, items);
    image_command *made = engine_new(sizeof *made);
    *made = (image_command){{.finish = end_use_of_object}, object};
    object->pending_launches++;
    return &made->base;
}

command *prepare_sample_texture(const launch *call)
{
    const sample_job *job = call->arguments[0];
    array_object *texture = texture_of(call->user, job->texture);
    if (job->kind != kind_of(texture))
        violation("kernel-job", "sample_texture takes texels of kind %d for those of kind %" PRIu32,
                  kind_of(texture), job->kind);
    if (job->samples % sizeof(mqy_color) != 0)
        violation("alignment", "sample_texture loads vectors from %#" PRIx64, job->samples);
    command *sample = new_image_command(call, texture, job->type, job->count);
    sample->work.run = run_sample;
    sample->work.to =
        reach_device_memory(call->user, extent_of_range(job->samples, job->count * sizeof(mqy_color)));
    sample->work.from = reach_device_memory(call->user, texture->source->whole);
    return sample;
}

static void run_store(operation *work)
{
    operand_copy(&work->to, &work->from);
}

command *prepare_write_surface(const launch *call)
{
    const store_job *job = call->arguments[0];
    array_object *surface = surface_of(call->user, job->surface);
    uint64_t row = (uint64_t)job->width * job->pixel_size;
    extent packed = {job->pixels, row, job->height, job->depth, row, row * job->height};
    extent area;
    if (job->pixel_size != surface->source->pixel_size ||
        locate_in_array(surface->source, 0, 0, 0, packed, &area) != CUDA_SUCCESS)
        violation("kernel-job", "write_surface takes pixels of %" PRIu64 " bytes for those of %" PRIu32,
                  surface->source->pixel_size, job->pixel_size);
    if (job->pixels % job->pixel_size != 0)
        violation("alignment", "write_surface loads pixels from %#" PRIx64, job->pixels);
    command *store = new_image_command(call, surface, job->type, job->width * extent_rows(&packed));
    store->work.run = run_store;
    store->work.to = reach_device_memory(call->user, area);
    store->work.from = reach_device_memory(call->user, packed);
    return store;
}
