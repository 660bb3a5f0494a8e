/* What a limit promises about the memory that a pool holds. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SPILLING_LIMIT_CHECKS_H
#define MEMQUAY_CONFORMANCE_SUITE_SPILLING_LIMIT_CHECKS_H

#include "support.h"

mqy_pool_info pool_of_tier(mqy_context *context, mqy_device *device, mqy_pointer_kind kind);
/* The pool has never held more than its limit, a tenth of that or 2 MiB, and the bytes that had to stay. */
void assert_limit_held(mqy_context *context, mqy_device *device, mqy_pointer_kind kind, uint64_t must_stay);
/* For the.device and both host tiers of the.context, where nothing had to stay. */
void assert_all_limits_held(void);

#endif
