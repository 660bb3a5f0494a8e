/* Uses of contexts, streams and memory that the stand-in must reject. */
#include "rig.h"

static char pageable[BUFFER_SIZE];

static void use_a_stream_after_a_reset(void)
{
    OK(cuDevicePrimaryCtxReset(0));
    OK(cuDevicePrimaryCtxRetain(&rig.context, 0));
    cuStreamQuery(rig.stream);
}

static void use_a_stream_in_another_context(void)
{
    OK(cuCtxPushCurrent(rig.peer_context));
    cuStreamQuery(rig.stream);
}

static void swap_the_contexts_of_a_peer_copy(void)
{
    cuMemcpyPeerAsync(rig.on_device, rig.peer_context, rig.on_peer, rig.context, 1, rig.stream);
}

static void push_without_popping(void)
{
    for (int i = 0; i < 100; i++)
        OK(cuCtxPushCurrent(rig.context));
}

static void release_a_context_before_its_memory(void)
{
    cuDevicePrimaryCtxRelease(1);
}

static void free_memory_in_use(void)
{
    close_gate(rig.stream);
    launch_fill(rig.on_device, 1, "a", 1);
    cuMemFree(rig.on_device);
}

static void unregister_memory_in_use(void)
{
    OK(cuMemHostRegister(pageable, sizeof pageable, 0));
    close_gate(rig.stream);
    OK(cuMemcpyHtoDAsync(rig.on_device, pageable, 1, rig.stream));
    cuMemHostUnregister(pageable);
}

static void copy_to_memory_registered_as_read_only(void)
{
    OK(cuMemHostRegister(pageable, sizeof pageable, CU_MEMHOSTREGISTER_READ_ONLY));
    cuMemcpyDtoHAsync(pageable, rig.on_device, 1, rig.stream);
}

static void unload_a_module_in_use(void)
{
    close_gate(rig.stream);
    launch_fill(rig.on_device, 1, "a", 1);
    cuModuleUnload(rig.module);
}

static void free_from_the_middle(void)
{
    cuMemFree(rig.on_device + 1);
}

static void free_twice_on_a_stream(void)
{
    close_gate(rig.stream);
    OK(cuMemFreeAsync(rig.on_device, rig.stream));
    cuMemFreeAsync(rig.on_device, rig.stream);
}

static void free_on_a_stream_what_another_uses(void)
{
    close_gate(rig.stream);
    launch_fill(rig.on_device, 1, "a", 1);
    CUstream other = new_stream(CU_STREAM_NON_BLOCKING);
    OK(cuMemFreeAsync(rig.on_device, other));
    cuStreamSynchronize(other);
}

static void set_past_the_end(void)
{
    cuMemsetD32Async(rig.on_device + 4, 0, BUFFER_SIZE / 4, rig.stream);
}

static void launch_on_pageable_memory(void)
{
    launch_fill((uintptr_t)pageable, 1, "a", 1);
}

static void launch_on_unmapped_pinned_memory(void)
{
    OK(cuMemHostRegister(pageable, sizeof pageable, CU_MEMHOSTREGISTER_PORTABLE));
    launch_on_pageable_memory();
}

static void launch_on_a_peer_enabled_the_other_way(void)
{
    OK(cuCtxPushCurrent(rig.peer_context));
    OK(cuCtxEnablePeerAccess(rig.context, 0));
    OK(cuCtxPopCurrent(NULL));
    launch_fill(rig.on_peer, 1, "a", 1);
}

/* A race shows only when both writes are ready at once, which is up to chance. */
static void write_from_unordered_streams(void)
{
    CUevent start = new_event();
    CUstream streams[] = {new_stream(CU_STREAM_NON_BLOCKING), new_stream(CU_STREAM_NON_BLOCKING)};
    for (int round = 0; round < 1000; round++) {
        close_gate(rig.stream);
        OK(cuEventRecord(start, rig.stream));
        for (size_t i = 0; i < COUNT_OF(streams); i++) {
            OK(cuStreamWaitEvent(streams[i], start, 0));
            OK(cuMemsetD8Async(rig.on_device, 0, BUFFER_SIZE, streams[i]));
        }
        open_gate();
        OK(cuStreamSynchronize(streams[0]));
    }
}

static void put_work_on_a_captured_stream(void)
{
    OK(cuStreamBeginCapture(rig.stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    cuMemsetD8Async(rig.on_device, 0, 1, rig.stream);
}

static void CUDA_CB query(void *stream)
{
    cuStreamQuery(stream);
}

static void call_from_a_host_function(void)
{
    OK(cuLaunchHostFunc(rig.stream, query, rig.stream));
    cuStreamSynchronize(rig.stream);
}

const scenario misuse[] = {
    BREAKS("stale-handle", use_a_stream_after_a_reset, "peers"),
    BREAKS("other-context", use_a_stream_in_another_context, "peers"),
    BREAKS("other-context", swap_the_contexts_of_a_peer_copy, "peers"),
    BREAKS("context-stack", push_without_popping, "peers"),
    BREAKS("live-children", release_a_context_before_its_memory, "peers"),
    BREAKS("memory-in-use", free_memory_in_use, "peers"),
    BREAKS("memory-in-use", unregister_memory_in_use, "peers"),
    BREAKS("read-only", copy_to_memory_registered_as_read_only, "peers"),
    BREAKS("kernel-in-use", unload_a_module_in_use, "peers"),
    BREAKS("bad-free", free_from_the_middle, "peers"),
    BREAKS("bad-free", free_twice_on_a_stream, "peers"),
    BREAKS("memory-in-use", free_on_a_stream_what_another_uses, "peers"),
    BREAKS("out-of-bounds", set_past_the_end, "peers"),
    BREAKS("pageable-memory", launch_on_pageable_memory, "peers"),
    BREAKS("peer-access", launch_on_unmapped_pinned_memory, "peers"),
    BREAKS("peer-access", launch_on_a_peer_enabled_the_other_way, "peers"),
    BREAKS("race", write_from_unordered_streams, "peers"),
    BREAKS("captured-work", put_work_on_a_captured_stream, "peers"),
    BREAKS("host-function", call_from_a_host_function, "peers"),
    {0},
};
