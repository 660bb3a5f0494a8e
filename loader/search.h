/* Where adapters are looked for. */
#ifndef MEMQUAY_LOADER_SEARCH_H
#define MEMQUAY_LOADER_SEARCH_H

#include <memquay/core.h>

#include <stdbool.h>

#define ADAPTER_FILE_PREFIX "libmemquay-adapter-"
#define ADAPTER_FILE_SUFFIX ".so"

/* The one that libmemquay is in. */
const char *search_library_folder(void);

typedef mqy_result adapter_function(const char *path);

/* Calls found with each adapter file to try, in order of precedence. A name in MQY_ADAPTERS that no
 * folder has is passed on as the file that it would be beside the library. A mistake in that setting or in
 * MQY_ADAPTER_PATH goes to setting_refuse. It stops where found fails, or host memory runs out. */
mqy_result search_adapters(adapter_function *found);

/* Whether a folder has an adapter of that name, even one that MQY_ADAPTERS leaves out. */
bool search_is_installed(const char *word);

#endif
