/* What the tests of sharing between processes share. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SHARING_SUPPORT_H
#define MEMQUAY_CONFORMANCE_SUITE_SHARING_SUPPORT_H

#include "suite/paging/support.h"

#include <sys/socket.h>

#define SHARED_SIZE (2 * PAGE + 1001)
#define LONG_SHARED_SIZE (33 * PAGE) /* its message has two records */

/* Parts of the topic. */
int run_sharing_messages(void);
int run_sharing_processes(void);

typedef struct socket_pair {
    int sender, receiver;
} socket_pair;

/* As use_paging. It ends the test without sharing. */
void use_sharing(uint64_t limit);

/* The caller releases it. */
mqy_context *open_context_of(mqy_device *device);

socket_pair open_pair(int type);
void close_pair(socket_pair ends);
size_t open_descriptor_count(void);

/* Immutable, with a fixed address, and with bytes that follow from its size, so any process can check them.
 */
mqy_buffer *new_sendable(uint64_t size);
void assert_as_sent(mqy_queue *queue, mqy_buffer *buffer, uint64_t size);
/* Into the.context, with which it goes. */
mqy_buffer *receive(int socket);

#endif
