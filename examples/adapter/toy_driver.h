/* Stands where your vendor's driver would. Its one device has memory behind handles, and streams that
 * work in the background. Calls give NULL or false when memory has run out. */
#ifndef TOY_DRIVER_H
#define TOY_DRIVER_H

#include <stdbool.h>
#include <stddef.h>

#define TOY_MEMORY_SIZE ((size_t)1 << 30)

typedef struct toy_memory toy_memory;
typedef struct toy_stream toy_stream;
typedef struct toy_event toy_event;

toy_memory *toy_allocate(size_t size);
void toy_free(toy_memory *memory);

toy_stream *toy_stream_create(void);
void toy_stream_destroy(toy_stream *stream);
bool toy_stream_is_idle(toy_stream *stream);

toy_event *toy_event_create(void);
void toy_event_destroy(toy_event *event);
bool toy_event_is_pending(toy_event *event);
void toy_event_wait(toy_event *event);

/* These put work on the stream, and return at once. */
bool toy_upload(toy_stream *stream, toy_memory *to, size_t offset, const void *from, size_t size);
bool toy_download(toy_stream *stream, void *to, toy_memory *from, size_t offset, size_t size);
bool toy_copy(toy_stream *stream, toy_memory *to, size_t to_offset, toy_memory *from, size_t from_offset,
              size_t size);
bool toy_signal(toy_stream *stream, toy_event *event);
bool toy_await(toy_stream *stream, toy_event *event);

#endif
