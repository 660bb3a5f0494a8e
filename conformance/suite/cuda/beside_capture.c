/* What other queues, and Memquay's threads, do while a flushed stream is under graph capture. */
#include "suite/paging/support.h"
#include "support.h"

#include <pthread.h>

enum {
    PAGES = 12,
    LIMIT_PAGES = 4
};

typedef struct bystander {
    mqy_buffer *pending; /* its last writer is on the captured stream, from before the capture */
    mqy_buffer *large;
    mqy_file *file;
    const uint8_t *in_file;
    uint8_t *got;
    mqy_result result;
} bystander;

static mqy_result page_and_sleep(const bystander *self, mqy_queue *queue)
{
    mqy_segment all = plain_segment(self->large, 0, 0, PAGES * PAGE);
    void *address;
    TRY(mqy_buffer_address(self->large, the.device, &address));
    TRY(mqy_file_read(queue, self->file, &all, 1)); /* it evicts the pending buffer too */
    TRY(mqy_buffer_copy(queue, self->large, 0, self->pending, 0, PAGE));
    TRY(mqy_buffer_evict(queue, self->pending, 0, PAGE));
    TRY(mqy_buffer_evict(queue, self->large, 0, PAGES * PAGE));
    TRY(mqy_buffer_prefetch(queue, self->large, 0, PAGE));
    TRY(mqy_buffer_read(queue, self->large, 0, PAGES * PAGE, self->got));
    TRY(mqy_queue_finish(queue));
    TRY(mqy_buffer_discard(queue, self->large, 0, PAGES * PAGE));
    return mqy_queue_finish(queue);
}

/* Giving memory back is where the driver waits for the whole device. */
static mqy_result give_memory_back(void)
{
    const mqy_pointer_kind kinds[] = {MQY_POINTER_DEVICE, MQY_POINTER_PINNED};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        mqy_device *device = kinds[i] == MQY_POINTER_DEVICE ? the.device : NULL;
        void *pointer;
        TRY(mqy_pointer_allocate(the.context, device, kinds[i], PAGE, &pointer));
        TRY(mqy_pointer_free(the.context, pointer));
        TRY(mqy_context_set_limit(the.context, device, kinds[i], 1));
        TRY(mqy_pool_trim(the.context, device, kinds[i], 0));
        TRY(mqy_context_set_limit(the.context, device, kinds[i], device ? LIMIT_PAGES * PAGE : 0));
    }
    return MQY_OK;
}

static void *work_beside(void *argument)
{
    bystander *self = argument;
    mqy_queue *queue = NULL;
    self->result = mqy_queue_create(the.context, the.device, NULL, &queue);
    if (self->result == MQY_OK)
        self->result = page_and_sleep(self, queue);
    mqy_queue_release(queue);
    if (self->result == MQY_OK)
        self->result = give_memory_back();
    if (self->result != MQY_OK)
        print_error("%s\n", mqy_last_error());
    return NULL;
}

static void capture_beside(bystander *other, CUstreamCaptureMode mode, unsigned stream_flags,
                           bool is_on_thread)
{
    CUstream stream;
    mqy_queue *queue;
    CUDA(cuStreamCreate, &stream, stream_flags);
    mqy_queue_desc desc = {sizeof desc, stream, .flags = MQY_QUEUE_ADOPT_STREAM};
    OK(mqy_queue_create(the.context, the.device, &desc, &queue));
    read_file(queue, other->file, other->pending, 0, PAGE, PAGE);
    OK(mqy_buffer_fill(queue, other->pending, 0, 4, "mark", 4));
    OK(mqy_buffer_prefetch(queue, other->large, 0, PAGE));
    OK(mqy_queue_flush(queue));

    CUDA(cuStreamBeginCapture, stream, mode);
    pthread_t thread;
    if (is_on_thread) {
        assert_int_equal(pthread_create(&thread, NULL, work_beside, other), 0);
        pthread_join(thread, NULL);
    } else {
        work_beside(other);
    }
    CUgraph graph;
    size_t node_count;
    CUDA(cuStreamEndCapture, stream, &graph);
    CUDA(cuGraphGetNodes, graph, NULL, &node_count);
    CUDA(cuGraphDestroy, graph);
    assert_int_equal(node_count, 0);
    OK(other->result);
    assert_same_bytes(other->got, "mark", 4);
    assert_same_bytes(other->got + 4, other->in_file + PAGE + 4, PAGE - 4);
    assert_same_bytes(other->got + PAGE, other->in_file + PAGE, (PAGES - 1) * PAGE);
    OK(mqy_queue_finish(queue));
    mqy_queue_release(queue);
    CUDA(cuStreamDestroy, stream);
}

TEST(paging_beside_a_capture_neither_spoils_it_nor_joins_it_in_any_mode)
{
    use_paging(LIMIT_PAGES * PAGE);
    CUcontext primary = enter_primary_context();
    const CUstreamCaptureMode modes[] = {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
                                         CU_STREAM_CAPTURE_MODE_RELAXED};
    const uint8_t *bytes = random_bytes(PAGES * PAGE);
    bystander other = {new_fixed(PAGE).buffer, new_fixed(PAGES * PAGE).buffer, new_file(bytes, PAGES * PAGE),
                       bytes, .got = zero_bytes(PAGES * PAGE)};
    for (unsigned way = 0; way < 4 * COUNT_OF(modes); way++) {
        memset(other.got, 0, PAGES * PAGE);
        capture_beside(&other, modes[way / 4], way & 1 ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING, way & 2);
    }
    leave_primary_context(primary);
}

int run_cuda_beside_capture(void)
{
    const struct CMUnitTest tests[] = {
        CASE(paging_beside_a_capture_neither_spoils_it_nor_joins_it_in_any_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
