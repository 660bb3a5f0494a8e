/* The stand-in libcufile. It moves bytes through the host, on streams of the stand-in libcuda that are in no
 * order with any other. */
#include "engine/engine.h"

#pragma GCC visibility push(default)
#include "cufile_controls.h"
cufile_controls cufile_standin_controls;
#pragma GCC visibility pop

#include <cuda.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#define SPOILT_BYTE 0xEE

typedef struct registered_file {
    int given;
    int buffered; /* the same file without O_DIRECT, since cuFile takes any alignment */
} registered_file;

static cufile_controls *const controls = &cufile_standin_controls;

static void check_context(const char *function)
{
    CUcontext current = NULL;
    if (cuCtxGetCurrent(&current) != CUDA_SUCCESS || !current)
        violation("cufile-context", "%s is called with no current context", function);
}

static void check_open(const char *function)
{
    if (controls->users == 0)
        violation("cufile-closed", "%s is called while the driver is not open", function);
}

cufile_status cuFileDriverOpen(void)
{
    check_context(__func__);
    if (!getenv(CUFILE_LOG_VARIABLE))
        violation("cufile-log", "the driver is opened without " CUFILE_LOG_VARIABLE);
    controls->open_calls++;
    controls->users += controls->open_code == CUFILE_OK;
    return (cufile_status){controls->open_code, 0};
}

cufile_status cuFileDriverClose_v2(void)
{
    check_open(__func__);
    if (--controls->users == 0 && controls->handles > 0)
        violation("live-children", "cuFile's driver is closed with files registered");
    return (cufile_status){CUFILE_OK, 0};
}

cufile_status cuFileHandleRegister(void **handle, cufile_description *description)
{
    check_open(__func__);
    check_context(__func__);
    controls->registrations++;
    if (controls->register_code != CUFILE_OK)
        return (cufile_status){controls->register_code, 0};
    int given = description->file.descriptor;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", given);
    bool is_plain = description->kind == CUFILE_LINUX_DESCRIPTOR && !description->user_file_system;
    int buffered = is_plain ? open(path, (fcntl(given, F_GETFL) & O_ACCMODE) | O_CLOEXEC) : -1;
    if (buffered < 0)
        return (cufile_status){CUFILE_UNSUPPORTED_FILE, 0};
    registered_file *file = engine_new(sizeof *file);
    *file = (registered_file){given, buffered};
    *handle = file;
    controls->handles++;
    return (cufile_status){CUFILE_OK, 0};
}

void cuFileHandleDeregister(void *handle)
{
    registered_file *file = handle;
    check_open(__func__);
    if (fcntl(file->given, F_GETFD) < 0)
        violation("cufile-closed", "a descriptor was closed while it was registered");
    close(file->buffered);
    free(file);
    controls->handles--;
}

static bool copy_and_wait(CUdeviceptr device, void *host, size_t size, bool to_device)
{
    CUstream stream;
    if (cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS)
        return false;
    CUresult result = to_device ? cuMemcpyHtoDAsync(device, host, size, stream)
                                : cuMemcpyDtoHAsync(host, device, size, stream);
    bool has_arrived = result == CUDA_SUCCESS && cuStreamSynchronize(stream) == CUDA_SUCCESS;
    cuStreamDestroy(stream);
    return has_arrived;
}

static ssize_t read_through(struct iovec bounce, int descriptor, CUdeviceptr to, off_t offset, bool spoils)
{
    ssize_t count = preadv(descriptor, &bounce, 1, offset);
    if (spoils)
        memset(bounce.iov_base, SPOILT_BYTE, bounce.iov_len);
    if (count > 0 && !copy_and_wait(to, bounce.iov_base, (size_t)count, true))
        return -CUFILE_CUDA_FAILED;
    return count;
}

static ssize_t write_through(struct iovec bounce, int descriptor, CUdeviceptr from, off_t offset, bool spoils)
{
    if (!copy_and_wait(from, bounce.iov_base, bounce.iov_len, false))
        return -CUFILE_CUDA_FAILED;
    if (spoils)
        memset(bounce.iov_base, SPOILT_BYTE, bounce.iov_len);
    return pwritev(descriptor, &bounce, 1, offset);
}

static ssize_t move(const registered_file *file, CUdeviceptr memory, size_t size, off_t offset, bool writes)
{
    const char *function = writes ? "cuFileWrite" : "cuFileRead";
    check_open(function);
    check_context(function);
    if (controls->longest_move > 0)
        size = min_u64(size, controls->longest_move);
    bool fails = controls->failing_byte > 0 && (uint64_t)(controls->failing_byte - offset) < size;
    struct iovec bounce = {engine_resize(NULL, size), size};
    ssize_t count = (writes ? write_through : read_through)(bounce, file->buffered, memory, offset, fails);
    free(bounce.iov_base);
    if (fails) {
        errno = controls->failure_errno;
        return controls->failure;
    }
    if (count > 0)
        atomic_fetch_add(writes ? &controls->bytes_written : &controls->bytes_read, (size_t)count);
    return count;
}

static CUdeviceptr locate(const void *memory, off_t offset, size_t size)
{
    CUdeviceptr address = (uintptr_t)memory + (uintptr_t)offset;
    CUdeviceptr start;
    size_t known;
    CUresult result = cuMemGetAddressRange(&start, &known, (uintptr_t)memory);
    if (result == CUDA_ERROR_NOT_FOUND || (result == CUDA_SUCCESS && address + size > start + known))
        violation("out-of-bounds", "cuFile gets %zu bytes at %#llx, outside the allocation or mapping at %p",
                  size, address, memory);
    return address;
}

ssize_t cuFileRead(void *handle, void *memory, size_t size, off_t file_offset, off_t memory_offset)
{
    return move(handle, locate(memory, memory_offset, size), size, file_offset, false);
}

ssize_t cuFileWrite(void *handle, const void *memory, size_t size, off_t file_offset, off_t memory_offset)
{
    return move(handle, locate(memory, memory_offset, size), size, file_offset, true);
}
