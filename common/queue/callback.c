/* Host callbacks. One runs on its queue's thread, which holds the later commands meanwhile. */
#include "queue/callers_code.h"
#include "queue/state.h"

typedef struct callback {
    mqy_host_function *function;
    void *user;
} callback;

/* The stream is idle, but nobody need have noticed how its commands went. */
static failure *take_earlier_failure(command *self)
{
    queue_state *queue = queue_of(self);
    for (backoff wait = {0};; backoff_pause(&wait)) {
        command_poll(self);
        latch_lock(&queue->lock);
        bool is_oldest = queue->order.oldest == self;
        failure *first = is_oldest ? queue->failures.since_callback : NULL;
        if (is_oldest)
            queue->failures.since_callback = NULL;
        latch_unlock(&queue->lock);
        if (is_oldest)
            return first;
    }
}

static void call_function(command *self)
{
    const callback *call = command_arguments(self);
    failure *earlier = take_earlier_failure(self);
    callers_code frame;
    callers_code_enter(&frame, self);
    if (process_is_usable())
        call->function(call->user, failure_raise(earlier ? earlier : self->failure));
    callers_code_leave(&frame);
    failure_release(earlier);
}

mqy_result mqy_queue_callback(mqy_queue *queue, mqy_host_function *function, void *user)
{
    REQUIRE_QUEUE(queue);
    REQUIRE(function);
    command *self;
    TRY(command_create(queue, ROLE_WORK, &self));
    *(callback *)command_arguments(self) = (callback){function, user};
    self->mode = RUN_ON_HOST;
    self->prepare = call_function;
    mqy_queue_retain(queue); /* the function may release it, as soon as the command is submitted */
    mqy_result result = queue_submit(self);
    command_release(self);
    mqy_queue_release(queue);
    return result;
}
