/* Every way in which the product gets host memory or a thread. Other callers pass straight through. */
#undef _FORTIFY_SOURCE /* it would define some of these itself */

#include "injector.h"
#include "ledger.h"
#include "next.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,cert-dcl*) */

/* dlsym allocates, so these are found by the names that a sanitizer and glibc give them. */
#define DECLARE_ORIGINALS(type, name, parameters)                      \
    extern type __interceptor_##name parameters __attribute__((weak)); \
    extern type __libc_##name parameters
DECLARE_ORIGINALS(void *, malloc, (size_t));
DECLARE_ORIGINALS(void *, calloc, (size_t, size_t));
DECLARE_ORIGINALS(void *, realloc, (void *, size_t));
DECLARE_ORIGINALS(void *, memalign, (size_t, size_t));
DECLARE_ORIGINALS(void, free, (void *));
#define ORIGINAL(name) (__interceptor_##name ? __interceptor_##name : __libc_##name)

/* While libc allocates for the product, the code that has called it. */
static _Thread_local const void *client;

/* NULL unless it is the product's. */
static const void *account_of(const void *caller)
{
    if (injector_is_exempt())
        return NULL;
    return client ? client : ledger_is_product(caller) ? caller : NULL;
}

static bool is_refused(const void *account, const char *call)
{
    if (!account || !injector_strikes(FAULT_ALLOCATION, call))
        return false;
    errno = ENOMEM;
    return true;
}

static void *enter(const void *account, void *block, size_t size)
{
    if (account && block)
        ledger_add_block((ledger_entry){block, size, account});
    return block;
}

static void *allocate(const void *caller, const char *call, size_t size)
{
    const void *account = account_of(caller);
    return is_refused(account, call) ? NULL : enter(account, ORIGINAL(malloc)(size), size);
}

static void *allocate_aligned(const void *caller, const char *call, size_t alignment, size_t size)
{
    const void *account = account_of(caller);
    return is_refused(account, call) ? NULL : enter(account, ORIGINAL(memalign)(alignment, size), size);
}

static char *duplicate(const void *caller, const char *text, size_t length)
{
    char *copy = allocate(caller, "strdup", length + 1);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

REPLACES_LIBC void *malloc(size_t size)
{
    return allocate(CALLER, __func__, size);
}

REPLACES_LIBC void *calloc(size_t count, size_t size)
{
    const void *account = account_of(CALLER);
    return is_refused(account, __func__) ? NULL : enter(account, ORIGINAL(calloc)(count, size), count * size);
}

REPLACES_LIBC void *realloc(void *block, size_t size)
{
    const void *account = account_of(CALLER);
    if (is_refused(account, __func__))
        return NULL;
    ledger_remove_block(block);
    return enter(account, ORIGINAL(realloc)(block, size), size);
}

REPLACES_LIBC void *aligned_alloc(size_t alignment, size_t size)
{
    return allocate_aligned(CALLER, __func__, alignment, size);
}

REPLACES_LIBC int posix_memalign(void **block, size_t alignment, size_t size)
{
    void *made = allocate_aligned(CALLER, __func__, alignment, size);
    if (made)
        *block = made;
    return made ? 0 : ENOMEM;
}

REPLACES_LIBC char *strdup(const char *text)
{
    return duplicate(CALLER, text, strlen(text));
}

REPLACES_LIBC char *strndup(const char *text, size_t most)
{
    return duplicate(CALLER, text, strnlen(text, most));
}

REPLACES_LIBC void free(void *block)
{
    ledger_remove_block(block);
    ORIGINAL(free)(block);
}

/* ---- Pages and threads ---- */

/* A GPU's driver maps its devices, and keeps them. */
static bool is_file(int descriptor)
{
    struct stat status;
    return descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

REPLACES_LIBC void *mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset)
{
    if (flags & MAP_FIXED) /* it lies in a mapping that is in the ledger, and goes with that */
        return NEXT(mmap)(address, size, protection, flags, descriptor, offset);
    const void *account = account_of(CALLER);
    if ((flags & MAP_ANONYMOUS) && is_refused(account, __func__))
        return MAP_FAILED;
    void *start = NEXT(mmap)(address, size, protection, flags, descriptor, offset);
    if (start != MAP_FAILED && (account || (is_file(descriptor) && !injector_is_exempt())))
        ledger_add_mapping((ledger_entry){start, size, CALLER});
    return start;
}

REPLACES_LIBC int munmap(void *start, size_t size)
{
    ledger_remove_mapping(start, size);
    return NEXT(munmap)(start, size);
}

REPLACES_LIBC int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                                 void *argument)
{
    if (is_refused(account_of(CALLER), __func__))
        return EAGAIN;
    return NEXT(pthread_create)(thread, attributes, run, argument);
}

/* ---- Calls within which libc allocates ---- */

#define FOR_CALLER(type, name, parameters, arguments) \
    REPLACES_LIBC type name parameters                \
    {                                                 \
        __typeof__(name) *next = NEXT(name);          \
        const void *outer = client;                   \
        client = account_of(CALLER);                  \
        type result = next arguments;                 \
        client = outer;                               \
        return result;                                \
    }

typedef int entry_filter(const struct dirent *entry);
typedef int entry_order(const struct dirent **first, const struct dirent **second);

/* clang-format off */
FOR_CALLER(char *, realpath, (const char *path, char *resolved), (path, resolved))
FOR_CALLER(DIR *, fdopendir, (int descriptor), (descriptor))
FOR_CALLER(DIR *, opendir, (const char *path), (path))
FOR_CALLER(FILE *, fopen, (const char *path, const char *mode), (path, mode))
FOR_CALLER(int, scandir, (const char *path, struct dirent ***entries, entry_filter *filter, entry_order *order),
           (path, entries, filter, order))

REPLACES_LIBC int asprintf(char **text, const char *format, ...)
/* clang-format on */
{
    va_list values;
    va_start(values, format);
    const void *outer = client;
    client = account_of(CALLER);
    int length = vasprintf(text, format, values);
    client = outer;
    va_end(values);
    return length;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,cert-dcl*) */
