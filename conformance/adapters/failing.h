/* An adapter that wraps every slot of another, fails the calls that it is told to, and counts what is alive.
 * It exports its controls as "failing". Set them before the library's first use. */
#ifndef MEMQUAY_CONFORMANCE_ADAPTERS_FAILING_H
#define MEMQUAY_CONFORMANCE_ADAPTERS_FAILING_H

#include <memquay/adapter.h>

#include <stdatomic.h>
#include <stdbool.h>

/* Part of each of its messages. */
#define PLANTED_WORDS "a planted fault"

typedef enum resource {
    RESOURCE_PORT,
    RESOURCE_MEMORY,
    RESOURCE_STREAM,
    RESOURCE_EVENT,
    RESOURCE_PIN,
    RESOURCE_IMAGE,
    RESOURCE_TEXTURE,
    RESOURCE_STORAGE,
    RESOURCE_RESERVATION,
    RESOURCE_PAGE,
    RESOURCE_MAPPING,
    RESOURCE_COUNT
} resource;

typedef struct failing_controls {
    const mqy_adapter *wrapped;
    /* What a call is to return. The port is NULL for the slots that have none. */
    mqy_result (*result_of)(const mqy_port *port, const char *slot);
    /* Whether work that has been accepted is to be left undone, and to fail at its stream's next event. */
    bool (*drops)(const char *slot);
    bool works_before_failing; /* a transfer that is refused is on the stream all the same */
    uint32_t added_port_flags, removed_port_flags;

    mqy_adapter_table inner; /* the wrapped adapter's */
    atomic_long live[RESOURCE_COUNT];
} failing_controls;

#endif
