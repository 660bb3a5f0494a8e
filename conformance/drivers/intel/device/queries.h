/* What the device says of itself. Each function gives 0 or an errno. */
#ifndef MEMQUAY_DRIVERS_INTEL_DEVICE_QUERIES_H
#define MEMQUAY_DRIVERS_INTEL_DEVICE_QUERIES_H

#include <libdrm/i915_drm.h>

int get_version(struct drm_version *version);
int get_parameter(const struct drm_i915_getparam *request);
int get_context_parameter(struct drm_i915_gem_context_param *request);
int answer_queries(const struct drm_i915_query *request);

#endif
