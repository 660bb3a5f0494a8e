/* The source that is a function of the caller's. */
#ifndef MEMQUAY_SOURCE_PRODUCER_H
#define MEMQUAY_SOURCE_PRODUCER_H

#include "source/source.h"

/* desc has one of the two functions. */
mqy_result producer_create(const mqy_source *desc, uint64_t size, source **created);

#endif
