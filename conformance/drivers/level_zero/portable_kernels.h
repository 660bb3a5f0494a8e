/* The library's portable kernels, compiled for the host. Nothing here needs the lock. */
#ifndef MEMQUAY_DRIVERS_LEVEL_ZERO_PORTABLE_KERNELS_H
#define MEMQUAY_DRIVERS_LEVEL_ZERO_PORTABLE_KERNELS_H

#include "engine/extent.h"
#include "kernels/kernel_jobs.h"

typedef union portable_job {
    portable_conversion conversion;
    portable_scatter scatter;
    portable_fill fill;
    portable_rect rect;
    struct {
        portable_list job;
        const unsigned long *words; /* where the bytes of the fourth argument live; the driver sets it */
    } list;
} portable_job;

/* What is read through the fourth argument. */
static inline extent extent_of_list(const portable_list *job)
{
    return extent_of_range(job->list_offset * sizeof(uint64_t), job->count * 3 * sizeof(uint64_t));
}

/* What a launch touches. The addresses count from the kernel's two pointers. */
typedef struct job_footprint {
    extent to, from;
    uint64_t to_padding;   /* bytes after the destination, only some of which are written */
    uint64_t from_padding; /* bytes after the source that are loaded, but have no effect */
} job_footprint;

typedef struct portable_kernel {
    const char *name, *name_in_record;
    size_t job_size;
    job_footprint (*footprint)(const portable_job *job); /* a violation if the job breaks its contract */
    void (*run)(unsigned char *to, const unsigned char *from, const portable_job *job, uint64_t items);
    bool takes_list;
} portable_kernel;

/* NULL if there is none of that name. */
const portable_kernel *portable_kernel_named(const char *name);

#endif
