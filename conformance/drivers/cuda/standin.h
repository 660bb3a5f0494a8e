/* The stand-in libcuda: its devices and contexts, and what all of its entry points share.
 * What NVIDIA's driver refuses gets its error code. What it leaves undefined, or allows though Memquay must
 * not rely on it, is a violation. */
#ifndef MEMQUAY_DRIVERS_CUDA_STANDIN_H
#define MEMQUAY_DRIVERS_CUDA_STANDIN_H

#include "engine/handles.h"
#include "engine/operation.h"

/* The library exports what these declare, under the versioned names that cuda.h's macros give.
 * The definitions keep to its names for their parameters. */
#pragma GCC visibility push(default)
#include "cuda/driver.h"
CUresult CUDAAPI cuCtxCreate_v2(CUcontext *handle, unsigned flags, CUdevice ordinal);
#pragma GCC visibility pop

#define CHECK(call)                  \
    do {                             \
        CUresult checked = (call);   \
        if (checked != CUDA_SUCCESS) \
            return checked;          \
    } while (0)

/* An entry point starts with this, and holds the engine's lock from there on. */
#define ENTER_DRIVER()          \
    LOCK_ENGINE_UNTIL_RETURN(); \
    CHECK(check_caller(__func__))

enum {
    DEVICE_COUNT = 2
};

typedef struct device {
    CUdevice ordinal;
    const char *name; /* as in the record */
    memory_budget memory;
} device;

/* Its handle is its address. It is never freed, since threads may keep it on their stacks. */
typedef struct context {
    device *device;
    uint64_t id; /* new at each activation; zero while it is reset or destroyed */
    bool is_primary;
    size_t retains;
    struct resource *resources;
    struct stream *null_stream; /* made at its first use */
    size_t pending_commands;
    milestone idle;     /* reached when the last pending command retires */
    uint64_t *peer_ids; /* of the contexts whose memory it may access */
    size_t peer_count;
    struct context *next;
} context;

typedef struct resource_type {
    handle_type handle;
    void (*clean_up)(struct resource *self); /* NULL if there is nothing to do */
    bool outlives_reset; /* it is no context's, and is listed with one only so that a leak shows */
} resource_type;

/* The first member of whatever ends with its context. */
typedef struct resource {
    const resource_type *type;
    context *owner;
    void *handle;
    struct resource *next, **link;
} resource;

/* Calling the driver from here is a violation. */
extern _Thread_local bool is_in_host_function;

typedef struct profile {
    const char *name;
    bool has_peer_access;
    bool registers_read_only_memory;
    bool uses_host_page_tables;
    bool has_virtual_memory;
    bool refuses_exports; /* though its devices say that they have them */
    bool is_old; /* a driver for CUDA 12.0, which reads nothing that is marked as a later toolkit's */
} profile;

extern profile the_profile;

CUresult check_caller(const char *function);
CUresult find_device(CUdevice ordinal, device **found);

/* A violation unless it is a primary context, or another that has not been destroyed. */
context *context_of(CUcontext handle) __attribute__((returns_nonnull));
CUresult find_current_context(context **current);
/* A violation if another context is current. */
CUresult check_current(const context *owner, const char *what);

/* Zeroed, but for the resource at its start. */
void *resource_create(const resource_type *type, size_t size, context *owner);
void *resource_of(const resource_type *type, const void *handle);
void resource_destroy(resource *ended);
/* Destroys it by its handle, which needs its context to be current. */
CUresult resource_destroy_in_context(const resource_type *type, const void *handle);

bool devices_are_peers(const device *user, const device *holder);
/* Whether work of the context can address the allocation. */
bool context_reaches(const context *user, const allocation *memory);
bool context_has_peer(const context *user, const context *holder);
context *memory_owner(const allocation *memory);

/* Only a reservation has holes, or mappings that are closed to the device. These accept NULL. */
bool is_reservation(const allocation *memory);
bool is_mapped(const allocation *memory, CUdeviceptr address);
/* The least that the device has to any byte of the area. Shared memory counts as read-only. */
CUmemAccess_flags access_to(const allocation *memory, const device *user, extent area);
/* Whether pending work writes any of these bytes, which are where a reservation keeps them. */
bool is_being_written(const unsigned char *bytes, uint64_t size);

/* Memory behind a device pointer, for the driver's copies, which stage what their context does not reach. */
operand resolve_device_memory(const context *user, extent area);
/* Likewise for kernels and memsets, where being out of reach is a violation. */
operand reach_device_memory(const context *user, extent area);

/* For calls that are unsafe during a graph capture. A failure invalidates the captures that cause it. */
CUresult check_no_capture(void);
/* That, and the current context. */
CUresult begin_memory_change(context **current);

#endif
