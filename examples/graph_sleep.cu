/* Captures a CUDA graph over fixed addresses, replays it, gives the device's memory back, and replays it
 * again.
 */
#include "check.h"

#include <vector>

static const unsigned COUNT = 64 << 20;
static const uint64_t SIZE = COUNT * sizeof(unsigned);

struct engine {
    cudaStream_t stream;
    cudaGraphExec_t step;
    mqy_queue *queue;
    mqy_buffer *weights, *state;
};

__global__ void accumulate(unsigned *state, const unsigned *weights)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    state[i] += weights[i];
}

static void check_cuda(cudaError_t result)
{
    if (result != cudaSuccess) {
        fprintf(stderr, "%s\n", cudaGetErrorString(result));
        exit(1);
    }
}

/* A capture runs nothing, so it needs addresses and no memory. */
static void capture(engine *self, mqy_device *device)
{
    void *weights;
    void *state;
    cudaGraph_t graph;
    check(mqy_queue_flush(self->queue));
    check_cuda(cudaStreamBeginCapture(self->stream, cudaStreamCaptureModeGlobal));
    check(mqy_buffer_address(self->weights, device, &weights));
    check(mqy_buffer_address(self->state, device, &state));
    accumulate<<<COUNT / 256, 256, 0, self->stream>>>((unsigned *)state, (const unsigned *)weights);
    check_cuda(cudaStreamEndCapture(self->stream, &graph));
    check_cuda(cudaGraphInstantiate(&self->step, graph, 0));
    check_cuda(cudaGraphDestroy(graph));
}

/* The views put memory under those addresses, and tell Memquay what the graph changes. */
static void replay(const engine *self)
{
    const mqy_view_desc descs[] = {{sizeof *descs, self->weights, 0, SIZE, MQY_ACCESS_READ},
                                   {sizeof *descs, self->state, 0, SIZE, MQY_ACCESS_READ | MQY_ACCESS_WRITE}};
    mqy_view *views[2];
    check(mqy_queue_acquire(self->queue, descs, 2, 0, views));
    check_cuda(cudaGraphLaunch(self->step, self->stream));
    check(mqy_view_end(views[0]));
    check(mqy_view_end(views[1]));
}

static size_t free_memory()
{
    size_t available;
    size_t total;
    check_cuda(cudaMemGetInfo(&available, &total));
    return available;
}

static void sleep_and_wake(const engine *self, mqy_context *context, mqy_device *device)
{
    check(mqy_queue_finish(self->queue));
    size_t before = free_memory();
    check(mqy_buffer_evict(self->queue, self->weights, 0, SIZE));
    check(mqy_buffer_evict(self->queue, self->state, 0, SIZE));
    check(mqy_queue_finish(self->queue));
    mqy_pool_info pool = {sizeof pool};
    check(mqy_pool_describe(context, device, MQY_POINTER_DEVICE, &pool));
    printf("asleep: Memquay holds %llu bytes, and the driver has %lld MiB more\n",
           (unsigned long long)pool.held_bytes, (long long)(free_memory() - before) / (1 << 20));

    check(mqy_buffer_prefetch(self->queue, self->weights, 0, SIZE));
    check(mqy_buffer_prefetch(self->queue, self->state, 0, SIZE));
}

static void check_state(const engine *self, const std::vector<unsigned> &weights, unsigned replays)
{
    std::vector<unsigned> state(COUNT);
    check(mqy_buffer_read(self->queue, self->state, 0, SIZE, state.data()));
    check(mqy_queue_finish(self->queue));
    for (unsigned i = 0; i < COUNT; i++) {
        if (state[i] != replays * weights[i]) {
            fprintf(stderr, "element %u is wrong after %u replays\n", i, replays);
            exit(1);
        }
    }
    printf("right after %u replays\n", replays);
}

int main()
{
    int ordinal;
    if (cudaGetDevice(&ordinal) != cudaSuccess) {
        fprintf(stderr, "SKIPPED example-graph-sleep: it needs a CUDA device\n");
        return 77;
    }
    engine self;
    mqy_device *device;
    mqy_context *context;
    check_cuda(cudaStreamCreate(&self.stream));
    check(mqy_device_find_native("cuda", (void *)(intptr_t)ordinal, &device));
    mqy_context_desc context_desc = {sizeof context_desc, &device, 1};
    mqy_queue_desc queue_desc = {sizeof queue_desc, self.stream, MQY_QUEUE_ADOPT_STREAM};
    check(mqy_context_create(&context_desc, &context));
    check(mqy_queue_create(context, device, &queue_desc, &self.queue));

    std::vector<unsigned> weights(COUNT);
    for (unsigned i = 0; i < COUNT; i++)
        weights[i] = i * 2654435761u + 1;
    mqy_buffer_desc desc = {sizeof desc, SIZE};
    desc.flags = MQY_BUFFER_FIXED_ADDRESS;
    check(mqy_buffer_create(context, &desc, &self.weights));
    check(mqy_buffer_create(context, &desc, &self.state));
    check(mqy_buffer_write(self.queue, self.weights, 0, SIZE, weights.data()));

    capture(&self, device);
    replay(&self);
    check_state(&self, weights, 1);
    replay(&self); /* so that the device alone has the state */
    sleep_and_wake(&self, context, device);
    replay(&self);
    check_state(&self, weights, 3);

    check_cuda(cudaGraphExecDestroy(self.step));
    mqy_buffer_release(self.state);
    mqy_buffer_release(self.weights);
    mqy_queue_release(self.queue);
    mqy_context_release(context);
    check_cuda(cudaStreamDestroy(self.stream));
    return 0;
}
