#include "crew.h"

#include "output.h"

#include <pthread.h>

typedef struct member {
    pthread_t thread;
    pthread_rwlock_t *gate; /* held for writing until all members exist */
    crew_task *task;
    void *job;
    unsigned number;
    mqy_result result;
    char error[256]; /* a thread's last error goes with it */
} member;

static void *run_member(void *argument)
{
    member *self = argument;
    pthread_rwlock_rdlock(self->gate);
    pthread_rwlock_unlock(self->gate);
    self->result = self->task(self->job, self->number);
    if (self->result != MQY_OK)
        snprintf(self->error, sizeof self->error, "%s", mqy_last_error());
    return NULL;
}

mqy_result crew_time(unsigned count, crew_task *task, void *job, double *seconds)
{
    member members[LARGEST_CREW];
    pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
    unsigned started = 0;
    pthread_rwlock_wrlock(&gate);
    for (; started < count; started++) {
        members[started] = (member){.gate = &gate, .task = task, .job = job, .number = started};
        if (pthread_create(&members[started].thread, NULL, run_member, &members[started]) != 0)
            break;
    }
    double start = seconds_now();
    pthread_rwlock_unlock(&gate);
    for (unsigned i = 0; i < started; i++)
        pthread_join(members[i].thread, NULL);
    *seconds = seconds_now() - start;
    pthread_rwlock_destroy(&gate);

    for (unsigned i = 0; i < started; i++) {
        if (members[i].result != MQY_OK)
            return FAIL(members[i].result, "%s", members[i].error);
    }
    return started == count ? MQY_OK : FAIL_NO_MEMORY("the baseline's threads");
}
