/* The suite defines pread, so the library's reads pass through it. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_PREAD_HOOK_H
#define MEMQUAY_CONFORMANCE_SUITE_PREAD_HOOK_H

#include <sys/types.h>

/* A read at this offset waits while the gate is closed. */
#define GATE_OFFSET 0x7a7a7a7

typedef ssize_t pread_function(int descriptor, void *to, size_t size, off_t offset);

pread_function real_pread;
/* NULL restores plain reads. */
void set_pread_hook(pread_function *replacement);

void close_gate(void);
void open_gate(void);

#endif
