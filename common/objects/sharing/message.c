#include "objects/sharing/message.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAGIC "MQYSHARE"
#define MESSAGE_VERSION 1U
#define SMALLEST_GRANULE (4 * KIB)
#define LARGEST_PAGE GIB
#define LARGEST_SIZE (UINT64_C(1) << 56)

#define GARBLED(...) FAIL(MQY_ERROR_FORMAT, "mqy_buffer_receive: the message is garbled: " __VA_ARGS__)

_Static_assert(sizeof(message_record) == 112, "a record has no padding");

static uint64_t checksum_of(const message_record *record)
{
    return XXH3_64bits(record, offsetof(message_record, checksum));
}

message_record message_write(const shared_buffer *buffer, uint64_t first_page, uint32_t page_count)
{
    message_record record = {.version = MESSAGE_VERSION, page_count, first_page, *buffer};
    memcpy(record.magic, MAGIC, sizeof record.magic);
    record.checksum = checksum_of(&record);
    return record;
}

/* Another version may have other records, but starts in the same way. */
mqy_result message_check_start(const void *bytes, size_t size)
{
    message_record start = {0};
    memcpy(&start, bytes, min_u64(size, sizeof start));
    if (memcmp(start.magic, MAGIC, min_u64(size, sizeof start.magic)) != 0)
        return FAIL(MQY_ERROR_FORMAT, "mqy_buffer_receive: the next bytes on the socket are not from "
                                      "mqy_buffer_send. Has the program read all of its own?");
    if (size >= offsetof(message_record, page_count) && start.version != MESSAGE_VERSION)
        return FAIL(MQY_ERROR_VERSION,
                    "mqy_buffer_receive: the message has version %" PRIu32
                    ", but this library reads version %u. Use one release of Memquay in both processes",
                    start.version, MESSAGE_VERSION);
    return MQY_OK;
}

static bool is_power_of_two_in(uint64_t value, uint64_t least, uint64_t most)
{
    return value >= least && value <= most && (value & (value - 1)) == 0;
}

/* It is shown in messages. */
static bool has_plain_adapter(const device_identity *device)
{
    size_t length = strnlen(device->adapter, sizeof device->adapter);
    for (size_t i = 0; i < sizeof device->adapter; i++) {
        unsigned char letter = (unsigned char)device->adapter[i];
        if (i < length ? letter <= ' ' || letter > '~' : letter != 0)
            return false;
    }
    return length > 0 && length < sizeof device->adapter;
}

static mqy_result check_buffer(const shared_buffer *buffer)
{
    if (!has_plain_adapter(&buffer->device))
        return GARBLED("it names no adapter");
    if (buffer->size > LARGEST_SIZE)
        return GARBLED("no buffer has %" PRIu64 " bytes", buffer->size);
    if (!is_power_of_two_in(buffer->granule, SMALLEST_GRANULE, LARGEST_PAGE) ||
        !is_power_of_two_in(buffer->page_size, buffer->granule, LARGEST_PAGE))
        return GARBLED("no device has pages of %" PRIu64 " bytes, in granules of %" PRIu64, buffer->page_size,
                       buffer->granule);
    return MQY_OK;
}

static mqy_result check_place(const message_reader *self, const message_record *next)
{
    uint64_t due = self->latest.first_page + self->latest.page_count;
    if (self->has_begun && memcmp(&next->buffer, &self->latest.buffer, sizeof next->buffer) != 0)
        return GARBLED("a record is of another buffer. Do two processes send on this socket?");
    if (next->first_page != due)
        return GARBLED("page %" PRIu64 " came where page %" PRIu64 " was due", next->first_page, due);
    uint64_t most = min_u64(shared_page_count(&next->buffer) - due, MOST_PAGES_IN_RECORD);
    if (next->page_count > most)
        return GARBLED("a record has %" PRIu32 " pages, and not at most %" PRIu64, next->page_count, most);
    return MQY_OK;
}

mqy_result message_read(message_reader *self, const void *bytes, size_t size)
{
    message_record next;
    TRY(message_check_start(bytes, size));
    if (size != sizeof next)
        return GARBLED("a record is too %s, and does not have %zu bytes",
                       size < sizeof next ? "short" : "long", sizeof next);
    memcpy(&next, bytes, sizeof next);
    if (next.checksum != checksum_of(&next))
        return GARBLED("a record does not match its checksum");
    TRY(check_buffer(&next.buffer));
    TRY(check_place(self, &next));

    uint64_t all = shared_page_count(&next.buffer);
    bool is_whole = next.first_page + next.page_count == all;
    *self = (message_reader){next, true, .has_ended = is_whole || next.page_count == 0};
    if (self->has_ended && !is_whole)
        return FAIL(MQY_ERROR_CANCELLED,
                    "mqy_buffer_receive: the sender failed after %" PRIu64 " of %" PRIu64
                    " pages; its own error says why",
                    next.first_page, all);
    return MQY_OK;
}
