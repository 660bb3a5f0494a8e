/* Paged buffers, and sharing them. */
#include "scenarios.h"

#include <sys/socket.h>
#include <unistd.h>

static tracked *new_fixed(uint64_t size)
{
    return new_buffer(
        (mqy_buffer_desc){.size = size, .flags = MQY_BUFFER_FIXED_ADDRESS, .page_size = SMALL_PAGE});
}

/* Each tier holds two of its three pages. */
void stream_pages(void)
{
    faults_start();
    tracked *large = new_fixed(2 * SMALL_PAGE + SMALL);
    write_range(1, large, 100, large->size - 100);
    finish(1);
    copy_range(1, large, 0, large, SMALL_PAGE + 1, SMALL_PAGE);
    finish(1);
    read_range(0, large, SMALL_PAGE - 10, 20);
}

void sleep_and_wake(void)
{
    tracked *state = new_fixed(2 * SMALL_PAGE);
    write_range(1, state, 10, SMALL_PAGE);
    finish(1);
    faults_start();

    void *address;
    ATTEMPT(mqy_buffer_address(state->buffer, trial.devices[0], &address));
    ATTEMPT(mqy_buffer_set_priority(state->buffer, 1));
    ATTEMPT(mqy_buffer_evict(trial.queues[1], state->buffer, 0, state->size));
    finish(1);
    ATTEMPT(mqy_buffer_prefetch(trial.queues[1], state->buffer, 0, state->size));
    write_range(1, state, 0, 10);
    if (ATTEMPT(mqy_buffer_discard(trial.queues[1], state->buffer, SMALL_PAGE, SMALL_PAGE)))
        note_write(1, state, SMALL_PAGE, SMALL_PAGE, trial_memory(SMALL_PAGE));
    finish(1);
    ATTEMPT(mqy_context_set_limit(trial.context, trial.devices[1], MQY_POINTER_DEVICE, 1));
}

void share_pages(void)
{
    tracked *weights = new_fixed(SMALL_PAGE + SMALL);
    write_range(0, weights, 0, SMALL_PAGE + 1);
    finish(0);
    MUST(mqy_buffer_set_policy(weights->buffer, MQY_POLICY_IMMUTABLE));
    weights->is_immutable = true;
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    faults_start();

    tracked *received = track(weights->size, weights->expected);
    received->is_immutable = true;
    if (ATTEMPT(mqy_buffer_send(trial.queues[1], weights->buffer, ends[0])))
        ATTEMPT(mqy_buffer_receive(trial.context, ends[1], &received->buffer));
    close(ends[0]);
    close(ends[1]);
    read_range(0, received, 0, received->size);
}
