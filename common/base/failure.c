#include "base/failure.h"

#include <stdlib.h>

static failure no_memory = {
    .object = {.references = 1},
    .result = MQY_ERROR_OUT_OF_MEMORY,
    .inherited = true,
    .message = "a command failed, and there was no host memory to keep the cause",
};

static failure *failure_create(mqy_result result, const char *prefix, const char *message)
{
    failure *kept = malloc(sizeof *kept + strlen(prefix) + strlen(message) + 1);
    if (!kept)
        return failure_retain(&no_memory);
    char *text = (char *)(kept + 1);
    memcpy(mempcpy(text, prefix, strlen(prefix)), message, strlen(message) + 1);
    object_init(&kept->object, object_free);
    kept->result = result;
    kept->inherited = prefix[0] != '\0';
    kept->message = text;
    return kept;
}

failure *failure_capture(mqy_result result)
{
    return failure_create(result, "", mqy_last_error());
}

bool failure_keep_first(_Atomic(failure *) *first, mqy_result result)
{
    if (result == MQY_OK)
        return true;
    failure *none = NULL;
    failure *latest = failure_capture(result);
    if (!atomic_compare_exchange_strong(first, &none, latest))
        failure_release(latest);
    return false;
}

failure *failure_inherit(failure *cause)
{
    if (cause->inherited)
        return failure_retain(cause);
    return failure_create(cause->result, "the range was lost to an earlier failure: ", cause->message);
}

failure *failure_retain(failure *kept)
{
    object_retain((object *)kept);
    return kept;
}

void failure_release(failure *kept)
{
    object_release((object *)kept);
}

mqy_result failure_raise(const failure *kept)
{
    return kept ? FAIL(kept->result, "%s", kept->message) : MQY_OK;
}

mqy_result failure_raise_and_release(failure *kept)
{
    mqy_result result = failure_raise(kept);
    failure_release(kept);
    return result;
}
