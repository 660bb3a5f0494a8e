#include "transfer/files/pin_probe.h"

#include "base/regular_file.h"
#include "transfer/pipeline.h"

#include <sys/mman.h>

#define LARGEST_PROBE (64 * KIB)
#define PROBE_NAME "a test of the driver's pinning"

enum {
    MARK = 0xA5
};

typedef struct probe {
    mqy_port *port;
    int descriptor, page_table;
    mqy_host_segment copy; /* from the file's pages */
} probe;

static mqy_result copy_there_and_back(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    (void)chunk;
    const probe *self = argument;
    mqy_host_segment back = self->copy;
    back.host = slot->host;
    TRY(PORT_CALL(write, self->port, slot->stream, &self->copy, 1));
    return PORT_CALL(read, self->port, slot->stream, &back, 1);
}

static mqy_result look_for_marks(void *argument, uint64_t chunk, const mqy_slot *slot)
{
    (void)chunk;
    const probe *self = argument;
    for (uint64_t i = 0; i < self->copy.size; i++) {
        if (((const uint8_t *)slot->host)[i] != MARK)
            return FAIL(MQY_ERROR_UNSUPPORTED, "the driver does not keep the file pages that it pins");
    }
    return MQY_OK;
}

/* The file loses its pages, and gets its size back: a driver that goes by address finds zeros, and no fault.
 */
static mqy_result pin_cut_and_copy(probe *self, pinned_file *file)
{
    pinned_range *range = NULL;
    mqy_result result = pinned_file_pin(file, self->descriptor, PROBE_NAME, 0, self->copy.size, &range);
    TRY(result == MQY_NOT_READY ? FAIL_NO_MEMORY(PROBE_NAME) : result);
    self->copy.host = range->address;
    bool had_pages = pinned_file_has(file, self->page_table, self->copy.host, self->copy.size);
    if (ftruncate(self->descriptor, 0) != 0 || ftruncate(self->descriptor, (off_t)self->copy.size) != 0)
        return fail_errno(PROBE_NAME, "truncate");
    if (pinned_file_has(file, self->page_table, self->copy.host, self->copy.size) || !had_pages)
        return FAIL(MQY_ERROR_UNSUPPORTED, "the system does not tell when a file loses its pinned pages");
    mqy_pipeline steps = {sizeof steps, self, 1, .submit = copy_there_and_back, .drain = look_for_marks};
    return pipeline_run(self->port, &steps);
}

static mqy_result mark_and_try(probe *self, file_pages *pages)
{
    char marks[4 * KIB];
    memset(marks, MARK, sizeof marks);
    for (uint64_t done = 0; done < self->copy.size; done += sizeof marks) {
        if (write(self->descriptor, marks, sizeof marks) != sizeof marks)
            return fail_errno(PROBE_NAME, "write");
    }
    struct stat status;
    TRY(regular_file_status(self->descriptor, PROBE_NAME, &status));
    pinned_file *file = pinned_file_open(pages, self->port, &status, true);
    if (!file)
        return FAIL_NO_MEMORY(PROBE_NAME);
    mqy_result result = pin_cut_and_copy(self, file);
    pinned_file_close(file, false);
    return result;
}

mqy_result pin_probe_run(file_pages *pages, mqy_port *port, int page_table, mqy_host_segment scratch)
{
    probe self = {port, memfd_create("memquay-probe", MFD_CLOEXEC), page_table, scratch};
    if (self.descriptor < 0)
        return fail_errno(PROBE_NAME, "create");
    self.copy.size = min_u64(scratch.size, LARGEST_PROBE);
    mqy_result result = mark_and_try(&self, pages);
    close(self.descriptor);
    return result;
}
