/* Sweeps: each fails the Nth call of one kind in one scenario, and raises N until a trial meets no fault. */
#include "leaks.h"
#include "scenarios/scenarios.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define USAGE                                                                    \
    "usage: memquay-faults [--adapter NAME] KIND [SCENARIO [once|onward [N]]]\n" \
    "KIND is allocation, adapter, work, system, loss-0 or loss-1. See docs/fault-tests.md.\n"

enum {
    WATCHDOG_SECONDS = 30,
    MOST_FAILURES_OF_SWEEP = 3,
    EXIT_USAGE = 2
};

static const char *const kind_names[FAULT_KIND_COUNT] = {"allocation", "adapter", "work",
                                                         "system",     "loss-0",  "loss-1"};

typedef struct options {
    const char *adapter, *scenario, *mode;
    fault_kind kind;
    unsigned long only_number, stride;
    char folder[PATH_MAX / 2];
} options;

/* Shared with the processes that run the trials, so that it outlives a crash. */
typedef struct progress {
    fault_plan plan;
    unsigned long trials;
    bool is_over;
} progress;

static const char *mode_name(bool persists)
{
    return persists ? "onward" : "once";
}

static _Noreturn void run_trials(const options *given, const scenario *chosen, progress *sweep)
{
    trial_prepare_process(chosen, given->adapter, given->folder);
    do {
        alarm(WATCHDOG_SECONDS);
        sweep->is_over = !trial_run(sweep->plan) || given->only_number;
        sweep->trials++;
        sweep->plan.number += given->stride;
    } while (!sweep->is_over && !chosen->is_first_use);
    _exit(EXIT_SUCCESS);
}

static void report_failure(const options *given, const scenario *chosen, const fault_plan *plan, int status)
{
    if (WIFSIGNALED(status))
        fprintf(stderr, "%s\n", WTERMSIG(status) == SIGALRM ? "it hung" : strsignal(WTERMSIG(status)));
    fprintf(stderr, "FAILED: memquay-faults %s%s%s%s %s %s %lu\n", given->adapter ? "--adapter " : "",
            given->adapter ? given->adapter : "", given->adapter ? " " : "", kind_names[plan->kind],
            chosen->name, mode_name(plan->persists), plan->number);
}

/* Returns how many trials have failed. */
static unsigned run_sweep(const options *given, const scenario *chosen, bool persists, progress *sweep)
{
    /* A sample starts elsewhere in each sweep, since scenarios start alike. */
    static unsigned long sweeps;
    unsigned long first = given->only_number ? given->only_number : 1 + sweeps++ % given->stride;
    *sweep = (progress){.plan = {given->kind, first, persists, .shows_stack = given->only_number > 0}};
    unsigned failures = 0;
    while (!sweep->is_over && failures < MOST_FAILURES_OF_SWEEP) {
        pid_t child = fork();
        if (child == 0)
            run_trials(given, chosen, sweep);
        int status = 0;
        if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
            continue;
        report_failure(given, chosen, &sweep->plan, status);
        failures++;
        sweep->plan.number += given->stride;
        sweep->is_over = given->only_number > 0;
    }
    /* With every N, the first trial meets a fault unless the injection is broken. */
    if (failures == 0 && sweep->trials == 1 && first == 1 && !given->only_number) {
        fprintf(stderr, "FAILED: no %s fault struck in %s\n", kind_names[given->kind], chosen->name);
        failures++;
    }
    printf("%-10s %-20s %-6s %4lu trials\n", kind_names[given->kind], chosen->name, mode_name(persists),
           sweep->trials);
    fflush(stdout);
    return failures;
}

static bool is_wanted(const options *given, const scenario *candidate, bool persists)
{
    if ((given->scenario && strcmp(given->scenario, candidate->name) != 0) ||
        (given->mode && strcmp(given->mode, mode_name(persists)) != 0))
        return false;
    if (given->adapter && (candidate->adapter || candidate->setting || candidate->is_first_use))
        return false; /* those are about the host adapter's forms */
    if (candidate->only_allocation)
        return given->kind == FAULT_ALLOCATION;
    if (given->kind == FAULT_SYSTEM)
        return candidate->uses_files;
    return persists || given->kind < FAULT_LOSS_0;
}

static bool parse_number(const char *text, unsigned long *number)
{
    char *end;
    *number = strtoul(text, &end, 10);
    return *number > 0 && *number < UINT32_MAX && *end == '\0';
}

static bool parse_options(int count, char **words, options *given)
{
    if (count > 2 && strcmp(words[1], "--adapter") == 0) {
        given->adapter = words[2];
        count -= 2;
        words += 2;
    }
    if (count < 2 || count > 5)
        return false;
    while (given->kind < FAULT_KIND_COUNT && strcmp(words[1], kind_names[given->kind]) != 0)
        given->kind++;
    given->scenario = count > 2 ? words[2] : NULL;
    given->mode = count > 3 ? words[3] : NULL;
    const char *stride = getenv("MEMQUAY_FAULT_STRIDE");
    return given->kind < FAULT_KIND_COUNT &&
           parse_number(stride && stride[0] ? stride : "1", &given->stride) &&
           (count < 5 || parse_number(words[4], &given->only_number));
}

int main(int count, char **words)
{
    options given = {0};
    if (!parse_options(count, words, &given)) {
        fputs(USAGE, stderr);
        return EXIT_USAGE;
    }
    const char *temporary = getenv("TMPDIR");
    snprintf(given.folder, sizeof given.folder, "%s/memquay-faults-XXXXXX", temporary ? temporary : "/tmp");
    progress *sweep = mmap(NULL, sizeof *sweep, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (sweep == MAP_FAILED || !mkdtemp(given.folder)) {
        perror(given.folder);
        return EXIT_FAILURE;
    }
    unsigned sweeps = 0;
    unsigned failures = 0;
    for (const scenario *next = scenarios; next->name; next++) {
        for (int persists = 0; persists <= 1; persists++) {
            if (!is_wanted(&given, next, persists))
                continue;
            sweeps++;
            failures += run_sweep(&given, next, persists, sweep);
        }
    }
    empty_folder(given.folder);
    rmdir(given.folder);
    if (sweeps == 0)
        fputs("no sweep matches\n" USAGE, stderr);
    return sweeps == 0 ? EXIT_USAGE : failures > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
