/* A trial's context and queues, and the order of its steps. */
#include "trial.h"

#include "suite/support/fixture.h"

#include <unistd.h>

static void resume(trial *self, trial_queue *queue)
{
    if (!queue->gate)
        return;
    usleep(30); /* gives work that wrongly does not wait the time to overtake */
    trial_check_result(self, "the signal", mqy_event_signal(queue->gate), MQY_OK);
    mqy_event_release(queue->gate);
    queue->gate = NULL;
    for (open_access *open = self->slots; open < self->slots + SLOTS; open++) {
        if (open->opener && &self->queues[open->opener->queue] == queue)
            open->is_held = false;
    }
}

void trial_resume_all(trial *self)
{
    /* The first to resume has a head start, so it should not always be the same. */
    for (size_t i = 0; i < QUEUES; i++)
        resume(self, &self->queues[(i + self->source->seed) % QUEUES]);
}

void trial_note_failure(trial_queue *queue, bool fails)
{
    queue->failed_since_record |= fails;
    queue->failed_since_finish |= fails;
}

void trial_find_uses(const trial *self, const step *next, region *uses)
{
    for (size_t i = 0; i < next->count; i++)
        uses[i] = region_in_buffer(self->source, next->regions[i]);
}

static bool is_in_the_way(const open_access *open, const region *use)
{
    for (const region *held = open->uses; held < open->uses + open->opener->count; held++) {
        if ((region_writes(held) || region_writes(use)) && regions_overlap(held, use))
            return true;
    }
    return false;
}

mqy_result trial_admission(const trial *self, const step *next, const region *uses)
{
    TRY(trial_refusal(self, next));
    bool takes_views = next->kind == STEP_ACQUIRE || next->kind == STEP_LAUNCH;
    for (const open_access *open = self->slots; open < self->slots + SLOTS; open++) {
        if (!open->opener)
            continue;
        if (takes_views && open->opener->kind == STEP_ACQUIRE && open->opener->queue == next->queue)
            continue;
        for (size_t i = 0; i < next->count; i++) {
            if (is_in_the_way(open, &uses[i]))
                return MQY_ERROR_BUSY;
        }
    }
    return MQY_OK;
}

static void step_close(trial *self, const step *next, trial_queue *queue)
{
    const step *opener = self->slots[next->slot].opener;
    if (opener && opener->kind == STEP_MAP)
        step_unmap(self, next, queue);
    else if (opener)
        step_end_views(self, next, &self->queues[opener->queue]);
}

/* Other threads may wait for it as long as the patience lasts, so it does not insist on the signal. */
static void linger(void *gate, mqy_result status)
{
    (void)status;
    for (int polls = 0; polls < 5 && mqy_event_query(gate) == MQY_NOT_READY; polls++)
        usleep(100);
    mqy_event_release(gate);
}

static void step_stall(trial *self, const step *next, trial_queue *queue)
{
    if (queue->gate ||
        !trial_check_result(self, "the event", mqy_event_create(self->context, &queue->gate), MQY_OK))
        return;
    if (!(next->flags & FLAG_CALLBACK)) {
        trial_check_result(self, "the wait", mqy_queue_wait(queue->handle, queue->gate), MQY_OK);
        return;
    }
    mqy_event_retain(queue->gate);
    if (!trial_check_result(self, "the callback", mqy_queue_callback(queue->handle, linger, queue->gate),
                            MQY_OK))
        mqy_event_release(queue->gate);
}

static void step_resume(trial *self, const step *next, trial_queue *queue)
{
    (void)next;
    resume(self, queue);
}

static void step_finish(trial *self, const step *next, trial_queue *queue)
{
    (void)next;
    trial_resume_all(self);
    trial_check_result(self, "the finish", mqy_queue_finish(queue->handle),
                       queue->failed_since_finish ? LATE_FAILURE : MQY_OK);
    queue->failed_since_finish = false;
}

static void step_settle(trial *self, const step *next, trial_queue *queue)
{
    (void)queue;
    for (size_t i = 0; i < QUEUES; i++)
        step_finish(self, next, &self->queues[i]);
    trial_check_expectations(self);
    trial_check_migrated(self);
}

static step_function *const step_functions[STEP_KINDS] = {[STEP_WRITE] = step_copy,
                                                          [STEP_READ] = step_copy,
                                                          [STEP_COPY] = step_copy,
                                                          [STEP_WRITE_RECT] = step_copy,
                                                          [STEP_READ_RECT] = step_copy,
                                                          [STEP_COPY_RECT] = step_copy,
                                                          [STEP_FILL] = step_fill,
                                                          [STEP_FILE_READ] = step_file_read,
                                                          [STEP_PREFETCH] = step_prefetch,
                                                          [STEP_DISCARD] = step_discard,
                                                          [STEP_LOCATE] = step_locate,
                                                          [STEP_MAP] = step_map,
                                                          [STEP_ACQUIRE] = step_acquire,
                                                          [STEP_CLOSE] = step_close,
                                                          [STEP_LAUNCH] = step_launch,
                                                          [STEP_STALL] = step_stall,
                                                          [STEP_RESUME] = step_resume,
                                                          [STEP_FINISH] = step_finish,
                                                          [STEP_SETTLE] = step_settle,
                                                          [STEP_FREEZE] = step_freeze,
                                                          [STEP_EVICT] = step_evict,
                                                          [STEP_SET_PRIORITY] = step_set_priority,
                                                          [STEP_SET_LIMIT] = step_set_limit,
                                                          [STEP_SHARE] = step_share,
                                                          [STEP_IMAGE_WRITE] = step_copy,
                                                          [STEP_IMAGE_READ] = step_copy,
                                                          [STEP_IMAGE_COPY] = step_copy,
                                                          [STEP_IMAGE_FROM_BUFFER] = step_copy,
                                                          [STEP_IMAGE_TO_BUFFER] = step_copy,
                                                          [STEP_IMAGE_LOAD] = step_copy,
                                                          [STEP_IMAGE_FILL] = step_image_fill};

static bool lacks_an_image(const trial *self, const step *next)
{
    for (const region *use = next->regions; use < next->regions + next->count; use++) {
        if (is_image(use->window) && !self->images[use->window])
            return true;
    }
    return false;
}

static void run_steps(trial *self)
{
    for (; self->step_number < self->source->count && !*self->outcome->complaint; self->step_number++) {
        const step *next = &self->source->steps[self->step_number];
        trial_queue *queue = &self->queues[next->queue];
        if (!lacks_an_image(self, next) && !trial_writes_frozen(self, next)) {
            step_functions[next->kind](self, next, queue);
            trial_note_pressure(self, next);
        }
        if (next->flags & FLAG_RECORDED)
            trial_record(self, queue);
        self->is_settled = next->kind == STEP_SETTLE || (self->is_settled && next->kind == STEP_LOCATE);
    }
}

static void close_slots(trial *self)
{
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        /* An unmap may close a newer mapping of the same address first. */
        while (self->slots[slot].opener)
            step_close(self, &(step){.kind = STEP_CLOSE, .slot = slot}, self->queues);
    }
}

static void open_queues(trial *self)
{
    const testbed *bed = self->bed;
    for (unsigned i = 0; i < bed->device_count; i++)
        self->devices[testbed_place_of(bed, self->source, i)] = bed->devices[i].device;
    /* The others are host devices. */
    self->integrated_place = bed->devices[0].is_integrated ? testbed_place_of(bed, self->source, 0) : NOWHERE;
    OK(mqy_file_open(self->context, bed->noise_path, MQY_FILE_READ, &self->file));
    for (unsigned i = 0; i < QUEUES; i++) {
        unsigned device = testbed_device_of(bed, i);
        self->queues[i].place = testbed_place_of(bed, self->source, device);
        self->queues[i].runs_kernels = bed->devices[device].runs_kernels;
        OK(mqy_queue_create(self->context, bed->devices[device].device, NULL, &self->queues[i].handle));
    }
}

static void run(trial *self)
{
    *self->outcome = (verdict){0};
    self->last_expectation = &self->expectations;
    oracle_init(&self->model, self->source);
    open_queues(self);
    trial_create_buffers(self);

    run_steps(self);
    if (self->others)
        pthread_barrier_wait(&self->others->all_done);
    close_slots(self);
    mqy_file_release(self->file);
    trial_release_buffers(self);
    step_settle(self, NULL, NULL);
    if (!self->others)
        trial_check_tiers_are_empty(self);
    trial_check_producers(self);

    self->outcome->migrated = self->model.migrated;
    trial_free_checks(self);
    for (size_t i = 0; i < QUEUES; i++)
        mqy_queue_release(self->queues[i].handle);
    oracle_free(&self->model);
}

bool trial_run(const testbed *bed, const program *source, verdict *outcome)
{
    trial self = {.bed = bed, .source = source, .outcome = outcome};
    self.context = testbed_open_context(bed, source, NULL);
    run(&self);
    mqy_context_release(self.context);
    trial_check_folder_is_empty(&self);
    return !*outcome->complaint;
}

bool trial_run_with(company *others, const testbed *bed, const program *source, verdict *outcome)
{
    run(&(trial){others, bed, source, outcome, .context = others->context});
    return !*outcome->complaint;
}
