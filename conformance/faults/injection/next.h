/* The test program defines some of libc's functions, so that the libraries under test call those. */
#ifndef MEMQUAY_CONFORMANCE_FAULTS_INJECTION_NEXT_H
#define MEMQUAY_CONFORMANCE_FAULTS_INJECTION_NEXT_H

#include <dlfcn.h>
#include <stdatomic.h>

#define REPLACES_LIBC __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)

static inline void *next_definition(_Atomic(void *) *known, const char *name)
{
    if (!*known)
        *known = dlsym(RTLD_NEXT, name);
    return *known;
}

/* The function that would have been called: a sanitizer's, or libc's. */
#define NEXT(name)                                          \
    __extension__({                                         \
        static _Atomic(void *) known;                       \
        (__typeof__(name) *)next_definition(&known, #name); \
    })

#endif
