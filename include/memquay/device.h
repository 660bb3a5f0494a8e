/* Adapters and their devices. Adapters are loaded by the first call that needs them. */
#ifndef MEMQUAY_DEVICE_H
#define MEMQUAY_DEVICE_H

#include <memquay/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum mqy_device_kind {
    MQY_DEVICE_CPU = 0,
    MQY_DEVICE_GPU,
    MQY_DEVICE_ACCELERATOR /* neither of those, such as an FPGA or its emulator */
} mqy_device_kind;

/* The host can use the addresses of its memory, so mappings copy nothing. */
#define MQY_DEVICE_INTEGRATED 1u
/* It can hold images; mqy_image_formats says which. */
#define MQY_DEVICE_IMAGES 2u
/* A buffer's memory there can come and go by pages, and its address can be fixed: see paging.h. Without it, a
 * buffer is on the device whole or not at all. */
#define MQY_DEVICE_PAGING 4u
/* Its pages can be shared with other processes: see sharing.h. */
#define MQY_DEVICE_SHARING 8u

/* Its strings last as long as the library. */
typedef struct mqy_device_info {
    size_t struct_size;
    const char *selector; /* selects this device alone: "cuda:0" */
    const char *adapter;
    const char *name;
    uint64_t memory_size;
    uint32_t index; /* among its adapter's devices */
    mqy_device_kind kind;
    void *native;       /* the driver's handle: see native.h */
    uint64_t flags;     /* MQY_DEVICE_* */
    mqy_device *parent; /* of a sub-device; else NULL */
} mqy_device_info;

/* Lists the devices that match: GPUs, then CPUs, then accelerators.
 *
 * A selector is terms joined by ';', each an adapter or "[!][adapter:]device[,device]...". The adapter may be
 * '*'; a device is '*', an index, "cpu", "gpu" or "accelerator". Terms with '!' discard, and win; alone, they
 * discard from all devices. A known back end that is absent, such as hip, matches nothing. NULL or blank text
 * uses MQY_DEVICES, else ONEAPI_DEVICE_SELECTOR, else all devices. Sub-devices are listed only where a term
 * asks for them, as "level_zero:0.1" does.
 *
 * *count is the number that match, which may exceed capacity or be zero. Devices are not counted objects:
 * they last as long as the library. devices may be NULL if capacity is 0. A malformed selector or an unknown
 * adapter, here or in the setting, is MQY_ERROR_INVALID_ARGUMENT. A missing adapter in MQY_ADAPTERS is
 * MQY_ERROR_NOT_FOUND. An adapter that it asks for and that cannot start is reported once on stderr. */
MQY_API mqy_result mqy_device_list(const char *selector, mqy_device **devices, size_t capacity,
                                   size_t *count);

/* Fills in info, whose struct_size the caller has set. */
MQY_API mqy_result mqy_device_describe(const mqy_device *device, mqy_device_info *info);

/* Its strings last as long as the library. */
typedef struct mqy_adapter_info {
    size_t struct_size;
    const char *name;
    const char *path;
    const char *skip_reason; /* NULL: the adapter is in use */
    size_t device_count;
} mqy_adapter_info;

/* Describes the index-th adapter that was tried, skipped ones included. MQY_ERROR_NOT_FOUND follows
 * the last. */
MQY_API mqy_result mqy_adapter_describe(size_t index, mqy_adapter_info *info);

#ifdef __cplusplus
}
#endif

#endif
