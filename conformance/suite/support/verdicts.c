/* cmocka tells nobody how a test has ended, so each of a test's three functions is wrapped. One that fails
 * or skips does not return. */
#include "verdicts.h"

#include "results.h"

typedef struct progress {
    const struct CMUnitTest *test; /* NULL between tests */
    const char *lacking_feature, *machines_reason;
    bool has_run, is_torn_down;
} progress;

static const char *open_topic;
static progress current;
static test_counts counts;

static void report(const char *result, const char *detail)
{
    if (open_topic)
        write_result(open_topic, result, current.test->name, detail);
}

static void count_as(unsigned *count, const char *result, const char *detail)
{
    ++*count;
    report(result, detail);
    current = (progress){0};
}

static void close_test(void)
{
    if (current.is_torn_down && current.has_run)
        count_as(&counts.passed, RESULT_PASSED, "");
    else if (current.is_torn_down && current.lacking_feature)
        count_as(&counts.unsupported, RESULT_UNSUPPORTED, current.lacking_feature);
    else if (current.is_torn_down && current.machines_reason)
        count_as(&counts.skipped, RESULT_SKIPPED, current.machines_reason);
    else if (current.test)
        count_as(&counts.failed, RESULT_FAILED, "");
}

static int set_up_test(void **state)
{
    close_test(); /* one whose set-up or tear-down has failed */
    current.test = *state;
    report(RESULT_STARTED, "");
    *state = current.test->initial_state;
    return current.test->setup_func ? current.test->setup_func(state) : 0;
}

static void run_body(void **state)
{
    current.test->test_func(state);
    current.has_run = true;
}

static int tear_down_test(void **state)
{
    int status = current.test->teardown_func ? current.test->teardown_func(state) : 0;
    current.is_torn_down = status == 0;
    close_test();
    return status;
}

int run_recorded(const char *name, const struct CMUnitTest *tests, size_t count, CMFixtureFunction set_up,
                 CMFixtureFunction tear_down)
{
    struct CMUnitTest *wrapped = calloc(count, sizeof *wrapped);
    if (!wrapped)
        abort();
    for (size_t i = 0; i < count; i++)
        wrapped[i] =
            (struct CMUnitTest){tests[i].name, run_body, set_up_test, tear_down_test, (void *)&tests[i]};
    int failed = _cmocka_run_group_tests(name, wrapped, count, set_up, tear_down);
    close_test();
    free(wrapped);
    return failed;
}

static _Noreturn void skip_for(const char *reason, const char *file, int line)
{
    print_message("[  REASON  ] %s\n", reason);
    _skip(file, line);
    abort();
}

void end_as_unsupported(feature lacking, const char *file, int line)
{
    if (lacks_are_declared() && !is_declared_lacking(lacking)) {
        print_error("The test cannot run: %s. If that is as it should be, add \"%s: %s\" to %s\n",
                    feature_reason(lacking), lacks_profile(), feature_name(lacking), lacks_file());
        _fail(file, line);
    }
    current.lacking_feature = feature_name(lacking);
    skip_for(feature_reason(lacking), file, line);
}

void end_as_skipped(const char *reason, const char *file, int line)
{
    current.machines_reason = reason;
    skip_for(reason, file, line);
}

void verdicts_open(const char *topic)
{
    open_topic = topic;
}

test_counts verdicts_so_far(void)
{
    return counts;
}
