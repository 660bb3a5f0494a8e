#include "objects/policy.h"

#include "objects/saving.h"

mqy_result policy_check(const char *what, const memory_space *space, const char *name, mqy_policy policy)
{
    if ((unsigned)policy > MQY_POLICY_SCRATCH)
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

static mqy_result check_raise(plan *work, mqy_policy policy)
{
    root_buffer *root = work->uses->root;
    if (policy < root->policy || policy == MQY_POLICY_SCRATCH)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT,
                    "%s: %s is %s, and cannot become %s; a policy only rises from normal to immutable to "
                    "persistent",
                    work->what, root->label, policy_name(root->policy), policy_name(policy));
    return plan_check(work, &(buffer_use){root, root_bytes(root), .reads = true, .may_write = true}, 1, NULL);
}

static mqy_result try_to_change(plan *work, mqy_policy policy, bool is_new)
{
    root_buffer *root = work->uses->root;
    if (policy == root->policy)
        return MQY_OK;
    if (!is_new)
        TRY(check_raise(work, policy));
    if (policy == MQY_POLICY_PERSISTENT)
        TRY(saving_start(work));
    root->policy = policy;
    return MQY_OK;
}

static mqy_result change(const char *what, root_buffer *root, mqy_policy policy, bool is_new)
{
    plan work;
    mqy_result result;
    plan_begin(&work, what, NULL, &(buffer_use){.root = root}, 1);
    do
        result = try_to_change(&work, policy, is_new);
    while (plan_again(&work, &result));
    return result;
}

mqy_result policy_apply(const char *what, root_buffer *root, mqy_policy policy)
{
    return policy == MQY_POLICY_NORMAL ? MQY_OK : change(what, root, policy, true);
}

static mqy_result raise_policy(const char *what, const mqy_buffer *buffer, mqy_policy policy)
{
    TRY(process_check());
    root_buffer *root = buffer->root;
    if (buffer->is_sub_buffer)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: a sub-buffer has the policy of %s; set it there", what,
                    root->label);
    TRY(policy_check(what, root->space, root->name, policy));
    return change(what, root, policy, false);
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
