/* Stopping cleanly on SIGINT, SIGTERM and SIGHUP. */
#ifndef MEMQUAY_TOOLS_MEMQUAY_INTERRUPT_H
#define MEMQUAY_TOOLS_MEMQUAY_INTERRUPT_H

#include "base/support.h"

/* From now on the first signal is only noted. A second ends the process at once. */
void interrupt_watch(void);
/* MQY_ERROR_CANCELLED once a signal has been noted. */
mqy_result interrupt_check(void);
/* Names the file that a second signal removes; NULL: none. */
void interrupt_set_leftover(const char *path);
/* Ends the process by the noted signal, if there is one, so that a shell's script stops too. */
void interrupt_resend(void);

#endif
