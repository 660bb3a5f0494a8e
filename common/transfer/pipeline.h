/* The staging pipeline: workers fill and drain slots while the device moves others. */
#ifndef MEMQUAY_TRANSFER_PIPELINE_H
#define MEMQUAY_TRANSFER_PIPELINE_H

#include <memquay/adapter.h>

/* Returns when no chunk is in flight any more, with the first failure. Never call it from a worker. */
mqy_result pipeline_run(mqy_port *port, const mqy_pipeline *pipeline);

#endif
