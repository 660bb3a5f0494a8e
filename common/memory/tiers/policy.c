#include "memory/tiers/policy.h"

#include "memory/images/image.h"
#include "memory/tiers/saving.h"
#include "memory/tracking/claims.h"

static const char *const policy_names[] = {[MQY_POLICY_NORMAL] = "normal",
                                           [MQY_POLICY_IMMUTABLE] = "immutable",
                                           [MQY_POLICY_PERSISTENT] = "persistent",
                                           [MQY_POLICY_SCRATCH] = "scratch"};

mqy_result policy_check(const char *what, const memory_space *space, const char *name, mqy_policy policy)
{
    if ((unsigned)policy >= COUNT_OF(policy_names))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %d is not an mqy_policy", what, (int)policy);
    if (policy != MQY_POLICY_PERSISTENT)
        return MQY_OK;
    if (!name || !name[0])
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: a persistent object needs a name", what);
    if (!space->folder)
        return FAIL(
            MQY_ERROR_INVALID_ARGUMENT,
            "%s: a persistent object needs a cache folder; give the context one, or set MQY_CACHE_FOLDER",
            what);
    return MQY_OK;
}

mqy_result policy_apply(const char *what, root_buffer *root, mqy_policy policy)
{
    if (policy == MQY_POLICY_PERSISTENT)
        TRY(saving_start(what, root));
    root->policy = policy;
    return MQY_OK;
}

mqy_result policy_check_uses(const char *what, const buffer_use *uses, size_t count)
{
    for (const buffer_use *use = uses; use < uses + count; use++) {
        if (use->writes && root_is_frozen(use->root))
            return FAIL(MQY_ERROR_READ_ONLY, "%s: %s is %s, and cannot be written", what,
                        root_label(use->root), policy_names[use->root->policy]);
    }
    return MQY_OK;
}

static mqy_result raise_locked(const char *what, root_buffer *root, mqy_policy policy)
{
    if (policy == root->policy)
        return MQY_OK;
    if (policy < root->policy || policy == MQY_POLICY_SCRATCH)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: %s is %s, and cannot become %s; a policy only rises from normal to immutable to "
                    "persistent",
                    what, root_label(root), policy_names[root->policy], policy_names[policy]);
    buffer_use all = {root, footprint_linear(0, root->whole.size), .reads = true, .may_write = true};
    TRY(claims_check(what, &all, 1, NULL));
    return policy_apply(what, root, policy);
}

static mqy_result raise_policy(const char *what, const mqy_buffer *buffer, mqy_policy policy)
{
    TRY(process_check());
    root_buffer *root = buffer->root;
    if (buffer->is_sub_buffer)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: a sub-buffer has the policy of %s; set it there", what,
                    root_label(root));
    TRY(policy_check(what, root->space, root->name, policy));
    latch_lock(&root->lock);
    mqy_result result = raise_locked(what, root, policy);
    latch_unlock(&root->lock);
    return result;
}

mqy_result mqy_buffer_set_policy(mqy_buffer *buffer, mqy_policy policy)
{
    REQUIRE(buffer);
    return raise_policy(__func__, buffer, policy);
}

mqy_result mqy_image_set_policy(mqy_image *image, mqy_policy policy)
{
    REQUIRE(image);
    return raise_policy(__func__, image_buffer(image), policy);
}
