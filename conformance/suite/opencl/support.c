#include "support.h"

#include "suite/pools/support.h"

#include "suite/topics.h"

#include <stdio.h>
#include <unistd.h>

opencl_driver cl;

cl_context the_cl_context(void)
{
    void *native;
    OK(mqy_context_native(the.context, the.device, &native));
    return native;
}

cl_context create_cl_context(void)
{
    cl_device_id id = device_info(the.device).native;
    cl_context context = cl.clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    assert_non_null(context);
    return context;
}

cl_command_queue cl_queue_of(mqy_queue *queue)
{
    void *native;
    OK(mqy_queue_native(queue, &native));
    return native;
}

cl_event create_cl_gate(void)
{
    cl_event gate = cl.clCreateUserEvent(the_cl_context(), NULL);
    assert_non_null(gate);
    return gate;
}

void open_native_gate(cl_event gate)
{
    OPENCL(clSetUserEventStatus, gate, CL_COMPLETE);
    OPENCL(clReleaseEvent, gate);
}

static cl_uint references_to(cl_context context)
{
    cl_uint count;
    OPENCL(clGetContextInfo, context, CL_CONTEXT_REFERENCE_COUNT, sizeof count, &count, NULL);
    return count;
}

/* On PoCL each object counts in its context, which shows the leaks that LeakSanitizer has to ignore. */
void release_last_reference(cl_context context)
{
    for (int tries = 0; tries < 5000 && references_to(context) > 1; tries++)
        usleep(1000);
    assert_int_equal(references_to(context), 1);
    OPENCL(clReleaseContext, context);
}

static void CL_CALLBACK note_destruction(cl_mem memory, void *is_gone)
{
    (void)memory;
    *(atomic_bool *)is_gone = true;
}

void watch_for_destruction(cl_mem memory, atomic_bool *is_gone)
{
    *is_gone = false;
    OPENCL(clSetMemObjectDestructorCallback, memory, note_destruction, is_gone);
}

void assert_goes(const atomic_bool *is_gone)
{
    for (int tries = 0; tries < 5000 && !*is_gone; tries++)
        usleep(1000);
    assert_true(*is_gone);
}

mqy_image_desc small_image(mqy_image_type type, mqy_image_format format, mqy_image_usage usage)
{
    mqy_image_desc desc = image_desc(type, format, 5, 4, 3);
    desc.usage = usage;
    return desc;
}

uint64_t pixels_in(const mqy_image_desc *desc)
{
    return desc->width * desc->height * desc->depth;
}

const char *naming(const mqy_image_desc *desc, const char *words)
{
    static char text[512];
    snprintf(text, sizeof text, "%s: %s", image_words(desc), words);
    return text;
}

void assert_same_pixels(const mqy_image_desc *desc, const char *step, const uint8_t *got,
                        const uint8_t *wanted, uint64_t size)
{
    for (uint64_t i = 0; i < size; i++) {
        if (got[i] != wanted[i])
            fail_msg("%s: byte %" PRIu64 " is %u, not %u", naming(desc, step), i, got[i], wanted[i]);
    }
}

cl_mem cl_image_of(const mqy_view *view)
{
    void *native;
    uint64_t offset;
    OK(mqy_view_native(view, &native, &offset));
    assert_int_equal(offset, 0);
    return native;
}

cl_sampler cl_sampler_of(const mqy_view *view, const mqy_sampling *sampling)
{
    uint64_t texture;
    OK(mqy_view_texture(view, sampling, &texture));
    return (cl_sampler)(uintptr_t)texture;
}

static cl_event stall_gate;

static void stop_stream(mqy_context *context, mqy_queue *queue)
{
    (void)context;
    stall_gate = create_cl_gate();
    OPENCL(clEnqueueBarrierWithWaitList, cl_queue_of(queue), 1, &stall_gate, NULL);
}

static void let_stream_go(void)
{
    open_native_gate(stall_gate);
}

int run_opencl(void)
{
    assert_null(opencl_driver_open(&cl));
    int failures = run_opencl_handles() + run_opencl_sharing() +
                   run_with_stalls(&(stall_method){stop_stream, let_stream_go, .is_native = true});
    if (device_info(the.device).flags & MQY_DEVICE_IMAGES) {
        failures += run_opencl_images();
        failures += run_opencl_samplers();
        failures += run_opencl_image_kernels();
    }
    return failures;
}
