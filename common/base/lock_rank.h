/* The lock order, for the whole library. A thread takes a lock only if its rank comes after those of all the
 * locks that it holds. Builds without NDEBUG check that. */
#ifndef MEMQUAY_BASE_LOCK_RANK_H
#define MEMQUAY_BASE_LOCK_RANK_H

typedef enum lock_rank {
    RANK_LEAF, /* that of a zeroed lock: it comes after all the others */

    RANK_START_UP,
    RANK_PORTS,

    RANK_LIMITS,
    RANK_WRAPS,
    RANK_CONTEXTS,
    RANK_BUFFER, /* several may be held, in the order in which they were made */
    RANK_CATALOG,
    RANK_ALLOCATION,
    RANK_STAGER,
    RANK_TIER,
    RANK_POOL,

    RANK_QUEUE_POOL,
    RANK_BACKGROUND,
    RANK_WAITS,
    RANK_JOB_STREAM,
    RANK_QUEUE,
    RANK_JOB_LIST,
    RANK_JOB_THREADS,
    RANK_STREAM_CALLS,
    RANK_TRACE_TRACKS,

    RANK_FLIGHT,
    RANK_STAGING_STREAM,
    RANK_FILE_SYNC,
    RANK_FILE_DESCRIPTORS,
    RANK_CACHE_FLUSH,
    RANK_CACHE_EDGE,
    RANK_CACHE_FILE,

    RANK_WATCH,
    RANK_REAPER,

    RANK_COUNT
} lock_rank;

#endif
