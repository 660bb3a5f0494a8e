#include "support.h"

#include <glob.h>

enum {
    MARK_STEP = 64 * KIB - 8 /* the rest is unwritten, which keeps a long buffer cheap */
};

void use_sharing(uint64_t limit)
{
    if (!(device_info(the.device).flags & MQY_DEVICE_SHARING))
        UNSUPPORTED(FEATURE_SHARING);
    use_paging(limit);
}

mqy_context *open_context_of(mqy_device *device)
{
    mqy_context *context;
    OK(mqy_context_create(&(mqy_context_desc){sizeof(mqy_context_desc), &device, .device_count = 1},
                          &context));
    return context;
}

socket_pair open_pair(int type)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends), 0);
    return (socket_pair){ends[0], ends[1]};
}

void close_pair(socket_pair ends)
{
    close(ends.sender);
    close(ends.receiver);
}

size_t open_descriptor_count(void)
{
    glob_t links;
    assert_int_equal(glob("/proc/self/fd/*", 0, NULL, &links), 0);
    size_t count = links.gl_pathc;
    globfree(&links);
    return count;
}

static uint8_t *agreed_bytes(uint64_t size)
{
    uint8_t *bytes = zero_bytes(size);
    uint64_t seed = size;
    for (uint64_t at = size % MARK_STEP; at <= size; at += MARK_STEP) {
        uint64_t mark = next_random(&seed) | UINT64_C(0x0101010101010101);
        memcpy(bytes + at - min_u64(at, sizeof mark), &mark, min_u64(at, sizeof mark));
    }
    return bytes;
}

mqy_buffer *new_sendable(uint64_t size)
{
    mqy_buffer *buffer =
        new_described((mqy_buffer_desc){.size = size, .flags = MQY_BUFFER_FIXED_ADDRESS, .page_size = PAGE});
    OK(mqy_buffer_write(the.second_queue, buffer, 0, size, agreed_bytes(size)));
    OK(mqy_buffer_set_policy(buffer, MQY_POLICY_IMMUTABLE));
    return buffer;
}

void assert_as_sent(mqy_queue *queue, mqy_buffer *buffer, uint64_t size)
{
    assert_int_equal(mqy_buffer_size(buffer), size);
    assert_contents(queue, buffer, 0, size, agreed_bytes(size));
}

mqy_buffer *receive(int socket)
{
    mqy_buffer *buffer;
    OK(mqy_buffer_receive(the.context, socket, &buffer));
    return keep_buffer(buffer);
}
