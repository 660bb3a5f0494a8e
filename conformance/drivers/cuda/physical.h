/* Memory from cuMemCreate, which has no address of its own. */
#ifndef MEMQUAY_DRIVERS_CUDA_PHYSICAL_H
#define MEMQUAY_DRIVERS_CUDA_PHYSICAL_H

#include "standin.h"

#define GRANULE (2 * MIB)

typedef struct physical_memory {
    resource base;
    device *holder;
    uint64_t size;
    size_t handles; /* that have not been released; a mapping keeps it too */
    bool is_exportable, is_imported;
    bool is_shared;           /* its bytes are in a file, and may not be written */
    unsigned char *home;      /* its bytes, if it is shared or has been unmapped; else NULL */
    unsigned char *mapped_at; /* where a reservation has its bytes, or NULL */
} physical_memory;

/* A violation if the handle has been released. */
physical_memory *physical_of(CUmemGenericAllocationHandle handle);

/* These move its bytes into a reservation's, and out again. The second may free it. */
void physical_attach(physical_memory *memory, unsigned char *bytes);
void physical_detach(physical_memory *memory);

#endif
