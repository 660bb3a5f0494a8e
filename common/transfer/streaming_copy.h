/* A copy whose stores bypass the cache, and so need not read their destination first. memcpy does that
 * only for sizes far above a slot's. */
#ifndef MEMQUAY_TRANSFER_STREAMING_COPY_H
#define MEMQUAY_TRANSFER_STREAMING_COPY_H

#include "base/support.h"

#ifdef __SSE2__
#include <emmintrin.h>

static inline void streaming_copy(char *to, const char *from, uint64_t size)
{
    enum {
        LINE = 64,
        AHEAD = 4096 /* the CPU does not prefetch across pages by itself */
    };
    uint64_t done = min_u64(size, round_up((uintptr_t)to, LINE) - (uintptr_t)to);
    memcpy(to, from, done);
    for (; size - done >= LINE; done += LINE) {
        __builtin_prefetch(from + min_u64(done + AHEAD, size), 0, 2);
        for (uint64_t at = done; at < done + LINE; at += sizeof(__m128i))
            _mm_stream_si128((void *)(to + at), _mm_loadu_si128((const void *)(from + at)));
    }
    _mm_sfence();
    memcpy(to + done, from + done, size - done);
}
#else
static inline void streaming_copy(char *to, const char *from, uint64_t size)
{
    memcpy(to, from, size);
}
#endif

#endif
