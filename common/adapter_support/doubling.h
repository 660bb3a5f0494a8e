/* The rest of a fill, from copies alone. */
#ifndef MEMQUAY_ADAPTER_SUPPORT_DOUBLING_H
#define MEMQUAY_ADAPTER_SUPPORT_DOUBLING_H

#include "base/support.h"

#include <memquay/adapter.h>

/* The work ahead on the stream has put the pattern at the range's start. */
static inline mqy_result fill_by_doubling(mqy_port *port, void *stream, const mqy_fill_segment *segment)
{
    for (uint64_t done = segment->pattern_size; done < segment->size; done *= 2) {
        mqy_copy_segment doubling = {{segment->to.memory, segment->to.offset + done},
                                     segment->to,
                                     min_u64(done, segment->size - done),
                                     segment->engine};
        TRY(port->table->copy(port, stream, &doubling, 1));
    }
    return MQY_OK;
}

#endif
