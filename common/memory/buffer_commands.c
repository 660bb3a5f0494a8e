/* Write, read and copy. */
#include "memory/plan.h"
#include "memory/transfers.h"

static mqy_result host_transfer(const char *what, transfer_kind kind, mqy_queue *queue, mqy_buffer *buffer,
                                uint64_t offset, uint64_t size, void *host)
{
    TRY(buffer_check_range(what, queue, buffer, offset, size));
    if (size == 0)
        return MQY_OK;
    if (!host)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: the host pointer for %" PRIu64 " bytes is NULL", what,
                    size);
    command *self;
    TRY(transfer_create(queue, ROLE_WORK, kind, size, &self));
    transfer *move = command_arguments(self);
    move->host = host;
    bool writes = kind == TRANSFER_WRITE;
    buffer_use use = {buffer,           offset,           offset + size,
                      .reads = !writes, .writes = writes, .location = writes ? &move->to : &move->from};
    return plan_and_submit(what, self, &use, 1);
}

mqy_result mqy_buffer_write(mqy_queue *queue, mqy_buffer *to, uint64_t offset, uint64_t size,
                            const void *from)
{
    REQUIRE_QUEUE(queue);
    return host_transfer(__func__, TRANSFER_WRITE, queue, to, offset, size, (void *)from);
}

mqy_result mqy_buffer_read(mqy_queue *queue, mqy_buffer *from, uint64_t offset, uint64_t size, void *to)
{
    REQUIRE_QUEUE(queue);
    return host_transfer(__func__, TRANSFER_READ, queue, from, offset, size, to);
}

mqy_result mqy_buffer_copy(mqy_queue *queue, mqy_buffer *to, uint64_t to_offset, mqy_buffer *from,
                           uint64_t from_offset, uint64_t size)
{
    REQUIRE_QUEUE(queue);
    TRY(buffer_check_range("mqy_buffer_copy's destination", queue, to, to_offset, size));
    TRY(buffer_check_range("mqy_buffer_copy's source", queue, from, from_offset, size));
    if (size == 0)
        return MQY_OK;
    command *self;
    TRY(transfer_create(queue, ROLE_WORK, TRANSFER_COPY, size, &self));
    transfer *move = command_arguments(self);
    buffer_use uses[] = {
        {to, to_offset, to_offset + size, .writes = true, .location = &move->to},
        {from, from_offset, from_offset + size, .reads = true, .location = &move->from},
    };
    return plan_and_submit(__func__, self, uses, COUNT_OF(uses));
}
