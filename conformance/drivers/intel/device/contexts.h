/* i915's contexts. Each runs its batches in order, on a thread of its own. An int is 0 or an errno. */
#ifndef MEMQUAY_DRIVERS_INTEL_DEVICE_CONTEXTS_H
#define MEMQUAY_DRIVERS_INTEL_DEVICE_CONTEXTS_H

#include "intel/device/batch.h"

/* Gives its id. */
uint32_t context_create(void);
int context_submit(const struct drm_i915_gem_execbuffer2 *request);
int context_report_resets(struct drm_i915_reset_stats *report);

/* Gives up the lock until no batch uses the object. */
int await_object(struct drm_i915_gem_wait *request);

#endif
