/* The software Level Zero driver: its devices and contexts, and what all of its entry points share. */
#ifndef MEMQUAY_DRIVERS_LEVEL_ZERO_DRIVER_H
#define MEMQUAY_DRIVERS_LEVEL_ZERO_DRIVER_H

#include "engine/handles.h"
#include "engine/operation.h"
#include "level_zero/releases.h"

#include <level_zero/ze_ddi.h>

enum {
    MOST_DEVICES = 3, /* with sub-devices */
    MOST_GROUPS = 3,
    MOST_QUEUES = 7, /* in a group */
    LONGEST_PATTERN = 128,
    LARGEST_WORK_GROUP = 1024
};

typedef struct queue_group {
    const char *engine; /* as in the record */
    bool computes;
    uint32_t queues;
    size_t longest_pattern;
} queue_group;

typedef struct profile {
    const char *name;
    uint32_t devices, sub_devices;
    queue_group groups[MOST_GROUPS]; /* those unused have no queues */
    uint64_t largest_allocation;
    bool is_integrated, has_images, has_imports, has_peer_access;
    bool imports_read_only_pages; /* which Intel's driver does not */
    bool has_short_host_blits;    /* of 512 rows */
    uint32_t release;
} profile;

/* A set of devices, a bit for each. */
typedef uint32_t device_set;

typedef struct submission {
    uint64_t number; /* from one, through all devices; zero for none */
    pthread_t thread;
} submission;

typedef struct device {
    char name[8]; /* "0", or "0.1" for a sub-device */
    uint32_t index;
    struct device *root; /* itself, unless it is a sub-device */
    device_set self;
    device_set family;      /* with its sub-devices */
    device_set peers_asked; /* the roots that zeDeviceCanAccessPeer was asked about, for a root */
    memory_budget memory;   /* charged at an allocation's first use */
    submission newest[MOST_GROUPS][MOST_QUEUES];
} device;

typedef struct context {
    ze_context_handle_t handle;
    size_t allocations, lists, pools, modules, images, samplers, reservations, pages;
    uint64_t commands;        /* how many were appended, which numbers them from one */
    uint64_t last_host_flush; /* the number of the last that signals with host scope */
} context;

/* The driver's handle is its address, and so is a device's. zeInit fills it in. */
typedef struct driver {
    const profile *profile;
    uint32_t release; /* whose version and faults it has */
    device devices[MOST_DEVICES];
    uint32_t device_count;
    uint64_t start_time;
} driver;

extern driver the_driver;

/* The one that MEMQUAY_ZE_PROFILE names. Otherwise it explains, and returns NULL. */
const profile *profile_from_environment(uint32_t *release);
uint32_t profile_group_count(const profile *hardware);

/* Each of these is a violation unless the handle is live. */
void check_driver(ze_driver_handle_t handle);
device *device_of(ze_device_handle_t handle) __attribute__((returns_nonnull));
context *context_of(ze_context_handle_t handle) __attribute__((returns_nonnull));

void check_structure(ze_structure_type_t found, ze_structure_type_t expected);
void check_same_context(const context *expected, const context *found, const char *what);
void check_no_children(const char *parent, size_t count, const char *children);

/* The API's way to list things: sets the count, and returns how many items to store. */
uint32_t items_to_store(uint32_t *count, const void *items, uint32_t available);

/* These two need no lock. */
uint64_t device_timestamp(void);
bool device_has_hung(void);

/* Memory as work on the device sees it, after every check that the device may use it. */
operand reach_memory(const context *owner, const device *user, const void *pointer, extent area);

/* As xe does, and Linux's i915 does not. */
bool kernel_binds_memory(void);
/* Work needs the memory, so device memory must now fit. Accepts NULL. */
void commit_memory(allocation *memory);
/* Frees an allocation, or an image's pixels. */
void release_memory(allocation *memory);

/* An import function by its name, or NULL. */
void *import_function(const char *name);

/* Each file enters its functions in the loader's tables. */
void enter_global_functions(ze_global_dditable_t *table);
void enter_driver_functions(ze_driver_dditable_t *table);
void enter_device_functions(ze_device_dditable_t *table);
void enter_context_functions(ze_context_dditable_t *table);
void enter_memory_functions(ze_mem_dditable_t *table);
void enter_physical_memory_functions(ze_physical_mem_dditable_t *table);
void enter_virtual_memory_functions(ze_virtual_mem_dditable_t *table);
void enter_pool_functions(ze_event_pool_dditable_t *table);
void enter_event_functions(ze_event_dditable_t *table);
void enter_list_functions(ze_command_list_dditable_t *table);
void enter_transfer_functions(ze_command_list_dditable_t *table);
void enter_image_copy_functions(ze_command_list_dditable_t *table);
void enter_launch_function(ze_command_list_dditable_t *table);
void enter_module_functions(ze_module_dditable_t *table);
void enter_build_log_functions(ze_module_build_log_dditable_t *table);
void enter_kernel_functions(ze_kernel_dditable_t *table);
void enter_image_functions(ze_image_dditable_t *table);
void enter_sampler_functions(ze_sampler_dditable_t *table);

#endif
