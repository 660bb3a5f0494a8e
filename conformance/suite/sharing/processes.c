/* Sharing with a process that the test starts. */
#include "support.h"

#include <signal.h>
#include <sys/wait.h>

int send_and_die(void)
{
    fixture_set_up(NULL);
    OK(mqy_buffer_send(the.queue, new_sendable(LONG_SHARED_SIZE), STDIN_FILENO));
    return raise(SIGKILL);
}

TEST(the_sender_may_die_before_the_message_is_read)
{
    use_sharing(0);
    scenario sender = start_scenario("send-and-die", NULL);
    int socket = dup(sender.channel);
    int status = await_scenario(sender);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    assert_as_sent(the.queue, receive(socket), LONG_SHARED_SIZE);
    assert_int_equal(held_on_device(), 0);
    close(socket);
}

/* It looks at the bytes only once the sender has closed the socket. */
int receive_and_check(void)
{
    fixture_set_up(NULL);
    mqy_buffer *buffer = receive(STDIN_FILENO);
    assert_int_equal(read(STDIN_FILENO, &(char){0}, 1), 0);
    assert_as_sent(the.queue, buffer, SHARED_SIZE);
    return fixture_tear_down(NULL);
}

TEST(receivers_keep_the_bytes_after_the_senders_context_has_gone)
{
    use_sharing(0);
    scenario receivers[] = {start_scenario("receive-and-check", NULL),
                            start_scenario("receive-and-check", NULL)};
    mqy_buffer *buffer = new_sendable(SHARED_SIZE);
    for (size_t i = 0; i < COUNT_OF(receivers); i++)
        OK(mqy_buffer_send(the.queue, buffer, receivers[i].channel));
    use_sharing(0);
    OK(mqy_buffer_fill(the.queue, new_fixed(4 * PAGE).buffer, 0, 4 * PAGE, "x", 1));
    OK(mqy_queue_finish(the.queue));
    for (size_t i = 0; i < COUNT_OF(receivers); i++)
        assert_int_equal(await_scenario(receivers[i]), 0);
}

int run_sharing_processes(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_sender_may_die_before_the_message_is_read),
        CASE(receivers_keep_the_bytes_after_the_senders_context_has_gone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
