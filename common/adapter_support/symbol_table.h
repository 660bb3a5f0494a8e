/* A driver's functions, found at run time, so that a machine without the driver gets a reason and not a
 * broken program. A table is a struct of function pointers, made from an X macro of names. */
#ifndef MEMQUAY_ADAPTER_SUPPORT_SYMBOL_TABLE_H
#define MEMQUAY_ADAPTER_SUPPORT_SYMBOL_TABLE_H

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define SYMBOL_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
/* In two steps, since a header may define the name as a macro for its current version. */
#define SYMBOL_NAME(name) SYMBOL_STRING(name),
#define SYMBOL_STRING(name) #name

/* names are in the table's order, and end with NULL. Returns NULL, or dlerror's words for what is missing.
 * The functions before that one are then in the table. */
static inline const char *symbol_table_load(const char *file, const char *const *names, void *table)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return dlerror();
    for (size_t i = 0; names[i]; i++) {
        void *function = dlsym(library, names[i]);
        if (!function)
            return dlerror();
        memcpy((char *)table + i * sizeof function, &function, sizeof function);
    }
    return NULL;
}

/* Whether those words say that the file is not installed, and not that it, or one that it needs, is broken.
 */
static inline bool library_is_absent(const char *file, const char *words)
{
    return strstr(words, file) && strstr(words, strerror(ENOENT));
}

#endif
