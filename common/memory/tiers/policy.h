/* Policies. what starts any message. */
#ifndef MEMQUAY_MEMORY_TIERS_POLICY_H
#define MEMQUAY_MEMORY_TIERS_POLICY_H

#include "memory/buffer.h"

/* Whether a root with that name, which may be NULL, can have the policy. */
mqy_result policy_check(const char *what, const memory_space *space, const char *name, mqy_policy policy);
/* For a policy that has been checked, with the root's lock held. */
mqy_result policy_apply(const char *what, root_buffer *root, mqy_policy policy);

static inline bool root_is_frozen(const root_buffer *root)
{
    return root->policy == MQY_POLICY_IMMUTABLE || root->policy == MQY_POLICY_PERSISTENT;
}

/* MQY_ERROR_READ_ONLY if a use writes a frozen root. It needs the roots' locks. */
mqy_result policy_check_uses(const char *what, const buffer_use *uses, size_t count);

#endif
