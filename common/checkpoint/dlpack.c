/* Lending a buffer as a DLPack tensor. */
#include "base/sized_struct.h"
#include "checkpoint/model.h"

#include <memquay/dlpack.h>

#include <dlpack/dlpack.h>
#include <stdlib.h>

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
    {"BOOL", kDLBool},
    {"F8_E4M3", kDLFloat8_e4m3fn},
    {"F8_E4M3FNUZ", kDLFloat8_e4m3fnuz},
    {"F8_E5M2", kDLFloat8_e5m2},
    {"F8_E5M2FNUZ", kDLFloat8_e5m2fnuz},
    {"F8_E8M0", kDLFloat8_e8m0fnu},
    {"F6_E2M3", kDLFloat6_e2m3fn},
    {"F6_E3M2", kDLFloat6_e3m2fn},
    {"F4", kDLFloat4_e2m1fn},
};

typedef struct lent_tensor {
    DLManagedTensor unversioned; /* the consumer gets one of these two */
    DLManagedTensorVersioned versioned;
    mqy_view *view;
    struct lent_tensor *next_stranded;
    int64_t dimensions[]; /* the shape, then the strides */
} lent_tensor;

/* Those whose views could not be ended. The list keeps them from leak checkers' reports. */
static _Atomic(lent_tensor *) last_stranded;

static void end_loan(lent_tensor *lent)
{
    /* If this is refused, as it is at exit, the memory stays taken: kernels may still be using it. */
    if (mqy_view_end(lent->view) == MQY_OK)
        free(lent);
    else
        lent->next_stranded = atomic_exchange(&last_stranded, lent);
}

static void delete_unversioned(DLManagedTensor *managed)
{
    end_loan(managed->manager_ctx);
}

static void delete_versioned(DLManagedTensorVersioned *managed)
{
    end_loan(managed->manager_ctx);
}

static mqy_result describe_device(const mqy_device_info *info, DLDevice *device)
{
    int32_t index = (int32_t)info->index;
    if (info->parent)
        return FAIL(MQY_ERROR_UNSUPPORTED, "DLPack cannot name the sub-device %s", info->selector);
    if (strcmp(info->adapter, "cuda") == 0)
        *device = (DLDevice){kDLCUDA, index};
    else if (strcmp(info->adapter, "level_zero") == 0)
        *device = (DLDevice){kDLOneAPI, index};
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

/* PyTorch knows F4 only as the pairs that fill a byte. */
static void pair_nibbles(DLTensor *layout)
{
    int32_t last = layout->ndim - 1;
    if (layout->dtype.code != kDLFloat4_e2m1fn || last < 0 || layout->shape[last] % 2 != 0)
        return;
    layout->dtype.lanes = 2;
    layout->shape[last] /= 2;
    for (int32_t i = 0; i < last; i++)
        layout->strides[i] = (layout->strides[i] + 1) / 2;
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
    DLTensor *layout = &lent->versioned.dl_tensor;
    layout->ndim = (int32_t)info->rank;
    layout->shape = lent->dimensions;
    layout->strides = lent->dimensions + info->rank;
    uint64_t size = mqy_buffer_size(buffer);
    mqy_device_info where = {.struct_size = sizeof where};
    TRY(mqy_device_describe(mqy_queue_device(queue), &where));
    TRY(describe_device(&where, &layout->device));
    TRY(describe_type(info->type_name, &layout->dtype));
    TRY(describe_layout(info, size, layout));
    pair_nibbles(layout);
    if (layout->device.device_type == kDLCPU) /* it has no stream */
        access |= MQY_ACCESS_BLOCKING;
    TRY(mqy_buffer_acquire(queue, buffer, 0, size, access, &lent->view));
    if (size == 0) /* DLPack wants its data to be NULL */
        return MQY_OK;
    return describe_memory(lent->view, &where, layout);
}

static mqy_result create_loan(const char *what, mqy_queue *queue, mqy_buffer *buffer,
                              const mqy_tensor_info *info, mqy_access access, lent_tensor **created)
{
    if (!queue || !buffer || !info)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %s is NULL", what,
                    !queue    ? "queue"
                    : !buffer ? "buffer"
                              : "info");
    mqy_tensor_info ours;
    TRY(STRUCT_READ(mqy_tensor_info, &ours, info));
    if (!ours.type_name || (ours.rank > 0 && !ours.shape) || ours.rank > INT32_MAX)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: info lacks a type_name or a shape", what);
    if (access & MQY_ACCESS_DISCARD)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the access may not include DISCARD", what);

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
    DLTensor layout = lent->versioned.dl_tensor;
    lent->unversioned = (DLManagedTensor){layout, lent, delete_unversioned};
    lent->versioned =
        (DLManagedTensorVersioned){{DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                                   lent,
                                   delete_versioned,
                                   access & MQY_ACCESS_WRITE ? 0 : DLPACK_FLAG_BITMASK_READ_ONLY,
                                   layout};
    *created = lent;
    return MQY_OK;
}

mqy_result mqy_dlpack_export_versioned(mqy_queue *queue, mqy_buffer *buffer, const mqy_tensor_info *info,
                                       mqy_access access, DLManagedTensorVersioned **exported)
{
    REQUIRE(exported);
    *exported = NULL;
    lent_tensor *lent;
    TRY(create_loan(__func__, queue, buffer, info, access, &lent));
    *exported = &lent->versioned;
    return MQY_OK;
}

mqy_result mqy_dlpack_export(mqy_queue *queue, mqy_buffer *buffer, const mqy_tensor_info *info,
                             mqy_access access, DLManagedTensor **exported)
{
    REQUIRE(exported);
    *exported = NULL;
    lent_tensor *lent;
    TRY(create_loan(__func__, queue, buffer, info, access | MQY_ACCESS_MAY_WRITE, &lent));
    *exported = &lent->unversioned;
    return MQY_OK;
}
