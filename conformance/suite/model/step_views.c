/* Acquire, end and launch. Where the test can put work on the native stream, a kernel reads all of its
 * views and then writes them. Elsewhere the views leave the bytes alone, and nothing touches an address. */
#include "trial.h"

#include "host/stream.h"

typedef struct kernel_argument {
    bool is_image;
    uint8_t *address;
    uint8_t *seen;
    const uint8_t *data;
    uint64_t read_size, write_size;
} kernel_argument;

typedef struct kernel {
    size_t count;
    kernel_argument arguments[MOST_REGIONS];
} kernel;

typedef struct launch_report {
    int calls;
    mqy_result status;
} launch_report;

typedef struct launch {
    kernel work;
    bool fails;
    launch_report report;
} launch;

static void run_kernel(const void *item)
{
    const kernel *self = item;
    const kernel_argument *end = self->arguments + self->count;
    for (const kernel_argument *view = self->arguments; view < end; view++) {
        if (view->read_size > 0)
            memcpy(view->seen, view->address, view->read_size);
    }
    for (const kernel_argument *view = self->arguments; view < end; view++) {
        if (view->write_size > 0)
            memcpy(view->address, view->data, view->write_size);
    }
}

static mqy_result start_kernel(kernel *self, void *stream, const mqy_view *const *views)
{
    for (size_t i = 0; i < self->count; i++) {
        void *address = mqy_view_address(views[i]);
        uint64_t offset;
        if (self->arguments[i].is_image)
            TRY(mqy_view_native(views[i], &address, &offset));
        self->arguments[i].address = address;
    }
    return self->count > 0 ? host_stream_push(stream, run_kernel, self, sizeof *self, 1) : MQY_OK;
}

static kernel prepare_kernel(trial *self, const step *opener, const region *uses)
{
    kernel work = {.count = opener->count};
    for (size_t i = 0; i < work.count; i++) {
        const region *use = &uses[i];
        kernel_argument *view = &work.arguments[i];
        view->is_image = is_image(use->window);
        view->read_size = region_reads(use) ? use->width : 0;
        view->seen = trial_allocate(self, view->read_size);
        view->data = self->bed->noise + opener->noise + i;
        if (region_writes(use))
            view->write_size = region_reads(use) ? use->part : use->width;
    }
    return work;
}

static void model_kernel(trial *self, const kernel *work, const region *uses)
{
    for (size_t i = 0; i < work->count; i++)
        trial_expect_bytes(self, "what the kernel read", work->arguments[i].seen,
                           self->model.values[uses[i].window] + uses[i].offset, work->arguments[i].read_size);
    for (size_t i = 0; i < work->count; i++)
        memcpy(self->model.values[uses[i].window] + uses[i].offset, work->arguments[i].data,
               work->arguments[i].write_size);
}

/* Returns what the call should give, unless a range is lost. */
static mqy_result describe_views(const trial *self, const step *next, region *uses, mqy_view_desc *descs)
{
    mqy_result first_refusal = MQY_OK;
    trial_find_uses(self, next, uses);
    for (size_t i = 0; i < next->count; i++) {
        const region *range = &next->regions[i];
        if (!self->queues[next->queue].runs_kernels)
            uses[i].access &= ~MQY_ACCESS_DISCARD; /* it would be a promise to write everything */
        descs[i] = (mqy_view_desc){
            sizeof *descs, self->windows[range->window], range->offset, range->width, uses[i].access, 0,
            NULL};
        if (is_image(range->window))
            descs[i] = (mqy_view_desc){sizeof *descs, .access = uses[i].access,
                                       .image = self->images[range->window]};
        if (first_refusal == MQY_OK)
            first_refusal = self->refusals[range->window][self->queues[next->queue].place];
        if (first_refusal == MQY_OK && region_writes(range) &&
            self->source->buffers[uses[i].window].kernel_read_only)
            first_refusal = MQY_ERROR_READ_ONLY;
    }
    return first_refusal != MQY_OK ? first_refusal : trial_admission(self, next, uses);
}

static mqy_result call_acquire(mqy_queue *queue, const mqy_view_desc *descs, size_t count, mqy_view **views)
{
    if (count > 1)
        return mqy_queue_acquire(queue, descs, count, 0, views);
    if (descs->image)
        return mqy_image_acquire(queue, descs->image, descs->access, views);
    return mqy_buffer_acquire(queue, descs->buffer, descs->offset, descs->size, descs->access, views);
}

void step_acquire(trial *self, const step *next, trial_queue *queue)
{
    if (self->slots[next->slot].opener)
        return;
    open_access open = {.opener = next};
    mqy_view_desc descs[MOST_REGIONS] = {{0}};
    mqy_result wanted = describe_views(self, next, open.uses, descs);
    if (wanted == MQY_OK) {
        trial_resume_all(self);
        wanted = oracle_read(&self->model, open.uses, next->count, queue->place) ? LATE_FAILURE : MQY_OK;
    }
    mqy_result result = call_acquire(queue->handle, descs, next->count, open.views);
    trial_check_result(self, "the call", result, wanted);
    if (result != MQY_OK)
        return;
    self->slots[next->slot] = open;
    for (size_t i = 0; i < next->count; i++) {
        const char *fixed = self->addresses[open.uses[i].window][queue->place];
        if (fixed && open.uses[i].width > 0 && mqy_view_address(open.views[i]) != fixed + open.uses[i].offset)
            trial_complain(self, "view %zu is not at its buffer's fixed address", i);
    }
}

static void use_views(trial *self, const open_access *open, trial_queue *queue)
{
    kernel work = prepare_kernel(self, open->opener, open->uses);
    void *stream;
    trial_resume_all(self);
    if (!trial_check_result(self, "the flush", mqy_queue_native(queue->handle, &stream), MQY_OK))
        return;
    trial_check_result(self, "the kernel", start_kernel(&work, stream, (const mqy_view *const *)open->views),
                       MQY_OK);
    model_kernel(self, &work, open->uses);
}

void step_end_views(trial *self, const step *next, trial_queue *queue)
{
    open_access *open = &self->slots[next->slot];
    size_t count = open->opener->count;
    bool cancels = (next->flags & FLAG_CANCELS) != 0;
    bool must_write = false;
    for (const region *use = open->uses; use < open->uses + count; use++) {
        must_write |= !region_reads(use);
        /* A launch on the same queue has failed under the view, which leaves its contents unspecified. */
        cancels |= region_reads(use) && oracle_any_lost(&self->model, use);
    }
    if (!cancels && queue->runs_kernels && (must_write || !(next->flags & FLAG_EARLY)))
        use_views(self, open, queue);
    bool ends_together = !cancels && next->slot % 2 == 0;
    if (ends_together)
        trial_check_result(self, "the end", mqy_queue_end_views(queue->handle, open->views, count), MQY_OK);
    for (size_t i = 0; i < count && !ends_together; i++)
        trial_check_result(self, "the end",
                           cancels ? mqy_view_cancel(open->views[i]) : mqy_view_end(open->views[i]), MQY_OK);
    if (!cancels)
        oracle_write(&self->model, open->uses, count, queue->place, false);
    *open = (open_access){0};
}

static mqy_result launch_kernel(void *user, mqy_result status, void *stream, const mqy_view *const *views)
{
    launch *self = user;
    self->report.calls++;
    self->report.status = status;
    if (status != MQY_OK)
        return MQY_OK;
    return self->fails ? LATE_FAILURE : start_kernel(&self->work, stream, views);
}

void step_launch(trial *self, const step *next, trial_queue *queue)
{
    region uses[MOST_REGIONS];
    mqy_view_desc descs[MOST_REGIONS];
    mqy_result wanted = describe_views(self, next, uses, descs);
    launch *call = trial_allocate(self, sizeof *call);
    call->fails = (next->flags & FLAG_FAILS) != 0;
    if (queue->runs_kernels)
        call->work = prepare_kernel(self, next, uses);
    kernel work = call->work; /* the launch function fills in the original, on any thread */

    launch_report report = {0, MQY_OK};
    mqy_result result = mqy_queue_launch(queue->handle, descs, next->count, launch_kernel, call);
    if (trial_check_result(self, "the call", result, wanted)) {
        bool reads_lost = oracle_read(&self->model, uses, next->count, queue->place);
        bool fails = reads_lost || (next->flags & FLAG_FAILS);
        report = (launch_report){1, reads_lost ? LATE_FAILURE : MQY_OK};
        if (!fails)
            model_kernel(self, &work, uses);
        oracle_write(&self->model, uses, next->count, queue->place, fails);
        trial_note_failure(queue, fails);
    }
    trial_expect_bytes(self, "the launch function's count of calls", &call->report.calls, &report.calls,
                       sizeof report.calls);
    trial_expect_bytes(self, "the launch function's status", &call->report.status, &report.status,
                       sizeof report.status);
}
