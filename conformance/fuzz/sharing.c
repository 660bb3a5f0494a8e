/* The records of a shared buffer's message. No mutation would find a checksum, so a record that starts with a
 * zero byte is sealed first. A message that is accepted names each page of its buffer once, in order. */
#include "support.h"

#include "objects/sharing/message.h"

static message_record record_from(const uint8_t *data, size_t size)
{
    message_record record = {0};
    memcpy(&record, data, size);
    return data[0] == 0 ? message_write(&record.buffer, record.first_page, record.page_count) : record;
}

static void check_accepted(const message_reader *reader, uint64_t pages)
{
    const shared_buffer *buffer = &reader->latest.buffer;
    CHECK(reader->latest.page_count <= MOST_PAGES_IN_RECORD);
    CHECK(reader->latest.first_page + reader->latest.page_count == pages);
    CHECK(buffer->granule > 0 && buffer->page_size % buffer->granule == 0);
    CHECK(memchr(buffer->device.adapter, 0, sizeof buffer->device.adapter));
    uint64_t covered;
    CHECK(!__builtin_mul_overflow(pages, buffer->page_size, &covered));
    CHECK(covered < buffer->size + buffer->page_size);
    CHECK(reader->has_ended == (covered >= buffer->size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    message_reader reader = {0};
    uint64_t pages = 0;
    for (size_t at = 0; at < size && !reader.has_ended; at += sizeof(message_record)) {
        size_t length = min_u64(size - at, sizeof(message_record));
        message_record next = record_from(data + at, length);
        mqy_result result = message_read(&reader, &next, length);
        if (result != MQY_OK) {
            CHECK(result == MQY_ERROR_FORMAT || result == MQY_ERROR_VERSION || result == MQY_ERROR_CANCELLED);
            CHECK(reader.has_ended == (result == MQY_ERROR_CANCELLED));
            check_message("mqy_buffer_receive");
            break;
        }
        pages += next.page_count;
        check_accepted(&reader, pages);
    }
    return 0;
}
