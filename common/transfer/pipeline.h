/* The staging pipeline: workers fill and drain slots while the device moves others. */
#ifndef MEMQUAY_TRANSFER_PIPELINE_H
#define MEMQUAY_TRANSFER_PIPELINE_H

#include "transfer/staging.h"

/* Returns when no chunk is in flight any more, with the first failure. Never call it from a worker. */
mqy_result pipeline_run(mqy_port *port, const mqy_pipeline *pipeline);
/* Likewise. Each worker also holds a lane of source, another port or NULL, for the steps to use. */
mqy_result pipeline_run_between(mqy_port *port, mqy_port *source, const mqy_pipeline *pipeline);
/* A fill step's wait for something that the landing of earlier chunks brings about. It lands them meanwhile,
 * and fails if the pipeline has. */
mqy_result pipeline_await(const atomic_bool *has_happened);
/* Waits for the slot's chunk and drains it, if it has one. With a job, only if the chunk is that job's. */
void pipeline_land(flight *self, const struct pipeline_job *only);

#endif
