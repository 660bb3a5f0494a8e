#include "memory/transfers.h"

#include "memory/buffer.h"
#include "transfer/staged_copy.h"

_Static_assert(sizeof(transfer) <= COMMAND_ARGUMENTS_SIZE, "a transfer must fit in its command");

static mqy_result put_on_stream(mqy_port *port, void *stream, const transfer *move)
{
    if (move->kind == TRANSFER_ZERO)
        return PORT_CALL(zero, port, stream, &(mqy_zero_segment){move->to, move->size}, 1);
    if (move->kind == TRANSFER_WRITE)
        return PORT_CALL(write, port, stream, &(mqy_host_segment){move->to, move->host, move->size}, 1);
    if (move->kind == TRANSFER_READ)
        return PORT_CALL(read, port, stream, &(mqy_host_segment){move->from, move->host, move->size}, 1);
    return PORT_CALL(copy, port, stream, &(mqy_copy_segment){move->to, move->from, move->size}, 1);
}

static mqy_result stage(mqy_port *port, const transfer *move)
{
    if (move->kind == TRANSFER_WRITE)
        return staged_write(port, move->to, move->host, move->size);
    if (move->kind == TRANSFER_READ)
        return staged_read(port, move->host, move->from, move->size);
    return staged_relay(port, move->to, move->from_port, move->from, move->size);
}

static mqy_result run_transfer(command *self)
{
    const transfer *move = command_arguments(self);
    mqy_queue *queue = self->queue;
    TRY(self->mode == RUN_ON_HOST ? stage(queue->port, move)
                                  : put_on_stream(queue->port, queue->stream, move));
    if (self->role == ROLE_WORK)
        space_of(queue)->copy_commands++;
    else if (move->kind != TRANSFER_ZERO)
        space_of(queue)->migrated_bytes += move->size;
    return MQY_OK;
}

/* Drivers block on pageable memory: in any read, and in all but small writes. */
static command_mode mode_of(transfer_kind kind, uint64_t size)
{
    bool uses_host_memory = kind == TRANSFER_WRITE || kind == TRANSFER_READ;
    if (kind == TRANSFER_RELAY || (uses_host_memory && size > MQY_SMALL_TRANSFER))
        return RUN_ON_HOST;
    return kind == TRANSFER_READ ? RUN_WHEN_IDLE : RUN_ON_STREAM;
}

mqy_result transfer_create(mqy_queue *queue, command_role role, transfer_kind kind, uint64_t size,
                           command **created)
{
    TRY(command_create(queue, role, created));
    (*created)->mode = mode_of(kind, size);
    (*created)->run = run_transfer;
    *(transfer *)command_arguments(*created) = (transfer){.kind = kind, .size = size};
    return MQY_OK;
}
