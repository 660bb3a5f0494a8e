#include "toy_driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct toy_memory {
    size_t size;
    _Alignas(256) char bytes[];
};

/* One of: a copy, an event to signal, an event to wait for. */
typedef struct step {
    struct step *next;
    void *to;
    const void *from;
    size_t size;
    toy_event *signals, *awaits;
} step;

struct toy_stream {
    pthread_t thread;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    step *first, *last; /* the first stays listed while it runs */
    bool is_closing;
};

struct toy_event {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_pending;
};

static atomic_size_t used_bytes;

toy_memory *toy_allocate(size_t size)
{
    if (size > TOY_MEMORY_SIZE)
        return NULL;
    toy_memory *memory = NULL;
    if (atomic_fetch_add(&used_bytes, size) + size <= TOY_MEMORY_SIZE)
        memory = aligned_alloc(256, sizeof *memory + (size + 255) / 256 * 256);
    if (memory)
        memory->size = size;
    else
        used_bytes -= size;
    return memory;
}

void toy_free(toy_memory *memory)
{
    used_bytes -= memory->size;
    free(memory);
}

toy_event *toy_event_create(void)
{
    toy_event *event = malloc(sizeof *event);
    if (event)
        *event = (toy_event){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, false};
    return event;
}

void toy_event_destroy(toy_event *event)
{
    free(event);
}

static void set_pending(toy_event *event, bool is_pending)
{
    pthread_mutex_lock(&event->lock);
    event->is_pending = is_pending;
    pthread_cond_broadcast(&event->changed);
    pthread_mutex_unlock(&event->lock);
}

bool toy_event_is_pending(toy_event *event)
{
    pthread_mutex_lock(&event->lock);
    bool is_pending = event->is_pending;
    pthread_mutex_unlock(&event->lock);
    return is_pending;
}

void toy_event_wait(toy_event *event)
{
    pthread_mutex_lock(&event->lock);
    while (event->is_pending)
        pthread_cond_wait(&event->changed, &event->lock);
    pthread_mutex_unlock(&event->lock);
}

static void *run_steps(void *argument)
{
    toy_stream *stream = argument;
    pthread_mutex_lock(&stream->lock);
    while (stream->first || !stream->is_closing) {
        step *current = stream->first;
        if (!current) {
            pthread_cond_wait(&stream->changed, &stream->lock);
            continue;
        }
        pthread_mutex_unlock(&stream->lock);
        if (current->signals)
            set_pending(current->signals, false);
        else if (current->awaits)
            toy_event_wait(current->awaits);
        else
            memcpy(current->to, current->from, current->size);
        pthread_mutex_lock(&stream->lock);
        stream->first = current->next;
        free(current);
    }
    pthread_mutex_unlock(&stream->lock);
    return NULL;
}

toy_stream *toy_stream_create(void)
{
    toy_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return NULL;
    *stream = (toy_stream){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&stream->thread, NULL, run_steps, stream) == 0)
        return stream;
    free(stream);
    return NULL;
}

void toy_stream_destroy(toy_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    stream->is_closing = true;
    pthread_cond_signal(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    pthread_join(stream->thread, NULL);
    free(stream);
}

bool toy_stream_is_idle(toy_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    bool is_idle = !stream->first;
    pthread_mutex_unlock(&stream->lock);
    return is_idle;
}

static bool push(toy_stream *stream, step wanted)
{
    step *added = malloc(sizeof *added);
    if (!added)
        return false;
    *added = wanted;
    if (added->signals)
        set_pending(added->signals, true);
    pthread_mutex_lock(&stream->lock);
    *(stream->first ? &stream->last->next : &stream->first) = added;
    stream->last = added;
    pthread_cond_signal(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    return true;
}

bool toy_upload(toy_stream *stream, toy_memory *to, size_t offset, const void *from, size_t size)
{
    return push(stream, (step){.to = to->bytes + offset, .from = from, .size = size});
}

bool toy_download(toy_stream *stream, void *to, toy_memory *from, size_t offset, size_t size)
{
    return push(stream, (step){.to = to, .from = from->bytes + offset, .size = size});
}

bool toy_copy(toy_stream *stream, toy_memory *to, size_t to_offset, toy_memory *from, size_t from_offset,
              size_t size)
{
    return toy_upload(stream, to, to_offset, from->bytes + from_offset, size);
}

bool toy_signal(toy_stream *stream, toy_event *event)
{
    return push(stream, (step){.signals = event});
}

bool toy_await(toy_stream *stream, toy_event *event)
{
    return push(stream, (step){.awaits = event});
}
