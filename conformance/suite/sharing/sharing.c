/* What sending and receiving do to a buffer. Both ends are in this process. */
#include "support.h"

#include <fcntl.h>

static mqy_buffer *pass_on(mqy_buffer *buffer, int type)
{
    socket_pair ends = open_pair(type);
    OK(mqy_buffer_send(the.queue, buffer, ends.sender));
    mqy_buffer *received = receive(ends.receiver);
    close_pair(ends);
    return received;
}

TEST(a_buffer_of_any_size_arrives_and_takes_no_more_memory)
{
    use_sharing(0);
    const uint64_t sizes[] = {0, 1, PAGE, SHARED_SIZE};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        mqy_buffer *sent = new_sendable(sizes[i]);
        uint64_t held = held_on_device();
        mqy_buffer *received = pass_on(sent, i % 2 ? SOCK_STREAM : SOCK_SEQPACKET);
        assert_as_sent(the.queue, received, sizes[i]);
        assert_int_equal(held_on_device(), held);
        assert_int_equal(stats_now().migrated_bytes, 0);
    }
}

TEST(a_received_buffer_is_immutable_and_has_a_fixed_address)
{
    use_sharing(0);
    mqy_buffer *received = pass_on(new_sendable(SHARED_SIZE), SOCK_STREAM);
    mqy_view *view;
    void *address;
    FAILS(mqy_buffer_write(the.queue, received, 0, 1, "x"), MQY_ERROR_READ_ONLY, "immutable");
    FAILS(mqy_buffer_discard(the.queue, received, 0, PAGE), MQY_ERROR_READ_ONLY, "immutable");
    OK(mqy_buffer_address(received, the.device, &address));
    OK(mqy_buffer_acquire(the.queue, received, 0, SHARED_SIZE, MQY_ACCESS_READ, &view));
    assert_ptr_equal(mqy_view_address(view), address);
    OK(mqy_view_end(view));
}

TEST(its_maker_alone_can_send_it_again_and_it_reaches_other_devices)
{
    if (!(device_info(the.device).flags & MQY_DEVICE_SHARING) || !has_paging(the.partner))
        use_sharing(0);
    mqy_buffer *sent = new_sendable(SHARED_SIZE);
    mqy_buffer *first = pass_on(sent, SOCK_STREAM);
    assert_as_sent(the.partner_queue ? the.partner_queue : the.second_queue, pass_on(sent, SOCK_STREAM),
                   SHARED_SIZE);
    socket_pair ends = open_pair(SOCK_STREAM);
    FAILS(mqy_buffer_send(the.queue, first, ends.sender), MQY_ERROR_UNSUPPORTED, "itself received");
    close_pair(ends);
}

TEST(a_send_fetches_what_has_left_and_then_nothing_evicts_it)
{
    use_sharing(4 * PAGE);
    mqy_buffer *sent = new_sendable(SHARED_SIZE);
    evict(the.queue, sent);
    mqy_buffer *received = pass_on(sent, SOCK_STREAM);
    uint64_t evicted = stats_now().evicted_bytes;
    evict(the.queue, sent);
    evict(the.queue, received);
    OK(mqy_context_set_limit(the.context, the.device, MQY_POINTER_DEVICE, 1));
    assert_int_equal(stats_now().evicted_bytes, evicted);
    assert_true(is_on_device(sent) && is_on_device(received));
    assert_as_sent(the.queue, received, SHARED_SIZE);
}

static mqy_buffer *create_filled(uint64_t size, const char *pattern, uint64_t filled)
{
    mqy_buffer_desc desc = {sizeof desc, size, .flags = MQY_BUFFER_FIXED_ADDRESS, .page_size = PAGE};
    mqy_buffer *buffer;
    OK(mqy_buffer_create(the.context, &desc, &buffer));
    OK(mqy_buffer_fill(the.queue, buffer, 0, filled, pattern, 1));
    OK(mqy_queue_finish(the.queue));
    return buffer;
}

TEST(no_earlier_owners_bytes_go_with_it_and_no_later_owner_gets_its_pages)
{
    use_sharing(0);
    const uint64_t sizes[] = {2 * PAGE - 1000, 2 * PAGE};
    mqy_buffer_release(create_filled(sizes[1], "s", sizes[1]));
    mqy_buffer *sent = create_filled(sizes[0], "a", 1);
    OK(mqy_buffer_set_policy(sent, MQY_POLICY_IMMUTABLE));
    mqy_buffer *received = pass_on(sent, SOCK_STREAM);
    mqy_buffer_release(sent);
    keep_buffer(create_filled(sizes[1], "b", sizes[1]));

    uint8_t *wanted = zero_bytes(sizes[1]);
    uint8_t *got = random_bytes(sizes[1]);
    void *address;
    wanted[0] = 'a';
    OK(mqy_buffer_address(received, the.device, &address));
    OK(mqy_pointer_copy(the.queue, got, address, sizes[1])); /* with the tail */
    OK(mqy_queue_finish(the.queue));
    assert_same_bytes(got, wanted, sizes[1]);
}

TEST(the_callers_own_bytes_may_come_before_and_after_a_message)
{
    use_sharing(0);
    socket_pair ends = open_pair(SOCK_STREAM | SOCK_NONBLOCK);
    char got[8] = "";
    assert_int_equal(write(ends.sender, "one", 3), 3);
    OK(mqy_buffer_send(the.queue, new_sendable(LONG_SHARED_SIZE), ends.sender));
    assert_int_equal(write(ends.sender, "two", 3), 3);
    assert_int_equal(read(ends.receiver, got, 3), 3);
    assert_as_sent(the.queue, receive(ends.receiver), LONG_SHARED_SIZE);
    assert_int_equal(read(ends.receiver, got + 3, 4), 3);
    assert_string_equal(got, "onetwo");
    close_pair(ends);
}

TEST(only_an_immutable_root_with_a_fixed_address_is_sent)
{
    use_sharing(0);
    socket_pair ends = open_pair(SOCK_STREAM | SOCK_NONBLOCK);
    mqy_buffer *movable =
        new_described((mqy_buffer_desc){.size = 1, .initial_data = "x", .policy = MQY_POLICY_IMMUTABLE});
    mqy_buffer *lost = new_fixed(PAGE).buffer;
    fail_late(the.second_queue, lost, 0, 100);
    OK(mqy_buffer_set_policy(lost, MQY_POLICY_IMMUTABLE));
    FAILS(mqy_buffer_send(the.queue, movable, ends.sender), MQY_ERROR_INVALID_ARGUMENT, "fixed address");
    FAILS(mqy_buffer_send(the.queue, new_fixed(1).buffer, ends.sender), MQY_ERROR_INVALID_ARGUMENT,
          "immutable");
    FAILS(mqy_buffer_send(the.queue, new_sub_buffer(new_sendable(2), 0, 1), ends.sender),
          MQY_ERROR_INVALID_ARGUMENT, "sub-buffer");
    FAILS(mqy_buffer_send(the.queue, lost, ends.sender), MQY_ERROR_END_OF_FILE, "lost");
    assert_int_equal(read(ends.receiver, &(char){0}, 1), -1);
    close_pair(ends);
}

TEST(only_a_connected_unix_socket_will_do)
{
    use_sharing(0);
    mqy_buffer *sendable = new_sendable(1);
    socket_pair datagrams = open_pair(SOCK_DGRAM);
    const struct {
        int descriptor;
        const char *flaw;
    } unfit[] = {{-1, "is not open"},
                 {open(path_of("empty"), O_RDONLY | O_CLOEXEC), "is no socket"},
                 {socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "is not connected"},
                 {datagrams.sender, "datagram"}};
    for (size_t i = 0; i < COUNT_OF(unfit); i++) {
        mqy_buffer *received;
        FAILS(mqy_buffer_send(the.queue, sendable, unfit[i].descriptor), MQY_ERROR_INVALID_ARGUMENT,
              unfit[i].flaw);
        FAILS(mqy_buffer_receive(the.context, unfit[i].descriptor, &received), MQY_ERROR_INVALID_ARGUMENT,
              unfit[i].flaw);
        if (unfit[i].descriptor >= 0)
            close(unfit[i].descriptor);
    }
    close(datagrams.receiver);
}

TEST(after_a_send_to_a_closed_socket_the_buffer_may_still_leave)
{
    use_sharing(0);
    mqy_buffer *buffer = new_sendable(SHARED_SIZE);
    socket_pair ends = open_pair(SOCK_STREAM);
    close(ends.receiver);
    FAILS(mqy_buffer_send(the.queue, buffer, ends.sender), MQY_ERROR_IO, "closed");
    close(ends.sender);
    evict(the.queue, buffer);
    assert_int_equal(held_on_device(), 0);
    assert_as_sent(the.queue, pass_on(buffer, SOCK_STREAM), SHARED_SIZE);
}

TEST(a_device_that_cannot_share_says_so)
{
    socket_pair ends = open_pair(SOCK_STREAM);
    mqy_buffer *received;
    mqy_context *alone = open_context_of(the.device);
    close(ends.sender);
    if (device_info(the.device).flags & MQY_DEVICE_SHARING) {
        FAILS(mqy_buffer_receive(alone, ends.receiver, &received), MQY_ERROR_END_OF_FILE, "no buffer");
    } else {
        FAILS(mqy_buffer_receive(alone, ends.receiver, &received), MQY_ERROR_UNSUPPORTED, "cannot share");
        FAILS(mqy_buffer_send(the.queue, new_buffer(1), ends.receiver), MQY_ERROR_UNSUPPORTED,
              "cannot share");
    }
    mqy_context_release(alone);
    close(ends.receiver);
}

int run_sharing(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_buffer_of_any_size_arrives_and_takes_no_more_memory),
        CASE(a_received_buffer_is_immutable_and_has_a_fixed_address),
        CASE(its_maker_alone_can_send_it_again_and_it_reaches_other_devices),
        CASE(a_send_fetches_what_has_left_and_then_nothing_evicts_it),
        CASE(no_earlier_owners_bytes_go_with_it_and_no_later_owner_gets_its_pages),
        CASE(the_callers_own_bytes_may_come_before_and_after_a_message),
        CASE(only_an_immutable_root_with_a_fixed_address_is_sent),
        CASE(only_a_connected_unix_socket_will_do),
        CASE(after_a_send_to_a_closed_socket_the_buffer_may_still_leave),
        CASE(a_device_that_cannot_share_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_sharing_messages() + run_sharing_processes();
}
