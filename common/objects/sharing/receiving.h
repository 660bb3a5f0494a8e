/* Making a buffer of another process's pages. */
#ifndef MEMQUAY_OBJECTS_SHARING_RECEIVING_H
#define MEMQUAY_OBJECTS_SHARING_RECEIVING_H

#include "objects/sharing/message.h"
#include "residency/space.h"

/* The identities are by position in the context. That of a device which cannot share is zeroed. */
mqy_result sharing_receive(memory_space *space, const device_identity *devices, int socket,
                           mqy_buffer **buffer);

#endif
