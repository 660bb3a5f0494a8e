#include "stream.h"

#include "base/signal_mask.h"
#include "host.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct batch {
    struct batch *next;
    host_step *step;
    size_t item_size, count;
    max_align_t items[];
} batch;

struct host_stream {
    pthread_t thread;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    batch *first, *last; /* the first stays listed while it runs */
    bool closing;
};

static void *stream_main(void *argument)
{
    host_stream *stream = argument;
    pthread_setname_np(pthread_self(), "memquay-host");
    pthread_mutex_lock(&stream->lock);
    while (stream->first || !stream->closing) {
        batch *work = stream->first;
        if (!work) {
            pthread_cond_wait(&stream->changed, &stream->lock);
            continue;
        }
        pthread_mutex_unlock(&stream->lock);
        for (size_t i = 0; i < work->count; i++)
            work->step((const char *)work->items + i * work->item_size);
        pthread_mutex_lock(&stream->lock);
        stream->first = work->next;
        free(work);
    }
    pthread_mutex_unlock(&stream->lock);
    return NULL;
}

host_stream *host_stream_create(void)
{
    host_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return NULL;
    *stream = (host_stream){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    if (thread_create_masked(&stream->thread, stream_main, stream) == 0)
        return stream;
    free(stream);
    return NULL;
}

void host_stream_destroy(host_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    stream->closing = true;
    pthread_cond_signal(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    pthread_join(stream->thread, NULL);
    pthread_cond_destroy(&stream->changed);
    pthread_mutex_destroy(&stream->lock);
    free(stream);
}

bool host_stream_is_idle(host_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    bool idle = !stream->first;
    pthread_mutex_unlock(&stream->lock);
    return idle;
}

mqy_result host_stream_push(host_stream *stream, host_step *step, const void *items, size_t item_size,
                            size_t count)
{
    batch *work = malloc(sizeof *work + item_size * count);
    if (!work)
        return host_no_memory("work on a stream");
    *work = (batch){.step = step, .item_size = item_size, .count = count};
    memcpy(work->items, items, item_size * count);
    pthread_mutex_lock(&stream->lock);
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    pthread_cond_signal(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    return MQY_OK;
}
