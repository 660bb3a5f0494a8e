/* How tests reach the adapter that misbehaves on request. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SUPPORT_FAULTY_CONTROLS_H
#define MEMQUAY_CONFORMANCE_SUITE_SUPPORT_FAULTY_CONTROLS_H

#include "adapters/faulty.h"
#include "fixture.h"

#include <dlfcn.h>
#include <unistd.h>

static inline faulty_controls *controls(void)
{
    mqy_adapter_info info = {.struct_size = sizeof info};
    for (size_t i = 0; mqy_adapter_describe(i, &info) == MQY_OK; i++) {
        if (strcmp(info.name, "faulty") == 0)
            return dlsym(dlopen(info.path, RTLD_NOW | RTLD_NOLOAD), "faulty");
    }
    return NULL;
}

/* For a thread, while the test waits for a paused device. */
static inline void *resume_soon(void *unused)
{
    usleep(30000);
    controls()->paused = false;
    return unused;
}

#endif
