/* The message that carries a buffer: see docs/sharing.md. It is a row of records, each with the descriptors
 * of the next few pages. Nothing here touches a socket or a device. */
#ifndef MEMQUAY_OBJECTS_SHARING_MESSAGE_H
#define MEMQUAY_OBJECTS_SHARING_MESSAGE_H

#include "base/support.h"

enum {
    /* Few, since each end needs that many free descriptors, and the receiver imports while the sender
     * exports. A socket of the default size still holds the records of more than 5,000 pages. */
    MOST_PAGES_IN_RECORD = 32
};

/* A device, as every process knows it. */
typedef struct device_identity {
    char adapter[32]; /* padded with zeros */
    uint8_t uuid[16];
} device_identity;

/* What all of a message's records say alike. */
typedef struct shared_buffer {
    device_identity device;
    uint64_t size, page_size;
    uint64_t granule; /* the last page ends at a multiple of it */
    uint64_t tag;     /* tells the records of two senders apart */
} shared_buffer;

/* Memquay runs only on little-endian machines, so this is the layout on the wire. */
typedef struct message_record {
    char magic[8];
    uint32_t version;
    uint32_t page_count; /* 0 while pages remain: the sender has given up */
    uint64_t first_page;
    shared_buffer buffer;
    uint64_t checksum; /* of all before it */
} message_record;

/* A message that is being read. Start it zeroed. */
typedef struct message_reader {
    message_record latest;
    bool has_begun, has_ended;
} message_reader;

static inline uint64_t shared_page_count(const shared_buffer *buffer)
{
    return divide_up(buffer->size, buffer->page_size);
}

message_record message_write(const shared_buffer *buffer, uint64_t first_page, uint32_t page_count);

/* These word their failures for mqy_buffer_receive. */

/* Refuses the start of a record, of any length, as soon as it is foreign or of another version. */
mqy_result message_check_start(const void *bytes, size_t size);
/* Takes the next record of a message that has not ended. A failure changes nothing, except that
 * MQY_ERROR_CANCELLED ends the message. */
mqy_result message_read(message_reader *self, const void *bytes, size_t size);

#endif
