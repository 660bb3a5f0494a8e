/* System calls that are counted, and that go wrong on request. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_FILES_SPY_H
#define MEMQUAY_CONFORMANCE_SUITE_FILES_SPY_H

#include <stdatomic.h>

typedef enum evidence {
    EVIDENCE_REAL,
    EVIDENCE_COLD,
    EVIDENCE_FLATTERING /* cold, but mincore says cached, as it does of files that the user cannot write */
} evidence;

typedef struct spy_state {
    /* What it has seen. */
    atomic_uint reads, writes;
    atomic_uint direct_opens, direct_calls, unaligned_direct_calls;
    atomic_ulong direct_bytes; /* asked for */
    atomic_uint file_syncs, folder_syncs;
    atomic_ulong bytes_written, bytes_written_at_sync;

    /* What it does. The errors are errno values, or 0. */
    _Atomic(evidence) pages;
    atomic_int direct_open_error, direct_call_error, map_error, file_sync_error, folder_sync_error;
    atomic_int write_error;
    atomic_ulong write_error_offset; /* bytes before it are still written */
    atomic_bool stutters;            /* writes are interrupted, and short */
    atomic_bool uses_gate;           /* every read and write waits at the gate, after it is counted */
    atomic_bool really_syncs;        /* which takes long */
} spy_state;

extern spy_state spy;

/* Clears it, and puts it in use. No transfer may be running. */
void start_spy(void);

#endif
