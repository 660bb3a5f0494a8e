/* The samples of docs/sharing.md. The two ends would be in two processes. */
#include "setup.h"

#include <sys/socket.h>
#include <unistd.h>

static void send_weights(int socket)
{
    mqy_context *context = new_context();
    mqy_queue *queue = new_queue(context);
    mqy_buffer *weights;
    mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = 7, .flags = MQY_BUFFER_FIXED_ADDRESS};
    check(mqy_buffer_create(context, &desc, &weights));
    check(mqy_buffer_write(queue, weights, 0, 7, "weights"));

    check(mqy_buffer_set_policy(weights, MQY_POLICY_IMMUTABLE));
    check(mqy_buffer_send(queue, weights, socket));

    mqy_buffer_release(weights);
    mqy_queue_release(queue);
    mqy_context_release(context);
}

static void receive_weights(int socket)
{
    mqy_context *context = new_context();
    mqy_queue *queue = new_queue(context);

    mqy_buffer *weights;
    check(mqy_buffer_receive(context, socket, &weights));

    EXPECT(holds(queue, weights, "weights", 7));
    mqy_buffer_release(weights);
    mqy_queue_release(queue);
    mqy_context_release(context);
}

int main(void)
{
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    send_weights(ends[0]);
    close(ends[0]);
    receive_weights(ends[1]);
    close(ends[1]);
    return 0;
}
