/* One direction of the caller's Unix socket, which carries bytes with descriptors. */
#ifndef MEMQUAY_OBJECTS_SHARING_CHANNEL_H
#define MEMQUAY_OBJECTS_SHARING_CHANNEL_H

#include "objects/sharing/message.h"

#include <sys/types.h>

typedef enum channel_direction {
    CHANNEL_SENDS,
    CHANNEL_RECEIVES
} channel_direction;

typedef struct channel {
    const char *what; /* starts any message */
    int socket;
    channel_direction direction;
    bool has_packets;
    uint64_t timeout_ns; /* the socket's own, for each wait; 0 without one */
    ino_t inode;
    struct channel *next; /* among those whose turn it is */
} channel;

/* Start it zeroed. */
typedef struct descriptor_set {
    int items[MOST_PAGES_IN_RECORD];
    size_t count;
    size_t surplus;  /* these came too, and have been closed */
    bool lacks_some; /* the kernel has dropped them */
} descriptor_set;

/* Leaves it empty. */
void descriptor_set_close(descriptor_set *self);

/* Checks the socket. There is nothing to close. */
mqy_result channel_open(channel *self, const char *what, int socket, channel_direction direction);
/* These bracket a message, so that those of several threads do not mix. */
void channel_begin_turn(channel *self);
void channel_end_turn(channel *self);

/* The descriptors stay open. */
mqy_result channel_send(const channel *self, const void *bytes, size_t size, const descriptor_set *attached);
/* Reads some bytes, or one packet. A packet that is too long gives size + 1. It adds to the set, whatever the
 * result. MQY_ERROR_END_OF_FILE, without words, if the peer has closed the socket, or if bytes that are due
 * at once do not come. */
mqy_result channel_receive(const channel *self, void *bytes, size_t size, bool are_due_at_once, size_t *got,
                           descriptor_set *attached);

#endif
