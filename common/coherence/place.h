/* Somewhere that bytes can be valid, from the bottom up. The devices follow in the context's order. */
#ifndef MEMQUAY_COHERENCE_PLACE_H
#define MEMQUAY_COHERENCE_PLACE_H

#include "queue/port.h"

typedef unsigned place;

enum {
    PLACE_ZERO,   /* has no memory: bytes whose origin is here read as zeros */
    PLACE_SOURCE, /* the user's files, or a producer */
    PLACE_DISK,   /* the cache folder */
    PLACE_HOST,   /* system memory; or a root's home on the host, which may be pinned */
    PLACE_PINNED,
    PLACE_FIRST_DEVICE,
    MOST_PLACES = PLACE_FIRST_DEVICE + MOST_DEVICES
};

static inline uint64_t place_bit(place where)
{
    return UINT64_C(1) << where;
}

#endif
