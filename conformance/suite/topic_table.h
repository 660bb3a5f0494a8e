/* All that the suite can run. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_TOPIC_TABLE_H
#define MEMQUAY_CONFORMANCE_SUITE_TOPIC_TABLE_H

#include "support/lacks.h"

#include <stddef.h>

typedef enum topic_kind {
    ONE_DEVICE,
    TWO_DEVICES,
    SCENARIO /* only tests start it */
} topic_kind;

typedef struct topic {
    const char *name;
    int (*run)(void);
    topic_kind kind;
    const char *adapter; /* the only one that it is for, or NULL; several may each have a topic of one name */
} topic;

extern const topic topics[];
extern const size_t topic_count;

/* The feature that all of its tests need, or FEATURE_COUNT. */
feature topic_subject(const topic *which);

#endif
