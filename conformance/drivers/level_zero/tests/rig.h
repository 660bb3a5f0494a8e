/* Correct use of Level Zero, in few words. A helper that returns no result asserts success. */
#ifndef MEMQUAY_DRIVERS_LEVEL_ZERO_TESTS_RIG_H
#define MEMQUAY_DRIVERS_LEVEL_ZERO_TESTS_RIG_H

#include "base/support.h"
#include "harness/scenario.h"
#include "kernels/kernel_jobs.h"

#include <level_zero/ze_api.h>

#define OK(call) assert_int_equal(call, ZE_RESULT_SUCCESS)

/* The last three arguments of a call that appends. */
#define NO_EVENTS NULL, 0, NULL
#define SIGNALLING(event) event, 0, NULL
#define AFTER(event) NULL, 1, &(event)

enum {
    COMPUTE_GROUP,
    MAIN_GROUP,
    LINK_GROUP
};

enum {
    BUFFER_SIZE = 4096,
    WORK_GROUP_SIZE = 64
};

/* Helpers make their objects in this context and for this device; a scenario may change either. */
extern struct rig {
    ze_driver_handle_t driver, unwrapped_driver;
    ze_device_handle_t device, second_device;
    ze_context_handle_t context;
    ze_command_list_handle_t list;      /* on the compute group */
    ze_event_handle_t gate;             /* work that waits for it stays pending */
    unsigned char *on_device, *on_host; /* BUFFER_SIZE each */
    ze_result_t (*import)(ze_driver_handle_t, void *, size_t);
    ze_result_t (*release_import)(ze_driver_handle_t, void *);
    ze_result_t (*import_base)(ze_driver_handle_t, void *, void **);
} rig;

extern const scenario command_misuse[], event_misuse[], memory_misuse[], object_misuse[], image_misuse[];
extern const scenario hardware[], image_use[], known_faults[], ordering[], paging[], transfers[];

void rig_start(void);

/* Ends the scenario if the loader wraps handles. */
void skip_if_wrapped(void);

ze_context_handle_t new_context(void);
ze_command_list_handle_t new_list(uint32_t ordinal, uint32_t index);
ze_device_handle_t sub_device(uint32_t index);

/* For NULL, the pool covers every device. */
ze_event_pool_handle_t new_pool(ze_event_pool_flags_t flags, uint32_t count, ze_device_handle_t device);
ze_event_handle_t event_in(ze_event_pool_handle_t pool, uint32_t index, ze_event_scope_flags_t signal_scope);
ze_event_handle_t new_event(ze_event_scope_flags_t signal_scope);
void wait_for(ze_event_handle_t event);

/* Waits for everything in the list. */
void finish(ze_command_list_handle_t list);

ze_result_t allocate_on_device(size_t size, bool relaxes_limits, void **pointer);
void *device_memory(size_t size);
void *host_memory(size_t size);
void *shared_memory(size_t size);

/* These two append without events. */
void copy(ze_command_list_handle_t list, void *to, const void *from, size_t size);
void fill(ze_command_list_handle_t list, void *to, size_t pattern_size, size_t size); /* with 1, 2, 3... */

/* Keeps later commands of rig.list pending, until rig.gate is signalled. */
void close_gate(void);

ze_module_desc_t describe_module(const char *build_flags);
ze_module_handle_t new_module(const char *build_flags);
ze_kernel_handle_t kernel_in(ze_module_handle_t module, const char *name);
void set_arguments(ze_kernel_handle_t kernel, void *to, const void *from, const void *job, size_t job_size);
void launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel, uint32_t groups);

/* The fill kernel, set up to write "abcabc..." with one group. */
ze_kernel_handle_t fill_kernel(const char *build_flags, void *to, size_t size);

#endif
