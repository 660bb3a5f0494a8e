#include "objects/access/launch.h"

#include "planner/plan.h"
#include "queue/callers_code.h"
#include "queue/lent_stream.h"

/* Its command's arguments point to it, from the submission until the function has returned. */
typedef struct launch_call {
    mqy_launch_function *function;
    void *user;
    void *native_stream;
    size_t count;
    const mqy_view **listed;
    mqy_view views[]; /* that list follows */
} launch_call;

static launch_call **call_of(command *self)
{
    return command_arguments(self);
}

/* It stands in for run, which is skipped after a failure: the caller may have to clean up. */
static void call_function(command *self)
{
    launch_call *call = *call_of(self);
    command_inherit_failure(self);
    if (!self->left_to_caller) /* the queue may have left a borrowed stream */
        command_fail(self, queue_lend_stream(self->queue, &call->native_stream));
    for (size_t i = 0; i < call->count && !self->failure; i++)
        command_fail(self, view_find_address(self->queue->port, &call->views[i]));
    mqy_result status = failure_raise(self->failure);
    if (status == MQY_OK)
        error_set_fixed_words("it gave no reason");
    callers_code frame;
    callers_code_enter(&frame, self);
    mqy_result result = call->function(call->user, status, call->native_stream, call->listed);
    callers_code_leave(&frame);
    free(call); /* by the next launch, the thread's cache has it again */
    if (result != MQY_OK)
        command_fail(self,
                     FAIL(result < 0 ? result : MQY_ERROR_INVALID_ARGUMENT,
                          "the launch function returned %s: %s", mqy_result_name(result), mqy_last_error()));
}

static launch_call *call_create(const launch_request *request)
{
    size_t count = request->count + (request->last_view != NULL);
    size_t size_of_each = sizeof(mqy_view) + sizeof(mqy_view *);
    launch_call *call = request->count < UINT32_MAX ? malloc(sizeof *call + count * size_of_each) : NULL;
    if (!call)
        return NULL;
    *call = (launch_call){request->function, request->user, .count = request->count,
                          .listed = (const mqy_view **)(call->views + count)};
    for (size_t i = 0; i < count; i++)
        call->listed[i] = &call->views[i];
    if (request->last_view) {
        call->views[request->count] = *request->last_view;
        call->views[request->count].queue = NULL;
    }
    return call;
}

static mqy_result describe_and_submit(const char *what, const launch_request *request, command *self,
                                      view_uses *uses)
{
    launch_call *call = *call_of(self) = call_create(request);
    if (!call)
        return FAIL_NO_MEMORY("a launch");
    for (size_t i = 0; i < call->count; i++)
        TRY(view_describe(what, self->queue, request->descs, i, &call->views[i], uses));
    TRY(queue_lend_stream(self->queue, &call->native_stream));
    if (request->its_writer)
        TRY(command_depend(self, request->its_writer, UINT64_MAX));
    return plan_and_submit(what, self, uses->items, uses->count, NULL);
}

mqy_result launch_submit(const char *what, mqy_queue *queue, const launch_request *request,
                         command **submitted)
{
    if (!request->function || (request->count > 0 && !request->descs))
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: %s is NULL", what,
                    request->function ? "descs" : "launch");
    command *self;
    TRY(command_create(queue, ROLE_WORK, &self));
    self->mode = RUN_UNLOCKED;
    self->prepare = call_function;
    *call_of(self) = NULL;
    mqy_queue_retain(queue); /* the function may release it, as soon as the command is submitted */
    view_uses uses;
    mqy_result result = view_uses_init(&uses, request->count);
    if (result == MQY_OK)
        result = describe_and_submit(what, request, self, &uses);
    view_uses_clear(&uses);
    if (result == MQY_OK) {
        *submitted = self;
    } else {
        free(*call_of(self));
        command_release(self);
        mqy_queue_release(queue);
    }
    return result;
}

void launch_run_if_left(command *submitted)
{
    mqy_queue *queue = submitted->queue;
    queue_run_if_left(submitted);
    command_release(submitted);
    mqy_queue_release(queue);
}

mqy_result mqy_queue_launch(mqy_queue *queue, const mqy_view_desc *descs, size_t count,
                            mqy_launch_function *launch, void *user)
{
    REQUIRE_QUEUE(queue);
    command *submitted;
    TRY(launch_submit(__func__, queue, &(launch_request){descs, count, launch, user, NULL, NULL},
                      &submitted));
    launch_run_if_left(submitted);
    return MQY_OK;
}
