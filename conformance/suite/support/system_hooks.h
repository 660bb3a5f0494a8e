/* Faults in the library's system calls. They last until the test's end. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_SUPPORT_SYSTEM_HOOKS_H
#define MEMQUAY_CONFORMANCE_SUITE_SUPPORT_SYSTEM_HOOKS_H

#include <memquay/system_calls.h>

/* A read at this offset waits while the gate is closed, whatever is replaced. */
#define GATE_OFFSET 0x7a7a7a7

typedef ssize_t pread_function(int descriptor, void *to, size_t size, off_t offset);

/* It undoes the replacements before it. struct_size need not be set. */
void replace_calls(mqy_system_calls calls);
/* Replaces pread, and keeps reads from going round it by a mapping. NULL restores plain reads. */
void set_pread_hook(pread_function *replacement);

void close_gate(void);
void open_gate(void);
void wait_at_gate(void);

#endif
