/* The steps that steer what is resident. None changes a byte, so the oracle hardly hears of them. */
#include "trial.h"

#include "suite/support/fixture.h"

#include <sys/socket.h>
#include <unistd.h>

void step_evict(trial *self, const step *next, trial_queue *queue)
{
    const region *range = next->regions;
    region as_if_written = region_in_buffer(self->source, *range);
    as_if_written.access = MQY_ACCESS_WRITE;
    trial_check_result(
        self, "the call",
        mqy_buffer_evict(queue->handle, self->windows[range->window], range->offset, range->width),
        trial_admission(self, next, &as_if_written));
}

void step_set_priority(trial *self, const step *next, trial_queue *queue)
{
    (void)queue;
    trial_check_result(
        self, "the call",
        mqy_buffer_set_priority(self->windows[next->regions->window], (int32_t)(next->noise % 3) - 1),
        MQY_OK);
}

void step_set_limit(trial *self, const step *next, trial_queue *queue)
{
    static const mqy_pointer_kind kinds[] = {MQY_POINTER_DEVICE, MQY_POINTER_DEVICE, MQY_POINTER_PINNED,
                                             MQY_POINTER_PAGEABLE};
    mqy_pointer_kind kind = kinds[next->noise % COUNT_OF(kinds)];
    uint64_t limit = next->noise / COUNT_OF(kinds) % 8 * 2 * MODEL_PAGE + 1;
    mqy_device *device = kind == MQY_POINTER_DEVICE ? self->devices[queue->place] : NULL;
    if (!self->others)
        trial_check_result(self, "the call", mqy_context_set_limit(self->context, device, kind, limit),
                           MQY_OK);
}

static void receive_and_read(trial *self, int socket, const region *all, trial_queue *queue)
{
    mqy_buffer *received;
    uint8_t *got = trial_allocate(self, all->width);
    if (!trial_check_result(self, "the receipt", mqy_buffer_receive(self->context, socket, &received),
                            MQY_OK))
        return;
    trial_check_result(self, "the read", mqy_buffer_read(queue->handle, received, 0, all->width, got),
                       MQY_OK);
    trial_expect_bytes(self, "what was received", got, self->model.values[all->window], all->width);
    mqy_buffer_release(received);
    self->outcome->seen.shared_buffers++;
}

/* The socket holds all of so short a message. */
void step_share(trial *self, const step *next, trial_queue *queue)
{
    unsigned root = next->regions->window;
    bool can_share = device_info(self->devices[queue->place]).flags & MQY_DEVICE_SHARING;
    if (self->others || !can_share || !self->addresses[root][queue->place])
        return;
    if (!self->is_frozen[root])
        step_freeze(self, next, queue);
    if (!self->is_frozen[root])
        return;
    region all = region_linear(root, 0, self->source->windows[root].size, MQY_ACCESS_READ);
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    trial_resume_all(self);
    mqy_result wanted = oracle_read(&self->model, &all, 1, queue->place) ? LATE_FAILURE : MQY_OK;
    if (trial_check_result(self, "the send", mqy_buffer_send(queue->handle, self->windows[root], ends[0]),
                           wanted))
        receive_and_read(self, ends[1], &all, &self->queues[next->noise % QUEUES]);
    close(ends[0]);
    close(ends[1]);
}
