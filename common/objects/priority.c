#include "objects/buffer.h"

#include <memquay/paging.h>

mqy_result mqy_buffer_set_priority(mqy_buffer *buffer, int32_t priority)
{
    REQUIRE(buffer);
    TRY(process_check());
    root_buffer *root = buffer->root;
    if (buffer->is_sub_buffer)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: a sub-buffer has the priority of %s; set it there",
                    __func__, root->label);
    latch_lock(&root->lock);
    residency_set_priority(root->residency, priority);
    latch_unlock(&root->lock);
    return MQY_OK;
}
