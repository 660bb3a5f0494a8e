/* Commands that move one run of bytes. */
#ifndef MEMQUAY_MEMORY_TRANSFERS_H
#define MEMQUAY_MEMORY_TRANSFERS_H

#include "queue/queue.h"

typedef enum transfer_kind {
    TRANSFER_ZERO,  /* to */
    TRANSFER_WRITE, /* to, from host */
    TRANSFER_READ,  /* to host, from */
    TRANSFER_COPY,  /* to, from */
    TRANSFER_RELAY  /* to, from on from_port */
} transfer_kind;

/* A transfer's command_arguments. The caller fills in the ends that its kind has. */
typedef struct transfer {
    mqy_location to, from;
    void *host;
    mqy_port *from_port;
    uint64_t size;
    transfer_kind kind;
} transfer;

mqy_result transfer_create(mqy_queue *queue, command_role role, transfer_kind kind, uint64_t size,
                           command **created);

#endif
