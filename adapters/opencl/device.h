/* An open OpenCL device. Each has a cl_context of its own, so that the runtime migrates nothing. */
#ifndef MEMQUAY_ADAPTERS_OPENCL_DEVICE_H
#define MEMQUAY_ADAPTERS_OPENCL_DEVICE_H

#include "adapter_support/portable_launch.h"
#include "adapter_support/services.h"
#include "driver.h"
#include "event_list.h"
#include "pending_uses.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct opencl_kernel {
    bool build_was_tried;
    cl_kernel native; /* NULL unless it has been built */
    size_t group_size;
} opencl_kernel;

/* What a device can hold of one image type. A mask has a bit for each format. */
typedef struct opencl_image_kind {
    size_t width, height, depth;
    uint64_t read_only_formats, read_write_formats;
} opencl_image_kind;

typedef struct opencl_device {
    cl_device_id id;
    cl_context context;
    cl_command_queue service_queue; /* for allocations: it never waits for other work */
    uint64_t memory_size, largest_allocation;
    atomic_uint_least64_t allocated_bytes;
    bool is_cpu;
    bool refuses_1d_arrays;   /* in copies to and from a buffer */
    bool queues_share_memory; /* several may use one cl_mem at once, in different bytes */
    pending_uses uses;        /* where they may not */

    pthread_mutex_t images_lock; /* guards the next two */
    bool knows_image_kinds;      /* from then on they never change */
    opencl_image_kind image_kinds[MQY_IMAGE_2D_ARRAY + 1];

    pthread_mutex_t kernels_lock; /* guards the rest, and each kernel's arguments */
    opencl_kernel kernels[PORTABLE_KERNEL_COUNT];
} opencl_device;

typedef struct opencl_stream {
    cl_command_queue queue;
    pending_uses *uses;    /* the device's; NULL where its queues share memory */
    cl_event newest;       /* of Memquay's work, or NULL */
    cl_event callers_gate; /* its latest wait that may depend on the caller's work, or NULL */
    event_list unrecorded; /* since the last record: a later event need not show an earlier one's failure */
    cl_mem scratch;        /* of a slot's size, made when first needed: kernels reach no host memory */
    atomic_bool is_lent;
    bool is_out_of_order;
} opencl_stream;

extern opencl_driver cl;
/* Makes the program that is then built. A test adapter replaces it, to run the SPIR-V. */
extern cl_program (*opencl_create_program)(cl_context context, cl_int *status);

/* Calls a driver function, and words its failure. */
#define OPENCL(function, ...) opencl_result(#function, cl.function(__VA_ARGS__))
mqy_result opencl_result(const char *function, cl_int status);
/* Asks for a value of fixed size. */
#define OPENCL_INFO(function, object, name, value) \
    OPENCL(function, object, name, sizeof(__typeof__(*(value))), value, NULL)

/* Enqueues a command behind all that is on the stream. It adds the queue and the three event arguments.
 * written and read are the cl_mems that the command uses so, or NULL. */
#define ENQUEUE(function, stream, written, read, ...)                                            \
    do {                                                                                         \
        cl_event enqueued;                                                                       \
        TRY(opencl_begin_command(stream, written, read));                                        \
        mqy_result outcome = OPENCL(function, (stream)->queue, __VA_ARGS__, 0, NULL, &enqueued); \
        TRY(opencl_end_command(stream, outcome, &enqueued));                                     \
    } while (0)
mqy_result opencl_begin_command(opencl_stream *stream, cl_mem written, cl_mem read);
mqy_result opencl_end_command(opencl_stream *stream, mqy_result outcome, const cl_event *event);

/* Has create make a cl_mem as described, counts its size in allocated_bytes, and has the driver back it. */
typedef mqy_result opencl_creator(const opencl_device *device, const void *description, cl_mem *memory);
mqy_result opencl_allocate(const mqy_port *port, uint64_t size, opencl_creator *create,
                           const void *description, cl_mem *memory);
/* For the flags of a cl_mem of the caller's. */
mqy_result opencl_check_host_access(cl_mem_flags flags);

mqy_result opencl_find_scratch(const mqy_port *port, opencl_stream *stream);
mqy_result opencl_copy_image(mqy_port *port, void *stream, const mqy_image_transfer *copy);
mqy_result opencl_adopt_stream(const mqy_port *port, cl_command_queue queue, void **handle);
mqy_result opencl_adopt_event(const mqy_port *port, cl_event event, void **handle);

/* Whether the kernel is there, and may write to and read from. It builds it the first time. Either buffer
 * may be NULL. */
bool opencl_kernel_can(opencl_device *device, portable_kernel which, cl_mem to, cl_mem from);
mqy_result opencl_launch(opencl_device *device, opencl_stream *stream, const portable_launch *launch);
void opencl_release_kernels(opencl_device *device);

/* Each of these sets its slots. */
void opencl_attach_streams(mqy_adapter_table *table);
void opencl_attach_memory(mqy_adapter_table *table);
void opencl_attach_copies(mqy_adapter_table *table);
void opencl_attach_blocks(mqy_adapter_table *table);
void opencl_attach_fill_and_convert(mqy_adapter_table *table);
void opencl_attach_images(mqy_adapter_table *table);
/* All of them. A test adapter builds on it too. */
mqy_result opencl_attach(mqy_adapter_table *table, const mqy_services *offered);

#endif
