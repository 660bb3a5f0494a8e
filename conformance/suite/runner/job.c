#include "job.h"

#include "remove_folder.h"
#include "suite/support/fixture.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static bool open_output(job *self)
{
    int descriptor = memfd_create("output", MFD_CLOEXEC);
    if (descriptor < 0)
        return false;
    self->output = fdopen(descriptor, "a+");
    if (!self->output)
        close(descriptor);
    return self->output != NULL;
}

static bool spawn(job *self)
{
    char program[PATH_MAX] = "";
    char results[2 * PATH_MAX];
    snprintf(results, sizeof results, "%s/results", self->folder);
    self->results = fopen(results, "w+e");
    if (!self->results || readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        return false;
    const char *words[] = {program,     "--device", the.selector, "--with", the.partners_selector,
                           "--results", results,    self->name,   NULL};
    int output = fileno(self->output);
    setenv("TMPDIR", self->folder, 1);
    setenv("CMOCKA_MESSAGE_OUTPUT", "stdout", 1);
    pid_t child = fork();
    if (child < 0)
        return false;
    setpgid(child, child); /* on both sides, since either may run first */
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        execv(program, (char **)words);
        _exit(127);
    }
    self->process = child;
    self->start_time = now();
    return true;
}

bool job_start(job *self, const char *parent)
{
    snprintf(self->folder, sizeof self->folder, "%s/memquay-topic-XXXXXX", parent);
    bool has_folder = mkdtemp(self->folder) != NULL;
    /* A test that root runs enters it as another user. */
    if (has_folder && chmod(self->folder, 0711) == 0 && open_output(self) && spawn(self))
        return true;
    fprintf(stderr, "memquay-conformance: cannot start %s in %s: %s\n", self->name, parent, strerror(errno));
    job_close(self);
    if (has_folder)
        remove_folder(self->folder);
    return false;
}

double job_seconds(const job *self)
{
    return now() - self->start_time;
}

/* It is not reaped yet, so that its group's number stays its own. */
bool job_has_exited(const job *self)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)self->process, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

void job_stop(job *self)
{
    kill(-self->process, SIGKILL);
    self->status = -1;
    TEMP_FAILURE_RETRY(waitpid(self->process, &self->status, 0));
    self->process = 0;
    remove_folder(self->folder);
}

void job_close(job *self)
{
    if (self->output)
        fclose(self->output);
    if (self->results)
        fclose(self->results);
}
