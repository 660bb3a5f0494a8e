/* What the tests of the layers share. */
#ifndef MEMQUAY_CONFORMANCE_LAYERS_RIG_H
#define MEMQUAY_CONFORMANCE_LAYERS_RIG_H

#include "base/support.h"

#include <memquay/memquay.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define OK(call) assert_int_equal((call), MQY_OK)
#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

typedef struct rig {
    const char *selector;
    char folder[256];
    mqy_device *devices[2]; /* the one under test, and host:1 */
    mqy_context *context;
    mqy_queue *queues[2];
} rig;

extern rig the;

int rig_set_up(void **state);
int rig_tear_down(void **state);
/* In place of the present context and queues. The devices need not be given. */
void reopen(mqy_context_desc desc);
mqy_context *open_context(mqy_context_desc desc);
mqy_buffer *create_buffer(mqy_context *context, const char *name, uint64_t size);
/* It lasts until the next call. */
const char *in_folder(const char *name);
void assert_contains(const char *text, const char *words);

int run_validation(void);
int run_trace(void);
/* A whole program, which the validation tests start. */
int leak_and_exit(void);

#endif
