/* Streams, and the commands that they run in order. */
#ifndef MEMQUAY_DRIVERS_CUDA_STREAMS_H
#define MEMQUAY_DRIVERS_CUDA_STREAMS_H

#include "standin.h"

/* The end of a command. It is counted, since events and waiting threads outlive commands and streams. */
typedef struct mark {
    milestone passed;
    uint64_t time;
    size_t holders;
} mark;

/* For these three, NULL stands for no work, which has always passed. */
mark *mark_hold(mark *held);
void mark_drop(mark *held);
/* As milestone_wait, but with the driver's result. */
CUresult mark_wait(mark *awaited, uint64_t timeout);

typedef struct stream {
    resource base;
    mark *last;
    bool is_blocking; /* it takes turns with the null stream */

    CUstreamCaptureStatus capture_status;
    CUstreamCaptureMode capture_mode;
    pthread_t capturing_thread;
    struct stream *next_capturing;
} stream;

/* The first member of any other kind of command, all of which come from engine_new. */
typedef struct command {
    operation work;
    context *owner;
    mark *end;
    size_t *module_launches;              /* counts it while it is pending, unless NULL */
    void (*finish)(struct command *self); /* called with the lock before its end passes, unless NULL */
    struct command *next_piece;           /* of a launch with several destinations */
    struct command *next_on_reservations, **link_on_reservations;
} command;

/* The pending ones that use a reservation. */
extern command *commands_on_reservations;

/* Needs the stream's context to be current. */
CUresult find_stream(CUstream handle, stream **found);

/* Takes over the command, whose end becomes the stream's last mark. The engine is the record's word. */
void stream_append(stream *queue, command *added, const char *engine);

/* Takes a stream off the list of those under capture, if it is there. */
void capture_forget(stream *queue);

#endif
