#include "fault_handler.h"

#include "fixture.h"

#include <signal.h>

static struct sigaction noted = {.sa_handler = SIG_DFL};

void note_fault_handler(mqy_context *context)
{
    /* A driver may install it only with its first shared allocation. */
    mqy_device *devices[] = {the.device, the.partner};
    for (size_t i = 0; i < COUNT_OF(devices) && devices[i]; i++) {
        void *shared;
        if (mqy_pointer_allocate(context, devices[i], MQY_POINTER_SHARED, 1, &shared) == MQY_OK)
            mqy_pointer_free(context, shared);
    }
    sigaction(SIGSEGV, NULL, &noted);
}

void restore_fault_handler(void)
{
    if (noted.sa_handler != SIG_DFL)
        sigaction(SIGSEGV, &noted, NULL);
}
