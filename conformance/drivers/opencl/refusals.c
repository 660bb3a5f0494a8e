/* The functions that devices.c does not define are only there to be found. */
#include "opencl/driver.h"

#include <stdlib.h>

#define DEFINE_WEAKLY(name)                                        \
    __attribute__((weak)) void unused_##name(void) __asm__(#name); \
    void unused_##name(void)                                       \
    {                                                              \
        abort();                                                   \
    }

EACH_OPENCL_FUNCTION(DEFINE_WEAKLY)
