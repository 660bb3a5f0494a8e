#include "support.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

spy_state spy;

static int fail_with(int error)
{
    errno = error;
    return -1;
}

static int spy_openat(int folder, const char *path, int flags, mode_t mode)
{
    if (flags & O_DIRECT) {
        spy.direct_opens++;
        if (spy.direct_open_error)
            return fail_with(spy.direct_open_error);
    }
    return openat(folder, path, flags, mode);
}

/* Returns the error that the call is to give, or 0. */
static int admit(int descriptor, const void *memory, size_t size, off_t offset)
{
    if (spy.uses_gate)
        wait_at_gate();
    if (!(fcntl(descriptor, F_GETFL) & O_DIRECT))
        return 0;
    spy.direct_calls++;
    spy.direct_bytes += size;
    if (((uintptr_t)memory | size | (uint64_t)offset) % BLOCK != 0)
        spy.unaligned_direct_calls++;
    return spy.direct_call_error;
}

static ssize_t spy_pread(int descriptor, void *to, size_t size, off_t offset)
{
    spy.reads++;
    int error = admit(descriptor, to, size, offset);
    return error ? fail_with(error) : pread(descriptor, to, size, offset);
}

static ssize_t spy_pwrite(int descriptor, const void *from, size_t size, off_t offset)
{
    unsigned call = spy.writes++;
    int error = admit(descriptor, from, size, offset);
    if (error)
        return fail_with(error);
    if (spy.stutters && call % 3 == 0)
        return fail_with(EINTR);
    if (spy.stutters)
        size = min_u64(size, call % 3 == 1 ? 1 : 70001);
    if (spy.write_error && (uint64_t)offset >= spy.write_error_offset)
        return fail_with(spy.write_error);
    if (spy.write_error)
        size = min_u64(size, spy.write_error_offset - (uint64_t)offset);
    ssize_t written = pwrite(descriptor, from, size, offset);
    if (written > 0)
        spy.bytes_written += (uint64_t)written;
    return written;
}

static int spy_fsync(int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return -1;
    bool is_folder = S_ISDIR(status.st_mode);
    atomic_fetch_add(is_folder ? &spy.folder_syncs : &spy.file_syncs, 1);
    if (!is_folder)
        spy.bytes_written_at_sync = spy.bytes_written;
    int error = is_folder ? spy.folder_sync_error : spy.file_sync_error;
    if (error)
        return fail_with(error);
    return spy.really_syncs ? fsync(descriptor) : 0;
}

static void *spy_mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    if (!spy.map_error)
        return mmap(address, size, protection, flags, descriptor, offset);
    errno = spy.map_error;
    return MAP_FAILED;
}

static int spy_mincore(void *address, size_t size, unsigned char *pages)
{
    if (spy.pages == EVIDENCE_REAL)
        return mincore(address, size, pages);
    memset(pages, spy.pages == EVIDENCE_FLATTERING, divide_up(size, (uint64_t)getpagesize()));
    return 0;
}

static ssize_t spy_preadv2(int descriptor, const struct iovec *vectors, int count, off_t offset, int flags)
{
    if (spy.pages != EVIDENCE_REAL && (flags & RWF_NOWAIT))
        return fail_with(EAGAIN);
    return preadv2(descriptor, vectors, count, offset, flags);
}

void start_spy(void)
{
    memset(&spy, 0, sizeof spy);
    replace_calls((mqy_system_calls){.openat = spy_openat,
                                     .pread = spy_pread,
                                     .pwrite = spy_pwrite,
                                     .fsync = spy_fsync,
                                     .mmap = spy_mmap,
                                     .mincore = spy_mincore,
                                     .preadv2 = spy_preadv2});
}
