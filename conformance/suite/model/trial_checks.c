/* Comparing results: at once, or when the queues have finished. */
#include "trial.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct expectation {
    struct expectation *next;
    size_t step_number;
    const char *what;
    mqy_event *event; /* its result is checked, or else the bytes */
    mqy_result result;
    const void *got, *wanted;
    uint64_t size;
} expectation;

typedef struct allocation {
    struct allocation *next;
    mqy_event *event; /* released with it */
    max_align_t bytes[];
} allocation;

void trial_complain(trial *self, const char *format, ...)
{
    char *text = self->outcome->complaint;
    size_t room = sizeof self->outcome->complaint;
    if (*text)
        return;
    int used = self->step_number < self->source->count ? snprintf(text, room, "step %zu: ", self->step_number)
                                                       : snprintf(text, room, "at the end: ");
    va_list values;
    va_start(values, format);
    vsnprintf(text + used, room - (size_t)used, format, values);
    va_end(values);
}

bool trial_check_result(trial *self, const char *what, mqy_result got, mqy_result wanted)
{
    if (got != wanted)
        trial_complain(self, "%s should give %s, and gave %s %s", what, mqy_result_name(wanted),
                       mqy_result_name(got), got == MQY_OK ? "" : mqy_last_error());
    return got == MQY_OK && wanted == MQY_OK;
}

void trial_check_bytes(trial *self, const char *what, const void *got, const void *wanted, uint64_t size)
{
    if (size == 0 || memcmp(got, wanted, size) == 0)
        return;
    const uint8_t *ours = got;
    const uint8_t *theirs = wanted;
    uint64_t at = 0;
    while (at + 1 < size && ours[at] == theirs[at])
        at++;
    trial_complain(self, "byte %" PRIu64 " of %s is 0x%02x, and should be 0x%02x", at, what, ours[at],
                   theirs[at]);
}

void *trial_allocate(trial *self, uint64_t size)
{
    allocation *added = calloc(1, sizeof *added + size);
    if (!added)
        abort();
    added->next = self->allocations;
    self->allocations = added;
    return added->bytes;
}

static expectation *add_expectation(trial *self, const char *what)
{
    expectation *added = trial_allocate(self, sizeof *added);
    *added = (expectation){.step_number = self->step_number, .what = what};
    *self->last_expectation = added;
    self->last_expectation = &added->next;
    return added;
}

void trial_expect_bytes(trial *self, const char *what, const void *got, const void *wanted, uint64_t size)
{
    expectation *added = add_expectation(self, what);
    added->got = got;
    added->wanted = memcpy(trial_allocate(self, size), wanted, size);
    added->size = size;
}

mqy_event *trial_record(trial *self, trial_queue *queue)
{
    expectation *added = add_expectation(self, "its event");
    added->result = queue->failed_since_record ? LATE_FAILURE : MQY_OK;
    queue->failed_since_record = false;
    trial_check_result(self, "the record", mqy_queue_record(queue->handle, &added->event), MQY_OK);
    self->allocations->event = added->event;
    return added->event;
}

void trial_check_expectations(trial *self)
{
    size_t now = self->step_number;
    for (const expectation *next = self->expectations; next; next = next->next) {
        self->step_number = next->step_number;
        if (next->event)
            trial_check_result(self, next->what, mqy_event_query(next->event), next->result);
        else
            trial_check_bytes(self, next->what, next->got, next->wanted, next->size);
    }
    self->step_number = now;
    self->expectations = NULL;
    self->last_expectation = &self->expectations;
}

void trial_check_migrated(trial *self)
{
    if (is_tight(self->source))
        return;
    mqy_stats stats = {.struct_size = sizeof stats};
    trial_check_result(self, "the statistics", mqy_context_stats(self->context, &stats), MQY_OK);
    uint64_t least = self->model.migrated;
    uint64_t most = least + (self->source->may_fail ? self->model.maybe_migrated : 0);
    if (stats.migrated_bytes < least || stats.migrated_bytes > most)
        trial_complain(self, "migrated_bytes is %" PRIu64 ", and should be from %" PRIu64 " to %" PRIu64,
                       stats.migrated_bytes, least, most);
}

void trial_free_checks(trial *self)
{
    while (self->allocations) {
        allocation *last = self->allocations;
        self->allocations = last->next;
        mqy_event_release(last->event);
        free(last);
    }
}
