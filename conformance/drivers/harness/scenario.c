#include "harness/scenario.h"

#include "results.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_SCENARIOS = 256,
    SECONDS_ALLOWED = 60
};

static const scenario_suite *current_suite;

static _Noreturn void play(const scenario *played, FILE *output)
{
    dup2(fileno(output), STDOUT_FILENO);
    dup2(fileno(output), STDERR_FILENO);
    setvbuf(stdout, NULL, _IONBF, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    alarm(SECONDS_ALLOWED);
    /* Otherwise cmocka would go on to the next test in this process. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    signal(SIGSEGV, SIG_DFL);
    setenv(current_suite->profile_variable, played->profile, 1);
    current_suite->start();
    if (played->run)
        played->run();
    exit(0);
}

static void check_scenario(void **state)
{
    const scenario *played = *state;
    FILE *output = tmpfile();
    assert_non_null(output);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        play(played, output);
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    char text[8192] = "";
    assert_true(pread(fileno(output), text, sizeof text - 1, 0) >= 0);
    fclose(output);

    if (WIFEXITED(status) && WEXITSTATUS(status) == NOT_APPLICABLE) {
        write_result(current_suite->name, RESULT_SKIPPED, played->name,
                     "the loader stands between the test and the driver");
        skip();
    }
    bool aborted = WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
    if (played->complaint ? !aborted || !strstr(text, played->complaint) : status != 0) {
        fputs(text, stderr);
        fail_msg("expected \"%s\", but the wait status is %#x",
                 played->complaint ? played->complaint : "a clean exit", (unsigned)status);
    }
}

int run_scenarios(const scenario_suite *suite, const char *wildcard)
{
    static struct CMUnitTest tests[MOST_SCENARIOS];
    size_t count = 0;
    for (const scenario *const *topic = suite->topics; *topic; topic++) {
        for (const scenario *each = *topic; each->name; each++) {
            assert_true(count < MOST_SCENARIOS);
            tests[count++] = (struct CMUnitTest){each->name, check_scenario, .initial_state = (void *)each};
        }
    }
    current_suite = suite;
    cmocka_set_test_filter(wildcard);
    return _cmocka_run_group_tests(suite->name, tests, count, NULL, NULL) != 0;
}
