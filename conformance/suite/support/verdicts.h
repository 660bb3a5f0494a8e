/* How a test can end, and the record of how each did. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SUPPORT_VERDICTS_H
#define MEMQUAY_CONFORMANCE_SUITE_SUPPORT_VERDICTS_H

#include "base/support.h"
#include "lacks.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Ends the test, since the device lacks the feature. It fails if the device's declaration does not say so. */
#define UNSUPPORTED(feature) end_as_unsupported((feature), __FILE__, __LINE__)
/* Ends the test as skipped, for a reason that no adapter can change: the file system, the kernel, the user.
 */
#define MACHINE_LACKS(reason) end_as_skipped((reason), __FILE__, __LINE__)

/* Those two are the only ways to skip, and every group of tests is recorded. */
#undef skip
#undef cmocka_run_group_tests
#define cmocka_run_group_tests(tests, set_up, tear_down) \
    run_recorded(#tests, (tests), COUNT_OF(tests), (set_up), (tear_down))

typedef struct test_counts {
    unsigned passed, unsupported, failed, skipped;
} test_counts;

_Noreturn void end_as_unsupported(feature lacking, const char *file, int line);
_Noreturn void end_as_skipped(const char *reason, const char *file, int line);

/* Returns how many have failed. The group's functions get no state. */
int run_recorded(const char *name, const struct CMUnitTest *tests, size_t count, CMFixtureFunction set_up,
                 CMFixtureFunction tear_down);

/* From now on, results are written under the topic's name. A scenario's are not: it is part of another test.
 */
void verdicts_open(const char *topic);
test_counts verdicts_so_far(void);

#endif
