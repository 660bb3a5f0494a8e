/* A host adapter that misbehaves on request. It exports its controls as "faulty". */
#ifndef MEMQUAY_CONFORMANCE_ADAPTERS_FAULTY_H
#define MEMQUAY_CONFORMANCE_ADAPTERS_FAULTY_H

#include <memquay/adapter.h>

#include <stdatomic.h>

/* It runs once, inside the next such call, and may set itself again. */
typedef void faulty_hook(void);

typedef struct faulty_controls {
    atomic_bool paused;          /* streams stop before each write */
    atomic_bool drop_next_write; /* it is accepted, and its event then reports a failure */
    atomic_bool drop_next_read;  /* likewise */
    atomic_bool refuse_next_write, refuse_next_read, refuse_next_map;
    _Atomic(void *) doomed_stream; /* its next event reports a failure, as after a kernel that failed */
    atomic_bool own_file_route;
    mqy_port *port;                   /* the first device's; its flags may be changed while it is idle */
    atomic_bool refuse_storage;       /* storage_open fails */
    atomic_uint storage_handles;      /* that are open */
    atomic_uint storage_calls;        /* counts reads and writes, which wait while paused */
    atomic_uint failing_storage_call; /* the one that brings the count to this spoils its bytes, and fails */
    atomic_ulong memory_limit;        /* 0: none */
    atomic_ulong allocated;           /* in bytes, with images, and pages that are not imported */
    atomic_uint allocations;          /* counts calls, of page_create too */
    atomic_uint events;               /* likewise */
    atomic_uint reads, writes;        /* likewise */
    _Atomic(void *) watched;          /* a stream or event; it turns NULL when that is destroyed */
    _Atomic(faulty_hook *) on_event_destroy;
    _Atomic(faulty_hook *) on_allocate;
    const mqy_adapter_table *driver; /* for native streams and events, which need no port */
} faulty_controls;

#endif
