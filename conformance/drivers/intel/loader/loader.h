/* These files stand before the Level Zero loader. Every call reaches Intel's driver unchanged; one that may
 * launch a GPU kernel also gives its batch an effect, which does that kernel's work on the host. */
#ifndef MEMQUAY_DRIVERS_INTEL_LOADER_LOADER_H
#define MEMQUAY_DRIVERS_INTEL_LOADER_LOADER_H

#include "faults/injection/next.h"
#include "intel/device/batch.h"

#include <level_zero/ze_api.h>

/* Calls the loader's function, whose batches carry the effect. */
#define APPEND_WITH(effect, function, ...)                  \
    __extension__({                                         \
        effect_begin(effect);                               \
        ze_result_t appended = NEXT(function)(__VA_ARGS__); \
        effect_end();                                       \
        appended;                                           \
    })

/* One side of a copy. If its bytes are NULL, its address is one that the program passed. */
typedef operand copy_side;

effect *copy_effect(copy_side to, copy_side from);

/* What is known of a kernel or an image, by its handle. These take the lock themselves. */
void record_add(const void *handle, void *record);
void *record_of(const void *handle);
void *record_remove(const void *handle);

#endif
