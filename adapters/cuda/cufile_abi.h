/* The part of cuFile's ABI that we use. Its header may not be redistributed, and a toolkit may lack it.
 * The stand-in library shares this. */
#ifndef MEMQUAY_ADAPTERS_CUDA_CUFILE_ABI_H
#define MEMQUAY_ADAPTERS_CUDA_CUFILE_ABI_H

#include "adapter_support/symbol_table.h"

#include <sys/types.h>

#define CUFILE_LIBRARY "libcufile.so.0"
#define CUFILE_LOG_VARIABLE "CUFILE_LOGFILE_PATH"

enum {
    CUFILE_LINUX_DESCRIPTOR = 1
};

typedef enum cufile_code {
    CUFILE_OK = 0,
    CUFILE_NO_DRIVER = 5001,
    CUFILE_UNSUPPORTED_PLATFORM = 5007,
    CUFILE_UNSUPPORTED_FILE = 5008,
    CUFILE_UNSUPPORTED_GPU = 5009,
    CUFILE_CUDA_FAILED = 5011,
    CUFILE_OTHER_CONTEXT = 5015,
    CUFILE_NOT_DIRECT = 5020,
    CUFILE_NOT_REGISTERED = 5027
} cufile_code;

typedef struct cufile_status {
    cufile_code code;
    int cuda_result; /* with CUFILE_CUDA_FAILED */
} cufile_status;

typedef struct cufile_description {
    int kind;
    union {
        int descriptor;
        void *other;
    } file;
    const void *user_file_system;
} cufile_description;

/* The library counts opens and closes. */
cufile_status cuFileDriverOpen(void);
cufile_status cuFileDriverClose_v2(void);
cufile_status cuFileHandleRegister(void **handle, cufile_description *description);
void cuFileHandleDeregister(void *handle);
/* These return a count, which may be short; or -1, and set errno; or a negated code. They wait for no
 * stream. */
ssize_t cuFileRead(void *handle, void *memory, size_t size, off_t file_offset, off_t memory_offset);
ssize_t cuFileWrite(void *handle, const void *memory, size_t size, off_t file_offset, off_t memory_offset);

/* clang-format off */
#define EACH_CUFILE_FUNCTION(X) \
    X(cuFileDriverOpen) X(cuFileDriverClose_v2) X(cuFileHandleRegister) X(cuFileHandleDeregister) \
    X(cuFileRead) X(cuFileWrite)
/* clang-format on */

typedef struct cufile_library {
    EACH_CUFILE_FUNCTION(SYMBOL_MEMBER)
} cufile_library;

#endif
