/* A library to preload, which raises the signal INTERRUPT_SIGNAL in the first read or write of a file whose
 * path contains INTERRUPT_AT. The handler has run before that call goes on. */
#undef _FORTIFY_SOURCE

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void interrupt_if_due(int descriptor)
{
    static atomic_flag has_raised = ATOMIC_FLAG_INIT;
    const char *part = getenv("INTERRUPT_AT");
    const char *number = getenv("INTERRUPT_SIGNAL");
    char link[64];
    char path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (!part || !number || readlink(link, path, sizeof path - 1) <= 0 || !strstr(path, part) ||
        atomic_flag_test_and_set(&has_raised))
        return;
    /* Workers block signals, and another thread would take this one at a time of its own. */
    sigset_t none;
    sigset_t before;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, &before);
    raise((int)strtol(number, NULL, 10));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

ssize_t pread(int descriptor, void *to, size_t size, off_t offset)
{
    interrupt_if_due(descriptor);
    return syscall(SYS_pread64, descriptor, to, size, offset);
}

ssize_t pwrite(int descriptor, const void *from, size_t size, off_t offset)
{
    interrupt_if_due(descriptor);
    return syscall(SYS_pwrite64, descriptor, from, size, offset);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
