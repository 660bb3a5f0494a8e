/* Starting threads that leave the program's signals to its own threads. */
#ifndef MEMQUAY_BASE_SIGNAL_MASK_H
#define MEMQUAY_BASE_SIGNAL_MASK_H

#include <pthread.h>
#include <signal.h>

/* As pthread_create. A fault that is blocked kills the process past any handler, and Intel's driver moves
 * shared memory in its handler. So those stay open. */
static inline int thread_create_masked(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

#endif
