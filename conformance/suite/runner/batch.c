#include "batch.h"

#include "choice.h"
#include "job.h"
#include "results.h"
#include "suite/support/fixture.h"
#include "suite/topics.h"
#include "tally.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define ROW "%-18s %6u %12u %7u %8u"

typedef struct batch {
    batch_limits limits;
    char folder[PATH_MAX / 2];
    job *jobs;
    size_t count, started, ended, skipped;
    test_counts total;
    bool is_lacking[FEATURE_COUNT];
    const char **failed_names;
    size_t failed_count;
} batch;

static volatile sig_atomic_t ending_signal;

static void note_signal(int number)
{
    ending_signal = number;
}

static void give_up_on_adapters(int number)
{
    (void)number;
    static const char message[] = "FAILED: the adapters did not load within the time limit\n";
    ssize_t written = write(STDOUT_FILENO, message, sizeof message - 1);
    (void)written;
    _exit(EXIT_FAILURE);
}

static int choose_device_in_time(unsigned seconds)
{
    signal(SIGALRM, give_up_on_adapters);
    alarm(seconds);
    int status = choose_device("topics");
    alarm(0);
    return status;
}

/* All can run, or none does: a pass must not rest on a part of them. */
static int choose_topics(batch *self, char **names, size_t count)
{
    int status = choose_device_in_time(self->limits.seconds);
    for (size_t i = 0; i < count; i++)
        self->jobs[self->count++].name = names[i];
    for (size_t i = 0; count == 0 && status == EXIT_SUCCESS && i < topic_count; i++) {
        if (topics[i].kind != SCENARIO && topic_is_for(&topics[i], device_info(the.device).adapter))
            self->jobs[self->count++].name = topics[i].name;
    }
    const topic *chosen;
    for (size_t i = 0; status == EXIT_SUCCESS && i < self->count; i++)
        status = choose_topic(self->jobs[i].name, &chosen);
    return status;
}

static int due_status(const job *ended, const tally *found)
{
    return judge_topic(find_topic(ended->name, device_info(the.device).adapter), found->counts);
}

/* Whether the topic has gone wrong in a way that no failed test accounts for. */
static bool find_mishap(const job *ended, const tally *found, bool is_late, char *words, size_t size)
{
    int status = WEXITSTATUS(ended->status);
    if (is_late)
        snprintf(words, size, "it passed the time limit");
    else if (!WIFEXITED(ended->status))
        snprintf(words, size, "it died of signal %d (%s)", WTERMSIG(ended->status),
                 strsignal(WTERMSIG(ended->status)));
    else if (found->open_test[0] || status != due_status(ended, found))
        snprintf(words, size, "it exited with status %d", status);
    else if (status == EXIT_FAILURE && found->counts.failed == 0)
        snprintf(words, size, "it passed no test");
    else
        return false;
    return true;
}

static void print_output(FILE *output)
{
    char *line = NULL;
    size_t capacity = 0;
    rewind(output);
    while (getline(&line, &capacity, output) > 0)
        printf("    | %.*s\n", (int)strcspn(line, "\n"), line);
    free(line);
}

static void print_reasons(const tally *found)
{
    for (feature each = 0; each < FEATURE_COUNT; each++) {
        if (found->unsupported[each] > 0)
            printf("    %u unsupported: %s\n", found->unsupported[each], feature_reason(each));
    }
    for (const skip_reason *each = found->skips; each < found->skips + found->skip_count; each++)
        printf("    %u skipped: %s\n", each->tests, each->text);
}

static void add_to_total(batch *self, const tally *found)
{
    self->total.passed += found->counts.passed;
    self->total.unsupported += found->counts.unsupported;
    self->total.failed += found->counts.failed;
    self->total.skipped += found->counts.skipped;
    for (feature each = 0; each < FEATURE_COUNT; each++)
        self->is_lacking[each] |= found->unsupported[each] > 0;
}

static void report(batch *self, const job *ended, double seconds, bool is_late)
{
    tally found;
    char mishap[LONGEST_TEXT];
    tally_read(ended->results, &found);
    bool has_mishap = find_mishap(ended, &found, is_late, mishap, sizeof mishap);
    found.counts.failed += has_mishap;
    test_counts counts = found.counts;
    printf(ROW " %8.1f\n", ended->name, counts.passed, counts.unsupported, counts.failed, counts.skipped,
           seconds);
    print_reasons(&found);
    if (has_mishap) {
        printf("    %s%s%s\n", mishap, found.open_test[0] ? ", in " : "", found.open_test);
        write_result(ended->name, RESULT_FAILED, found.open_test[0] ? found.open_test : "*", mishap);
    }
    if (counts.failed > 0) {
        print_output(ended->output);
        self->failed_names[self->failed_count++] = ended->name;
    }
    self->skipped += due_status(ended, &found) == EXIT_SKIPPED;
    add_to_total(self, &found);
}

static void end_if_due(batch *self, job *running)
{
    double seconds = job_seconds(running);
    bool has_exited = job_has_exited(running);
    if (!has_exited && seconds < self->limits.seconds)
        return;
    job_stop(running);
    report(self, running, seconds, !has_exited);
    job_close(running);
    self->ended++;
}

/* Returns whether all have run. */
static bool run_jobs(batch *self)
{
    while (self->ended < self->count && !ending_signal) {
        while (self->started < self->count && self->started - self->ended < self->limits.jobs) {
            if (!job_start(&self->jobs[self->started++], self->folder))
                return false;
        }
        fflush(stdout);
        usleep(10000);
        for (job *each = self->jobs; each < self->jobs + self->started; each++) {
            if (each->process)
                end_if_due(self, each);
        }
    }
    return self->ended == self->count;
}

static void suggest_declaration(const batch *self)
{
    printf(
        "Nothing is declared, so no test fails for lack of a feature. To allow only these lacks, put this\n"
        "line in a file, and name that with --lacks:\n    %s:",
        lacks_profile());
    for (feature each = 0; each < FEATURE_COUNT; each++) {
        if (self->is_lacking[each])
            printf(" %s", feature_name(each));
    }
    putchar('\n');
}

static int print_verdict(const batch *self)
{
    printf(ROW "\n", "total", self->total.passed, self->total.unsupported, self->total.failed,
           self->total.skipped);
    if (!lacks_are_declared() && self->total.unsupported > 0)
        suggest_declaration(self);
    size_t passed = self->count - self->skipped;
    if (self->failed_count > 0)
        printf("FAILED");
    else if (passed > 0)
        printf("PASSED %zu topic%s", passed, passed == 1 ? "" : "s");
    else
        printf("SKIPPED every topic");
    for (size_t i = 0; i < self->failed_count; i++)
        printf(" %s", self->failed_names[i]);
    putchar('\n');
    return self->failed_count > 0 ? EXIT_FAILURE : passed > 0 ? EXIT_SUCCESS : EXIT_SKIPPED;
}

static int run_and_report(batch *self)
{
    /* The jobs are outside the terminal's process group, so its signals do not reach them. */
    static const int endings[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (signal(endings[i], note_signal) == SIG_IGN)
            signal(endings[i], SIG_IGN);
    }
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, exit statuses would be lost */
    print_heading("Topics", the.partner != NULL);
    printf("%-18s %6s %12s %7s %8s %8s\n", "topic", "passed", "unsupported", "failed", "skipped", "seconds");
    if (run_jobs(self))
        return print_verdict(self);
    for (job *each = self->jobs; each < self->jobs + self->started; each++) {
        if (each->process) {
            job_stop(each);
            job_close(each);
        }
    }
    return ending_signal ? 128 + ending_signal : EXIT_FAILURE;
}

int run_batch(char **names, size_t count, batch_limits limits)
{
    size_t most = max_u64(count, topic_count);
    batch self = {limits, .jobs = calloc(most, sizeof(job)), .failed_names = calloc(most, sizeof(char *))};
    if (!self.jobs || !self.failed_names)
        abort();
    const char *temporary = getenv("TMPDIR");
    snprintf(self.folder, sizeof self.folder, "%s", temporary && temporary[0] ? temporary : "/tmp");
    int status = choose_topics(&self, names, count);
    if (status == EXIT_SUCCESS)
        status = run_and_report(&self);
    free(self.jobs);
    free(self.failed_names);
    return status;
}
