/* Files of the build, inside a program. */
#ifndef MEMQUAY_ADAPTER_SUPPORT_EMBED_H
#define MEMQUAY_ADAPTER_SUPPORT_EMBED_H

#include <stddef.h>
#include <stdint.h>

/* Defines the array name, which holds a file of the build's, and name##_end, which holds a NUL. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EMBED_FILE(name, path)                                                           \
    __asm__(".pushsection .rodata\n.balign 16\n" #name ":\n.incbin \"" path "\"\n" #name \
            "_end:\n.byte 0\n.popsection");                                              \
    extern const unsigned char name[] __attribute__((visibility("hidden")));             \
    extern const unsigned char name##_end[] __attribute__((visibility("hidden")))
/* NOLINTEND(bugprone-macro-parentheses) */

#define EMBEDDED_SIZE(name) ((size_t)((uintptr_t)name##_end - (uintptr_t)(name)))

#endif
