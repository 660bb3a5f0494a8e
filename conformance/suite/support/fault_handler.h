/* Intel's drivers migrate shared memory in a SIGSEGV handler, which cmocka displaces for each test. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SUPPORT_FAULT_HANDLER_H
#define MEMQUAY_CONFORMANCE_SUITE_SUPPORT_FAULT_HANDLER_H

#include <memquay/context.h>

/* Notes the handler that the context's drivers have, if any. Call it before cmocka runs. */
void note_fault_handler(mqy_context *context);
/* Puts that handler back. It passes a real crash on, which ends the process and so fails the topic. */
void restore_fault_handler(void);

#endif
