/* Stands before the C library, and shows the process one render node in place of the machine's own. The node
 * is the file that holds the objects, so mmap and close need no help. */
#include "faults/injection/next.h"
#include "intel/device/ioctls.h"
#include "intel/device/objects.h"
#include "intel/device/settings.h"

#include <dirent.h>
#include <fcntl.h>
#include <libdrm/drm.h>
#include <stdarg.h>
#include <sys/ioctl.h>

#define DEVICE_FOLDER "/dev/dri/"
#define RENDER_NODE DEVICE_FOLDER "renderD128"

static bool is_in_device_folder(const char *path)
{
    return strncmp(path, DEVICE_FOLDER, strlen(DEVICE_FOLDER)) == 0;
}

static int open_device(const char *path)
{
    if (strcmp(path, RENDER_NODE) != 0) {
        errno = ENOENT;
        return -1;
    }
    LOCK_ENGINE_UNTIL_RETURN();
    return objects_open_file();
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved names */
REPLACES_LIBC int open(const char *path, int flags, ...)
{
    bool has_mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = has_mode ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return is_in_device_folder(path) ? open_device(path) : NEXT(open)(path, flags, mode);
}

/* What a fortified build calls for open. */
REPLACES_LIBC int open_without_mode(const char *path, int flags) __asm__("__open_2");
int open_without_mode(const char *path, int flags)
{
    return open(path, flags, 0);
}

/* Where it cannot list the nodes, the driver tries their names in turn. */
REPLACES_LIBC DIR *opendir(const char *path)
{
    if (!is_in_device_folder(path))
        return NEXT(opendir)(path);
    errno = ENOENT;
    return NULL;
}

REPLACES_LIBC int ioctl(int descriptor, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (_IOC_TYPE(request) != DRM_IOCTL_BASE)
        return NEXT(ioctl)(descriptor, request, argument);
    int error = serve_ioctl(request, argument);
    if (error == 0)
        return 0;
    trace("ioctl %#lx is refused: %s", _IOC_NR(request), strerror(error));
    errno = error;
    return -1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
