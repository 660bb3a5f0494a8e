/* The driver, as the tests of the Level Zero adapter use it themselves. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_LEVEL_ZERO_SUPPORT_H
#define MEMQUAY_CONFORMANCE_SUITE_LEVEL_ZERO_SUPPORT_H

#include "drivers/level_zero/census.h"
#include "drivers/level_zero/releases.h"
#include "level_zero/driver.h"
#include "suite/support/fixture.h"

#include <unistd.h>

#define ZE(function, ...) assert_int_equal(ze.function(__VA_ARGS__), ZE_RESULT_SUCCESS)

/* For alarm: a call that must not block, and a whole program. */
enum {
    BLOCKED_SECONDS = 8,
    HANG_SECONDS = 40
};

extern level_zero_driver ze;

/* NULL on any driver but the software one. */
take_census_function *find_census(void);
bool is_software_driver(void);
/* As Intel's driver numbers them. */
uint32_t driver_build(void);

ze_context_handle_t ze_context_in_use(void);
/* Of the first driver, and so of the device under test. */
ze_context_handle_t create_ze_context(void);
/* The caller frees it. */
char *allocate_ze_device_memory(ze_context_handle_t context, uint64_t size);

/* An event that the host signals, to stall native work. */
typedef struct native_gate {
    ze_event_pool_handle_t pool;
    ze_event_handle_t event;
} native_gate;

/* Skips the test where the driver cannot be stalled. */
native_gate create_gate(void);
native_gate create_event_with(ze_event_pool_flags_t flags, ze_event_scope_flags_t signal_scope);
void destroy_gate(native_gate gate);
/* The caller destroys it. */
ze_command_list_handle_t create_list(uint32_t ordinal);
ze_command_list_handle_t native_list(mqy_queue *queue);
/* An mqy_release_function, whose user is an event to signal. */
void signal_release(void *event, mqy_result result);

int run_level_zero_events(void);
int run_level_zero_handles(void);
int run_level_zero_images(void);
int run_level_zero_large(void);
int run_level_zero_memory(void);

#endif
