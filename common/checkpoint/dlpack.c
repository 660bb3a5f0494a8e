/* Lending a buffer as a DLPack tensor. */
#include "base/sized_struct.h"
#include "checkpoint/model.h"

#include <memquay/dlpack.h>

#include <dlpack/dlpack.h>
#include <stdlib.h>

/* DLPack 1.1's numbers for what the header of 0.6 lacks. */
enum {
    DEVICE_ONE_API = 14,
    CODE_BOOL = 6,
    CODE_F8_E4M3FN = 10,
    CODE_F8_E4M3FNUZ = 11,
    CODE_F8_E5M2 = 12,
    CODE_F8_E5M2FNUZ = 13,
    CODE_F8_E8M0FNU = 14,
    CODE_F6_E2M3FN = 15,
    CODE_F6_E3M2FN = 16,
    CODE_F4_E2M1FN = 17
};

static const struct {
    const char *name;
    uint8_t code;
} type_codes[] = {
    {"F16", kDLFloat},
    {"F32", kDLFloat},
    {"F64", kDLFloat},
    {"BF16", kDLBfloat},
    {"U8", kDLUInt},
    {"U16", kDLUInt},
    {"U32", kDLUInt},
    {"U64", kDLUInt},
    {"I8", kDLInt},
    {"I16", kDLInt},
    {"I32", kDLInt},
    {"I64", kDLInt},
    {"C64", kDLComplex},
    {"BOOL", CODE_BOOL},
    {"F8_E4M3", CODE_F8_E4M3FN},
    {"F8_E4M3FNUZ", CODE_F8_E4M3FNUZ},
    {"F8_E5M2", CODE_F8_E5M2},
    {"F8_E5M2FNUZ", CODE_F8_E5M2FNUZ},
    {"F8_E8M0", CODE_F8_E8M0FNU},
    {"F6_E2M3", CODE_F6_E2M3FN},
    {"F6_E3M2", CODE_F6_E3M2FN},
    {"F4", CODE_F4_E2M1FN},
};

typedef struct lent_tensor {
    DLManagedTensor managed;
    mqy_view *view;
    struct lent_tensor *next_stranded;
    int64_t dimensions[]; /* the shape, then the strides */
} lent_tensor;

/* Those whose views could not be ended. The list keeps them from leak checkers' reports. */
static _Atomic(lent_tensor *) last_stranded;

static void end_loan(DLManagedTensor *managed)
{
    lent_tensor *lent = managed->manager_ctx;
    /* If this is refused, as it is at exit, the memory stays taken: kernels may still be using it. */
    if (mqy_view_end(lent->view) == MQY_OK)
        free(lent);
    else
        lent->next_stranded = atomic_exchange(&last_stranded, lent);
}

static mqy_result describe_device(const mqy_device_info *info, DLDevice *device)
{
    int32_t index = (int32_t)info->index;
    if (info->parent)
        return FAIL(MQY_ERROR_UNSUPPORTED, "DLPack cannot name the sub-device %s", info->selector);
    if (strcmp(info->adapter, "cuda") == 0)
        *device = (DLDevice){kDLCUDA, index};
    else if (strcmp(info->adapter, "level_zero") == 0)
        *device = (DLDevice){(DLDeviceType)DEVICE_ONE_API, index};
    else if (strcmp(info->adapter, "opencl") == 0)
        *device = (DLDevice){kDLOpenCL, index};
    else if (strcmp(info->adapter, "host") == 0 || (info->flags & MQY_DEVICE_INTEGRATED))
        *device = (DLDevice){kDLCPU, 0};
    else
        return FAIL(MQY_ERROR_UNSUPPORTED, "DLPack has no device type for %s", info->selector);
    return MQY_OK;
}

static mqy_result describe_type(const char *name, DLDataType *type)
{
    for (size_t i = 0; i < COUNT_OF(type_codes); i++) {
        if (strcmp(type_codes[i].name, name) == 0) {
            *type = (DLDataType){type_codes[i].code, (uint8_t)tensor_type_named(name)->bits, 1};
            return MQY_OK;
        }
    }
    return FAIL(MQY_ERROR_UNSUPPORTED, "DLPack has no type for \"%.64s\"", name);
}

/* Packed and row-major. It must fill the buffer, or a consumer would read other memory. */
static mqy_result describe_layout(const mqy_tensor_info *info, uint64_t buffer_size, DLTensor *layout)
{
    int64_t stride = 1;
    bool is_empty = false;
    for (size_t i = info->rank; i-- > 0;) {
        layout->shape[i] = (int64_t)info->shape[i];
        layout->strides[i] = stride;
        is_empty |= info->shape[i] == 0;
        if (__builtin_mul_overflow(stride, max_u64(info->shape[i], 1), &stride))
            return FAIL(MQY_ERROR_OUT_OF_RANGE, "its shape overflows DLPack's strides");
    }
    uint64_t elements = is_empty ? 0 : (uint64_t)stride;
    uint64_t bits;
    if (__builtin_mul_overflow(elements, layout->dtype.bits, &bits) || bits % 8 != 0 ||
        bits / 8 != buffer_size)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%" PRIu64 " elements of %s are not its buffer's %" PRIu64
                    " bytes. Describe a converted or sliced tensor with mqy_checkpoint_loaded_tensor",
                    elements, info->type_name, buffer_size);
    return MQY_OK;
}

static mqy_result describe_memory(const mqy_view *view, const mqy_device_info *device, DLTensor *layout)
{
    if (layout->device.device_type == kDLOpenCL)
        return mqy_view_native(view, &layout->data, &layout->byte_offset);
    layout->data = mqy_view_address(view);
    if (!layout->data)
        return FAIL(MQY_ERROR_UNSUPPORTED, "DLPack needs an address, and the memory of %s has only handles",
                    device->selector);
    return MQY_OK;
}

static mqy_result lend(mqy_queue *queue, mqy_buffer *buffer, const mqy_tensor_info *info, mqy_access access,
                       lent_tensor *lent)
{
    DLTensor *layout = &lent->managed.dl_tensor;
    layout->ndim = (int32_t)info->rank;
    layout->shape = lent->dimensions;
    layout->strides = lent->dimensions + info->rank;
    uint64_t size = mqy_buffer_size(buffer);
    mqy_device_info where = {.struct_size = sizeof where};
    TRY(mqy_device_describe(mqy_queue_device(queue), &where));
    TRY(describe_device(&where, &layout->device));
    TRY(describe_type(info->type_name, &layout->dtype));
    TRY(describe_layout(info, size, layout));
    TRY(mqy_buffer_acquire(queue, buffer, 0, size, access, &lent->view));
    if (size == 0) /* DLPack wants its data to be NULL */
        return MQY_OK;
    return describe_memory(lent->view, &where, layout);
}

mqy_result mqy_dlpack_export(mqy_queue *queue, mqy_buffer *buffer, const mqy_tensor_info *info,
                             mqy_access access, DLManagedTensor **exported)
{
    REQUIRE(exported);
    *exported = NULL;
    REQUIRE(queue);
    REQUIRE(buffer);
    REQUIRE(info);
    mqy_tensor_info ours;
    TRY(STRUCT_READ(mqy_tensor_info, &ours, info));
    if (!ours.type_name || (ours.rank > 0 && !ours.shape) || ours.rank > INT32_MAX)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: info lacks a type_name or a shape", __func__);
    if (access & MQY_ACCESS_DISCARD)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the access may not include DISCARD", __func__);

    lent_tensor *lent = calloc(1, sizeof *lent + 2 * ours.rank * sizeof *lent->dimensions);
    if (!lent)
        return FAIL_NO_MEMORY("a DLPack tensor");
    mqy_result result = lend(queue, buffer, &ours, access, lent);
    if (result != MQY_OK) {
        mqy_set_last_error("tensor \"%.200s\": %s", ours.name ? ours.name : "", mqy_last_error());
        escape_last_error();
        if (lent->view)
            mqy_view_cancel(lent->view);
        free(lent);
        return result;
    }
    lent->managed.manager_ctx = lent;
    lent->managed.deleter = end_loan;
    *exported = &lent->managed;
    return MQY_OK;
}
