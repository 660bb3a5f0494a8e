/* Policies. what starts any message. */
#ifndef MEMQUAY_OBJECTS_POLICY_H
#define MEMQUAY_OBJECTS_POLICY_H

#include "objects/root.h"

/* Whether a root with that name, which may be NULL, can have the policy. */
mqy_result policy_check(const char *what, const memory_space *space, const char *name, mqy_policy policy);
/* For a new root, and a policy that has been checked. */
mqy_result policy_apply(const char *what, root_buffer *root, mqy_policy policy);

#endif
