/* Messages that go wrong on their way. The offsets are those of docs/sharing.md. */
#include "support.h"

#include <fcntl.h>
#include <sys/resource.h>

enum {
    RECORD_SIZE = 112,
    VERSION_OFFSET = 8,
    MOST_DESCRIPTORS = 33
};

typedef struct record_copy {
    uint8_t bytes[RECORD_SIZE + 1];
    size_t size;
    int descriptors[MOST_DESCRIPTORS];
    size_t count;
} record_copy;

typedef union control_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MOST_DESCRIPTORS * sizeof(int))];
} control_space;

static record_copy intercept_first(mqy_buffer *buffer)
{
    socket_pair ends = open_pair(SOCK_SEQPACKET);
    record_copy taken = {.size = RECORD_SIZE};
    control_space control;
    struct msghdr message = {.msg_iov = &(struct iovec){taken.bytes, sizeof taken.bytes},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    OK(mqy_buffer_send(the.queue, buffer, ends.sender));
    assert_int_equal(recvmsg(ends.receiver, &message, MSG_CMSG_CLOEXEC), RECORD_SIZE);
    taken.count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
    memcpy(taken.descriptors, control.bytes + CMSG_LEN(0), taken.count * sizeof(int));
    close_pair(ends);
    return taken;
}

static void drop(const record_copy *record)
{
    for (size_t i = 0; i < record->count; i++)
        close(record->descriptors[i]);
}

static void forward(const record_copy *record, int socket)
{
    control_space control = {0};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(record->count * sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(control.bytes + CMSG_LEN(0), record->descriptors, record->count * sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)record->bytes, record->size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_SPACE(record->count * sizeof(int))};
    assert_int_equal(sendmsg(socket, &message, 0), record->size);
}

/* The record is all that the peer sends before it closes the socket. */
static void assert_refused(const record_copy *record, int type, mqy_result result, const char *words)
{
    size_t descriptors = open_descriptor_count();
    socket_pair ends = open_pair(type);
    forward(record, ends.sender);
    close(ends.sender);
    mqy_buffer *buffer = (mqy_buffer *)record;
    FAILS(mqy_buffer_receive(the.context, ends.receiver, &buffer), result, words);
    assert_null(buffer);
    close(ends.receiver);
    ASSERT_SOON(open_descriptor_count() <= descriptors);
}

TEST(a_flipped_bit_anywhere_is_noticed)
{
    use_sharing(0);
    record_copy record = intercept_first(new_sendable(SHARED_SIZE));
    for (size_t at = 0; at < RECORD_SIZE; at++) {
        record_copy damaged = record;
        damaged.bytes[at] ^= (uint8_t)(1 << at % 8);
        if (at < VERSION_OFFSET)
            assert_refused(&damaged, SOCK_STREAM, MQY_ERROR_FORMAT, "not from mqy_buffer_send");
        else if (at < VERSION_OFFSET + 4)
            assert_refused(&damaged, SOCK_STREAM, MQY_ERROR_VERSION, "reads version 1");
        else
            assert_refused(&damaged, SOCK_STREAM, MQY_ERROR_FORMAT, "garbled");
    }
    socket_pair ends = open_pair(SOCK_STREAM);
    forward(&record, ends.sender);
    assert_as_sent(the.queue, receive(ends.receiver), SHARED_SIZE);
    close_pair(ends);
    drop(&record);
}

TEST(a_message_that_is_short_or_long_is_refused)
{
    use_sharing(0);
    record_copy record = intercept_first(new_sendable(LONG_SHARED_SIZE));
    assert_refused(&record, SOCK_STREAM, MQY_ERROR_END_OF_FILE, "after 32 of 33 pages");
    for (record.size = 1; record.size < RECORD_SIZE; record.size += 10) {
        assert_refused(&record, SOCK_STREAM, MQY_ERROR_END_OF_FILE, "cut short");
        assert_refused(&record, SOCK_SEQPACKET, MQY_ERROR_FORMAT, "too short");
    }
    record.size = RECORD_SIZE + 1;
    assert_refused(&record, SOCK_SEQPACKET, MQY_ERROR_FORMAT, "too long");
    drop(&record);
}

TEST(a_foreign_message_is_refused_without_waiting_for_more)
{
    use_sharing(0);
    socket_pair ends = open_pair(SOCK_STREAM);
    mqy_buffer *buffer;
    assert_int_equal(write(ends.sender, "hello", 5), 5);
    FAILS(mqy_buffer_receive(the.context, ends.receiver, &buffer), MQY_ERROR_FORMAT,
          "not from mqy_buffer_send");
    struct timeval patience = {.tv_usec = 20000};
    assert_int_equal(setsockopt(ends.receiver, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience), 0);
    FAILS(mqy_buffer_receive(the.context, ends.receiver, &buffer), MQY_ERROR_IO, "SO_RCVTIMEO");
    close_pair(ends);
}

TEST(the_wrong_descriptors_are_refused_and_closed)
{
    use_sharing(0);
    record_copy record = intercept_first(new_sendable(SHARED_SIZE));
    int no_page = open(path_of("empty"), O_RDONLY | O_CLOEXEC);
    record_copy wrong = record;
    wrong.count--;
    assert_refused(&wrong, SOCK_STREAM, MQY_ERROR_FORMAT, "too few descriptors");
    wrong.count += 2;
    wrong.descriptors[record.count] = no_page;
    assert_refused(&wrong, SOCK_STREAM, MQY_ERROR_FORMAT, "too many descriptors");
    wrong.count--;
    wrong.descriptors[1] = no_page;
    assert_refused(&wrong, SOCK_STREAM, MQY_ERROR_FORMAT, "cannot import page 1");
    close(no_page);
    drop(&record);
}

/* It leaves the process about that many free descriptors, and returns the old limit. */
static struct rlimit leave_descriptors(rlim_t count)
{
    struct rlimit old;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &old), 0);
    rlim_t end = 0;
    for (; count > 0; end++)
        count -= fcntl((int)end, F_GETFD) < 0;
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){end, old.rlim_max}), 0);
    return old;
}

TEST(a_receiver_with_too_few_descriptors_says_so_and_can_take_the_next_message)
{
    use_sharing(0);
    mqy_buffer *sent = new_sendable(LONG_SHARED_SIZE);
    mqy_buffer *buffer;
    socket_pair ends = open_pair(SOCK_STREAM);
    OK(mqy_buffer_send(the.queue, sent, ends.sender));
    OK(mqy_buffer_send(the.queue, sent, ends.sender));
    size_t descriptors = open_descriptor_count();
    struct rlimit usual = leave_descriptors(5);
    mqy_result result = mqy_buffer_receive(the.context, ends.receiver, &buffer);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    FAILS(result, MQY_ERROR_IO, "ulimit -n");
    assert_int_equal(open_descriptor_count(), descriptors);
    assert_as_sent(the.queue, receive(ends.receiver), LONG_SHARED_SIZE);
    close_pair(ends);
}

TEST(a_message_for_another_device_is_dropped_whole)
{
    if (!(device_info(the.device).flags & MQY_DEVICE_SHARING))
        UNSUPPORTED(FEATURE_SHARING);
    bool can_partner_share = device_info(the.partner).flags & MQY_DEVICE_SHARING;
    mqy_context *other = open_context_of(the.partner);
    use_sharing(0);
    mqy_buffer *buffer;
    socket_pair ends = open_pair(SOCK_STREAM);
    if (can_partner_share)
        OK(mqy_buffer_send(the.queue, new_sendable(LONG_SHARED_SIZE), ends.sender));
    OK(mqy_buffer_send(the.queue, new_sendable(1), ends.sender));
    FAILS(mqy_buffer_receive(other, ends.receiver, &buffer),
          can_partner_share ? MQY_ERROR_NOT_FOUND : MQY_ERROR_UNSUPPORTED,
          can_partner_share ? "another device" : "cannot share");
    assert_as_sent(the.queue, receive(ends.receiver), 1);
    mqy_context_release(other);
    close_pair(ends);
}

int run_sharing_messages(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_flipped_bit_anywhere_is_noticed),
        CASE(a_message_that_is_short_or_long_is_refused),
        CASE(a_foreign_message_is_refused_without_waiting_for_more),
        CASE(the_wrong_descriptors_are_refused_and_closed),
        CASE(a_receiver_with_too_few_descriptors_says_so_and_can_take_the_next_message),
        CASE(a_message_for_another_device_is_dropped_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
