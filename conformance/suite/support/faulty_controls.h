/* How tests reach the adapter that misbehaves on request. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SUPPORT_FAULTY_CONTROLS_H
#define MEMQUAY_CONFORMANCE_SUITE_SUPPORT_FAULTY_CONTROLS_H

#include "adapters/faulty.h"
#include "fixture.h"

#include <dlfcn.h>
#include <unistd.h>

/* It remembers them, since a hook runs under the library's locks, and must not ask it. */
static inline faulty_controls *controls(void)
{
    static faulty_controls *_Atomic found;
    mqy_adapter_info info = {.struct_size = sizeof info};
    for (size_t i = 0; !found && mqy_adapter_describe(i, &info) == MQY_OK; i++) {
        if (strcmp(info.name, "faulty") == 0)
            found = dlsym(dlopen(info.path, RTLD_NOW | RTLD_NOLOAD), "faulty");
    }
    return found;
}

/* For a thread, while the test waits for a paused device. */
static inline void *resume_soon(void *unused)
{
    usleep(30000);
    controls()->paused = false;
    return unused;
}

#endif
