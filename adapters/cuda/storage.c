/* The storage slots, through cuFile. Its calls are in no stream's order, which suits them: they come after
 * all work that conflicts. Device memory is not registered with it, since that would take up the BAR. */
#include "cufile_driver.h"

static mqy_result register_file(const mqy_port *port, int descriptor, void **storage)
{
    TRY(cufile_join(port));
    cufile_description description = {.kind = CUFILE_LINUX_DESCRIPTOR, .file.descriptor = descriptor};
    return cufile_result("cuFileHandleRegister", cufile.cuFileHandleRegister(storage, &description));
}

static mqy_result storage_open(mqy_port *port, int descriptor, void **storage)
{
    return IN_CONTEXT(port, register_file(port, descriptor, storage));
}

/* It needs no context, so the descriptor's number is free again even after a reset. */
static mqy_result storage_close(mqy_port *port, void *storage)
{
    (void)port;
    cufile.cuFileHandleDeregister(storage);
    return MQY_OK;
}

static mqy_result word_failure(bool writes, ssize_t outcome, off_t file_offset)
{
    const char *function = writes ? "cuFileWrite" : "cuFileRead";
    char cause[128];
    if (outcome == -1)
        return REFUSE(MQY_ERROR_IO, "%s: %s", function, strerror_r(errno, cause, sizeof cause));
    if (outcome == 0)
        return REFUSE(writes ? MQY_ERROR_IO : MQY_ERROR_END_OF_FILE, "%s moved nothing at byte %jd", function,
                      (intmax_t)file_offset);
    return cufile_result(function, (cufile_status){(cufile_code)-outcome, CUDA_SUCCESS});
}

/* The memory's start goes apart from the offset: that is how cuFile knows a buffer that the caller has
 * registered. But it asks the driver about that start, which in a reservation may be a hole, and gets one
 * mapping's bounds. So a call stays within a mapping, and then starts from that. */
static mqy_location within_mapping(mqy_location at, size_t *size)
{
    CUdeviceptr address = cuda_pointer(at);
    CUdeviceptr start;
    size_t mapped;
    if (cuda.cuMemGetAddressRange(&start, &mapped, address) != CUDA_SUCCESS || address - start >= mapped)
        return at;
    *size = min_u64(*size, start + mapped - address);
    return start > (uintptr_t)at.memory ? (mqy_location){(void *)(uintptr_t)start, address - start} : at;
}

static mqy_result move_whole(void *storage, const mqy_file_segment *segment, bool writes)
{
    for (uint64_t done = 0; done < segment->file_size;) {
        size_t size = segment->file_size - done;
        off_t in_file = (off_t)(segment->file_offset + done);
        mqy_location at =
            within_mapping((mqy_location){segment->device.memory, segment->device.offset + done}, &size);
        errno = 0;
        ssize_t outcome = writes ? cufile.cuFileWrite(storage, at.memory, size, in_file, (off_t)at.offset)
                                 : cufile.cuFileRead(storage, at.memory, size, in_file, (off_t)at.offset);
        if (outcome > 0)
            done += (uint64_t)outcome;
        else if (outcome != -1 || errno != EINTR)
            return word_failure(writes, outcome, in_file);
    }
    return MQY_OK;
}

static mqy_result storage_read(mqy_port *port, void *storage, const mqy_file_segment *segment)
{
    return IN_CONTEXT(port, move_whole(storage, segment, false));
}

static mqy_result storage_write(mqy_port *port, void *storage, const mqy_file_segment *segment)
{
    return IN_CONTEXT(port, move_whole(storage, segment, true));
}

void cuda_attach_storage(mqy_adapter_table *table)
{
    table->storage_open = storage_open;
    table->storage_close = storage_close;
    table->storage_read = storage_read;
    table->storage_write = storage_write;
}
