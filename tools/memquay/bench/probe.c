#include "probe.h"

#include "base/regular_file.h"
#include "crew.h"
#include "pieces.h"

#include <sched.h>
#include <stdatomic.h>

#define SLOT_SIZE (2 * MIB)

enum {
    SLOTS_EACH = 3
};

typedef struct probe {
    const bench *bench;
    const pieces *work;
    int descriptor;
    uint64_t slot_size;
    _Atomic uint64_t next; /* the first place on the device that no thread has taken */
} probe;

unsigned probe_thread_count(void)
{
    cpu_set_t cpus;
    unsigned most = RAW_EVENT_COUNT / SLOTS_EACH;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        return most;
    return (unsigned)min_u64(most, (uint64_t)CPU_COUNT(&cpus));
}

static mqy_result fill_slot(const probe *job, char *slot, uint64_t place, uint64_t size)
{
    for (uint64_t at = 0, left = 0; at < size; at += left) {
        uint64_t offset = pieces_locate(job->work, place + at, &left);
        TRY(regular_file_read(job->descriptor, job->bench->path, offset, min_u64(left, size - at),
                              slot + at));
    }
    return MQY_OK;
}

static mqy_result send_slots(probe *job, unsigned first_event, bool *in_flight)
{
    const bench *self = job->bench;
    uint64_t total = job->work->count * job->work->size;
    for (unsigned turn = 0;; turn = (turn + 1) % SLOTS_EACH) {
        unsigned event = first_event + turn;
        char *slot = self->pinned + event * job->slot_size;
        if (in_flight[turn]) {
            in_flight[turn] = false;
            TRY(self->raw->events->await(event));
        }
        uint64_t place = atomic_fetch_add(&job->next, job->slot_size);
        if (place >= total)
            return MQY_OK;
        uint64_t size = min_u64(total - place, job->slot_size);
        TRY(fill_slot(job, slot, place, size));
        TRY(self->raw->events->upload(event, self->raw_memory + place, slot, size));
        in_flight[turn] = true;
    }
}

static mqy_result run_thread(void *argument, unsigned member)
{
    probe *job = argument;
    const raw_events *events = job->bench->raw->events;
    bool in_flight[SLOTS_EACH] = {false};
    if (events->enter)
        TRY(events->enter());
    mqy_result result = send_slots(job, member * SLOTS_EACH, in_flight);
    for (unsigned turn = 0; turn < SLOTS_EACH; turn++) {
        mqy_result awaited = in_flight[turn] ? events->await(member * SLOTS_EACH + turn) : MQY_OK;
        if (result == MQY_OK)
            result = awaited;
    }
    if (events->leave)
        events->leave();
    return result;
}

mqy_result trial_probe(const bench *self, bool check, double *seconds)
{
    /* The slots are cut from the link's pinned memory, so they are smaller with a small file. */
    probe job = {.bench = self,
                 .work = self->setup,
                 .slot_size = min_u64(SLOT_SIZE, self->copy_size / RAW_EVENT_COUNT / KIB * KIB)};
    uint64_t file_size;
    if (check)
        TRY(pieces_spoil(self, true, job.work));
    TRY(regular_file_open(self->path, O_RDONLY, &job.descriptor, &file_size));
    mqy_result result = crew_time(probe_thread_count(), run_thread, &job, seconds);
    close(job.descriptor);
    TRY(result);
    return check ? pieces_compare(self, true, job.work) : MQY_OK;
}
