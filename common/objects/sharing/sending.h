/* Sending a buffer's pages to another process. */
#ifndef MEMQUAY_OBJECTS_SHARING_SENDING_H
#define MEMQUAY_OBJECTS_SHARING_SENDING_H

#include "objects/sharing/message.h"

/* The queue's device can share, and has that identity. */
mqy_result sharing_send(mqy_queue *queue, const device_identity *device, const mqy_buffer *buffer,
                        int socket);

#endif
