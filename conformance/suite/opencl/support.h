/* What the tests of OpenCL's own objects share. */
#ifndef MEMQUAY_CONFORMANCE_SUITE_OPENCL_SUPPORT_H
#define MEMQUAY_CONFORMANCE_SUITE_OPENCL_SUPPORT_H

#include "opencl/driver.h"
#include "suite/images/support.h"

#include <stdatomic.h>

#define OPENCL(function, ...) assert_int_equal(cl.function(__VA_ARGS__), CL_SUCCESS)

/* As OK and OPENCL, and a failure names the image's type and format. */
#define OK_FOR(desc, call) expect_result((call), MQY_OK, "", naming(desc, #call), __FILE__, __LINE__)
#define OPENCL_FOR(desc, function, ...)                                  \
    do {                                                                 \
        cl_int its_status = cl.function(__VA_ARGS__);                    \
        if (its_status != CL_SUCCESS)                                    \
            fail_msg("%s gave %d", naming(desc, #function), its_status); \
    } while (0)

extern opencl_driver cl;

cl_context the_cl_context(void);
cl_command_queue cl_queue_of(mqy_queue *queue);
cl_mem cl_image_of(const mqy_view *view);
cl_sampler cl_sampler_of(const mqy_view *view, const mqy_sampling *sampling);

cl_context create_cl_context(void);
/* Asserts that no object is left in it. */
void release_last_reference(cl_context context);

/* A user event, which opening releases. */
cl_event create_cl_gate(void);
void open_native_gate(cl_event gate);

/* The flag must be static: a test that fails leaves the cl_mem alive. */
void watch_for_destruction(cl_mem memory, atomic_bool *is_gone);
void assert_goes(const atomic_bool *is_gone);

/* 5 x 4 x 3 pixels, as far as the type has those dimensions. */
mqy_image_desc small_image(mqy_image_type type, mqy_image_format format, mqy_image_usage usage);
uint64_t pixels_in(const mqy_image_desc *desc);
/* The words, after the image's type and format. They last until the next call. */
const char *naming(const mqy_image_desc *desc, const char *words);
void assert_same_pixels(const mqy_image_desc *desc, const char *step, const uint8_t *got,
                        const uint8_t *wanted, uint64_t size);

/* The parts of the interop topic. */
int run_opencl_handles(void);
int run_opencl_sharing(void);
int run_opencl_images(void);
int run_opencl_samplers(void);
int run_opencl_image_kernels(void);

#endif
