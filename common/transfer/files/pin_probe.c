#include "transfer/files/pin_probe.h"

#include "base/regular_file.h"
#include "transfer/pipeline.h"
#include "transfer/staging.h"

#include <sys/mman.h>

#define LARGEST_PROBE (64 * KIB)
#define PROBE_NAME "a test of the driver's pinning"

enum {
    MARK = 0xA5
};

typedef struct probe {
    mqy_port *port;
    int descriptor;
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
static mqy_result cut_and_copy(probe *self)
{
    if (ftruncate(self->descriptor, 0) != 0 || ftruncate(self->descriptor, (off_t)self->copy.size) != 0)
        return fail_errno(PROBE_NAME, "truncate");
    mqy_pipeline steps = {sizeof steps, self, 1, .submit = copy_there_and_back, .drain = look_for_marks};
    return pipeline_run(self->port, &steps);
}

static mqy_result pin_and_try(probe *self)
{
    void *pages = self->copy.host;
    void *pin = NULL;
    memset(pages, MARK, self->copy.size);
    if (mprotect(pages, self->copy.size, PROT_READ) != 0)
        return fail_errno(PROBE_NAME, "protect");
    if (PORT_CALL(pin_file, self->port, pages, self->copy.size, &pin) != MQY_OK || !pin)
        return FAIL(MQY_ERROR_UNSUPPORTED, "the driver does not pin file pages");
    mqy_result result = cut_and_copy(self);
    (void)PORT_CALL(unpin, self->port, pages, pin);
    return result;
}

static mqy_result map_and_try(probe *self)
{
    if (SYSTEM_CALL(fallocate, self->descriptor, 0, 0, (off_t)self->copy.size) != 0)
        return fail_errno(PROBE_NAME, "allocate");
    self->copy.host =
        SYSTEM_CALL(mmap, NULL, self->copy.size, PROT_READ | PROT_WRITE, MAP_SHARED, self->descriptor, 0);
    if (self->copy.host == MAP_FAILED)
        return fail_errno(PROBE_NAME, "map");
    mqy_result result = pin_and_try(self);
    if (process_is_usable()) /* once exit has begun, the device may still be reading them */
        munmap(self->copy.host, self->copy.size);
    return result;
}

mqy_result pin_probe_run(mqy_port *port, mqy_engine engine, mqy_location scratch, uint64_t size)
{
    probe self = {port,
                  memfd_create("memquay-probe", MFD_CLOEXEC),
                  {scratch, NULL, min_u64(size, LARGEST_PROBE), engine}};
    if (self.descriptor < 0)
        return fail_errno(PROBE_NAME, "create");
    mqy_result result = map_and_try(&self);
    close(self.descriptor);
    return result;
}
