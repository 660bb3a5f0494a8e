#include "interrupt.h"

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static atomic_int noted;
/* A copy, since the handler may run on a driver's thread while the original is being freed. */
static char leftover[PATH_MAX];
static atomic_bool has_leftover;

static void die_of(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

static void note_signal(int number)
{
    if (atomic_exchange(&noted, number) == 0)
        return;
    if (has_leftover)
        unlink(leftover);
    die_of(number);
}

void interrupt_watch(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction ours = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigemptyset(&ours.sa_mask);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction before;
        /* What nohup or a shell has told us to ignore stays ignored. */
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &ours, NULL);
    }
}

mqy_result interrupt_check(void)
{
    return noted == 0 ? MQY_OK : FAIL(MQY_ERROR_CANCELLED, "interrupted");
}

void interrupt_set_leftover(const char *path)
{
    has_leftover = false;
    if (path)
        has_leftover = (size_t)snprintf(leftover, sizeof leftover, "%s", path) < sizeof leftover;
}

void interrupt_resend(void)
{
    if (noted != 0)
        die_of(noted);
}
