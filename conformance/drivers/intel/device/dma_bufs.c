/* A dma-buf is a memfd that holds one object. */
#include "intel/device/dma_bufs.h"

#include "intel/device/objects.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME "simulated-dma-buf"

static void move_into(object *self, int file, const struct stat *status)
{
    if (mmap(self->bytes, self->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED)
        engine_give_up("map a dma-buf");
    self->dma_buf = status->st_ino;
}

int dma_buf_export(struct drm_prime_handle *request)
{
    object *self = object_of(request->handle);
    if (!self)
        return ENOENT;
    if (self->kind != OBJECT_ON_DEVICE || self->dma_buf != 0)
        violation("not-modelled",
                  "an object is exported that is not on the device, or has a dma-buf already");
    int file = memfd_create(FILE_NAME, request->flags & DRM_CLOEXEC ? MFD_CLOEXEC : 0);
    if (file < 0)
        return errno;
    struct stat status;
    if (write(file, self->bytes, self->size) != (ssize_t)self->size || fstat(file, &status) != 0)
        engine_give_up("write a dma-buf");
    move_into(self, file, &status);
    request->fd = file;
    return 0;
}

static bool is_dma_buf(int descriptor)
{
    char link[32];
    char target[64] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, target, sizeof target - 1) > 0 && strstr(target, "/memfd:" FILE_NAME) == target;
}

/* As in the kernel, memory that the process has already keeps its handle, and that is not counted. */
int dma_buf_import(struct drm_prime_handle *request)
{
    struct stat status;
    if (fstat(request->fd, &status) != 0)
        return EBADF;
    if (!is_dma_buf(request->fd))
        return EINVAL;
    request->handle = handle_of_dma_buf(status.st_ino);
    if (request->handle != 0)
        return 0;
    int error = object_create(OBJECT_IMPORTED, (uint64_t)status.st_size, &request->handle);
    if (error == 0)
        move_into(object_of(request->handle), request->fd, &status);
    return error;
}
