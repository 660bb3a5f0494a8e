/* The requests that the render node takes. */
#ifndef MEMQUAY_DRIVERS_INTEL_DEVICE_IOCTLS_H
#define MEMQUAY_DRIVERS_INTEL_DEVICE_IOCTLS_H

/* Gives 0 or an errno. It takes the lock itself. */
int serve_ioctl(unsigned long request, void *argument);

#endif
