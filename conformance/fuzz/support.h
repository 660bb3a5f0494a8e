/* What the fuzz targets share. Their files are in memory. */
#ifndef MEMQUAY_FUZZ_SUPPORT_H
#define MEMQUAY_FUZZ_SUPPORT_H

#include "base/support.h"

#include <jansson.h>
#include <stdlib.h>

#define CHECK(invariant) ((invariant) ? (void)0 : invariant_failed(__FILE__, __LINE__, #invariant))

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void invariant_failed(const char *file, int line, const char *invariant);

/* The last error starts with the path, gives a cause, and is UTF-8 without controls. */
void check_message(const char *path);

/* Jansson's reading of a whole text, or NULL. It has none for a \u0000, a huge number or Python's NaN, which
 * the library takes. */
json_t *reference_json(const uint8_t *text, size_t size, bool *is_beyond_jansson);

/* The input as a string, which the caller frees. */
char *text_of(const uint8_t *data, size_t size);
/* A descriptor, which the caller closes. */
int memory_file(const void *data, size_t size);

/* From now on, the library opens its files through this. It gives a descriptor, or -1 if there is no such
 * file. */
void serve_files(int (*open_file)(const char *path));

#endif
