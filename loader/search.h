/* Where adapters are looked for. */
#ifndef MEMQUAY_LOADER_SEARCH_H
#define MEMQUAY_LOADER_SEARCH_H

#include <memquay/core.h>

#define ADAPTER_FILE_PREFIX "libmemquay-adapter-"
#define ADAPTER_FILE_SUFFIX ".so"

/* The one that libmemquay is in. */
const char *search_library_folder(void);

typedef mqy_result adapter_function(const char *path);

/* Calls found with each adapter file to try, in order of precedence. A name in MQY_ADAPTERS that no
 * folder has is passed on as the file that it would be beside the library. It stops where found fails, or
 * host memory runs out. */
mqy_result search_adapters(adapter_function *found);

#endif
