#include "base/reaper.h"

#include "base/process.h"

#include <pthread.h>

/* The lock guards these. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_arrived = PTHREAD_COND_INITIALIZER;
static reaper_job *arrivals;
static reaper_job **arrivals_end = &arrivals;
static bool started;

/* The thread's own. */
static reaper_job *jobs;
static _Thread_local bool is_reaper;

/* Returns the list's end. */
static reaper_job **step_all(void)
{
    reaper_job **link = &jobs;
    while (*link) {
        reaper_job *next = (*link)->next;
        if ((*link)->step(*link))
            *link = next;
        else
            link = &(*link)->next;
    }
    return link;
}

static void reaper_main(void *unused)
{
    (void)unused;
    is_reaper = true;
    for (backoff wait = {0};;) {
        reaper_job **end = step_all();
        pthread_mutex_lock(&lock);
        while (!jobs && !arrivals)
            pthread_cond_wait(&job_arrived, &lock);
        *end = arrivals;
        arrivals = NULL;
        arrivals_end = &arrivals;
        pthread_mutex_unlock(&lock);
        if (*end)
            wait = (backoff){0};
        else
            backoff_pause(&wait);
    }
}

mqy_result reaper_start(void)
{
    pthread_mutex_lock(&lock);
    mqy_result result = started ? MQY_OK : process_start_thread("memquay-reaper", reaper_main, NULL);
    started = result == MQY_OK;
    pthread_mutex_unlock(&lock);
    return result;
}

void reaper_add(reaper_job *job)
{
    job->next = NULL;
    pthread_mutex_lock(&lock);
    *arrivals_end = job;
    arrivals_end = &job->next;
    pthread_cond_signal(&job_arrived);
    pthread_mutex_unlock(&lock);
}

bool reaper_is_this_thread(void)
{
    return is_reaper;
}
