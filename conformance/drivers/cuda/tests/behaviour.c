/* Where the stand-in must act as NVIDIA's driver does. */
#include "rig.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ROUNDS = 200
};

static void *allocate_on_a_new_thread(void *result)
{
    *(CUresult *)result = cuMemAlloc(&(CUdeviceptr){0}, 1);
    return NULL;
}

static void a_context_is_current_on_one_thread(void)
{
    pthread_t thread;
    CUresult result = CUDA_SUCCESS;
    assert_int_equal(pthread_create(&thread, NULL, allocate_on_a_new_thread, &result), 0);
    pthread_join(thread, NULL);
    GIVES(result, CUDA_ERROR_INVALID_CONTEXT);
}

static void a_reset_changes_the_id_and_ends_peer_access(void)
{
    unsigned long long before;
    unsigned long long after;
    CUcontext again;
    OK(cuCtxEnablePeerAccess(rig.peer_context, 0));
    OK(cuCtxGetId(rig.peer_context, &before));
    OK(cuDevicePrimaryCtxReset(1));
    GIVES(cuCtxGetId(rig.peer_context, &after), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    OK(cuDevicePrimaryCtxRetain(&again, 1));
    assert_ptr_equal(again, rig.peer_context);
    OK(cuCtxGetId(again, &after));
    assert_int_not_equal(after, before);
    OK(cuCtxEnablePeerAccess(again, 0));
}

static void streams_overtake_each_other(void)
{
    CUstream other = new_stream(CU_STREAM_NON_BLOCKING);
    bool overtook = false;
    for (int round = 0; round < ROUNDS && !overtook; round++) {
        OK(cuMemsetD8Async(rig.on_device, 0, 1, rig.stream));
        OK(cuMemsetD8Async(rig.on_device + 1, 0, 1, other));
        OK(cuStreamSynchronize(other));
        overtook = cuStreamQuery(rig.stream) == CUDA_ERROR_NOT_READY;
        OK(cuStreamSynchronize(rig.stream));
    }
    assert_true(overtook);
}

static void assert_held_by_gate(CUstream stream)
{
    for (int round = 0; round < ROUNDS; round++)
        GIVES(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
    open_gate();
    OK(cuStreamSynchronize(stream));
}

static void a_wait_keeps_the_record_that_it_met(void)
{
    CUstream waiting = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent event = new_event();
    close_gate(rig.stream);
    OK(cuEventRecord(event, rig.stream));
    OK(cuStreamWaitEvent(waiting, event, 0));
    OK(cuEventRecord(event, NULL));
    OK(cuEventSynchronize(event));
    OK(cuEventDestroy(event));
    assert_held_by_gate(waiting);
}

static void blocking_streams_take_turns_with_the_null_stream(void)
{
    CUstream streams[] = {NULL, new_stream(CU_STREAM_DEFAULT)};
    for (size_t first = 0; first < 2; first++) {
        close_gate(streams[first]);
        OK(cuMemsetD8Async(rig.on_device, 0, 1, streams[1 - first]));
        assert_held_by_gate(streams[1 - first]);
    }
}

static void only_pageable_bytes_are_taken_at_the_call(void)
{
    char pageable = 'a';
    rig.pinned[0] = 'a';
    close_gate(rig.stream);
    OK(cuMemcpyHtoDAsync(rig.on_device, &pageable, 1, rig.stream));
    OK(cuMemcpyHtoDAsync(rig.on_device + 1, rig.pinned, 1, rig.stream));
    pageable = 'b';
    rig.pinned[0] = (unsigned char)pageable;
    open_gate();
    assert_device_holds(rig.on_device, "ab");
}

static void a_registration_cannot_be_straddled(void)
{
    static char memory[300];
    OK(cuMemHostRegister(memory + 100, 100, 0));
    GIVES(cuMemHostRegister(memory + 199, 2, 0), CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    GIVES(cuMemcpyHtoDAsync(rig.on_device, memory + 199, 2, rig.stream), CUDA_ERROR_INVALID_VALUE);
    GIVES(cuMemcpyDtoHAsync(memory + 99, rig.on_device, 2, rig.stream), CUDA_ERROR_INVALID_VALUE);
    GIVES(cuMemHostUnregister(memory + 101), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    OK(cuMemHostUnregister(memory + 100));
    OK(cuMemcpyDtoHAsync(memory + 99, rig.on_device, 2, rig.stream));
}

static void memory_runs_out(void)
{
    size_t size;
    CUdeviceptr pointer;
    OK(cuDeviceTotalMem(&size, 0));
    GIVES(cuMemAlloc(&pointer, size), CUDA_ERROR_OUT_OF_MEMORY);
    OK(cuMemFree(rig.on_device));
    OK(cuMemAlloc(&pointer, size));
    setenv("MEMQUAY_CUDA_REFUSE_IMPORTS", "1", 1);
    GIVES(cuMemHostRegister(&size, sizeof size, 0), CUDA_ERROR_OUT_OF_MEMORY);
}

static CUresult copy_box(size_t pitch, size_t height)
{
    CUDA_MEMCPY3D box = {.WidthInBytes = 4, .Height = 2, .Depth = 2};
    box.srcMemoryType = CU_MEMORYTYPE_HOST;
    box.srcHost = "aaaabbbbccccdddd";
    box.srcPitch = 4;
    box.srcHeight = 2;
    box.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    box.dstDevice = rig.on_device;
    box.dstPitch = pitch;
    box.dstHeight = height;
    return cuMemcpy3DAsync(&box, rig.stream);
}

static void pitches_and_alignment_are_checked(void)
{
    GIVES(copy_box(3, 2), CUDA_ERROR_INVALID_VALUE);
    GIVES(copy_box(4, 1), CUDA_ERROR_INVALID_VALUE);
    GIVES(copy_box(2 * GIB, 2), CUDA_ERROR_INVALID_VALUE);
    GIVES(cuMemsetD16Async(rig.on_device + 1, 0, 1, rig.stream), CUDA_ERROR_INVALID_VALUE);
    GIVES(cuMemsetD32Async(rig.on_device + 2, 0, 1, rig.stream), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemsetD16Async(rig.on_device, '+' << 8 | '-', 16, rig.stream));
    OK(copy_box(5, 3));
    assert_device_holds(rig.on_device, "aaaa-bbbb+-+-+-cccc+dddd-");
}

static void only_a_relaxed_thread_may_allocate_during_a_capture(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUstreamCaptureStatus status;
    CUdeviceptr pointer;
    OK(cuStreamBeginCapture(rig.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuThreadExchangeStreamCaptureMode(&mode));
    OK(cuMemAlloc(&pointer, 1));
    OK(cuStreamIsCapturing(rig.stream, &status));
    assert_int_equal(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
    OK(cuThreadExchangeStreamCaptureMode(&mode));
    GIVES(cuMemAlloc(&pointer, 1), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    GIVES(cuStreamEndCapture(rig.stream, &(CUgraph){0}), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

static void the_record_tells_staged_from_direct(void)
{
    char path[64];
    char text[512] = "";
    FILE *file = tmpfile();
    assert_non_null(file);
    int descriptor = fileno(file);
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    setenv("MEMQUAY_DRIVER_RECORD", path, 1);
    OK(cuMemcpyPeerAsync(rig.on_device, rig.context, rig.on_peer, rig.peer_context, 1, rig.stream));
    OK(cuCtxEnablePeerAccess(rig.peer_context, 0));
    GIVES(cuCtxEnablePeerAccess(rig.peer_context, 0), CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    OK(cuMemcpyPeerAsync(rig.on_device, rig.context, rig.on_peer, rig.peer_context, 2, rig.stream));
    launch_fill(rig.on_peer, 3, "a", 1);
    OK(cuStreamSynchronize(rig.stream));
    assert_true(pread(descriptor, text, sizeof text - 1, 0) > 0);
    fclose(file);
    assert_string_equal(text, "device=0 engine=main index=0 op=staged from=peer to=device bytes=1\n"
                              "device=0 engine=main index=0 op=copy from=peer to=device bytes=2\n"
                              "device=0 engine=compute index=0 op=kernel:fill from=none to=peer bytes=3\n");
}

static void strangers_copy_but_get_no_access(void)
{
    int can_access = 1;
    OK(cuDeviceCanAccessPeer(&can_access, 0, 1));
    assert_false(can_access);
    GIVES(cuCtxEnablePeerAccess(rig.peer_context, 0), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    launch_fill(rig.on_device, 4, "ab", 1);
    OK(cuMemcpyPeerAsync(rig.on_peer, rig.peer_context, rig.on_device, rig.context, 4, rig.stream));
    assert_device_holds(rig.on_peer, "abab");
}

static void *map_read_only(const char *text)
{
    int file = memfd_create("text", 0);
    assert_int_equal(write(file, text, strlen(text)), strlen(text));
    void *pages = mmap(NULL, strlen(text), PROT_READ, MAP_SHARED, file, 0);
    assert_ptr_not_equal(pages, MAP_FAILED);
    return pages;
}

static void read_only_pages_need_their_flag(void)
{
    void *pages = map_read_only("file");
    GIVES(cuMemHostRegister(pages, 4, 0), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemHostRegister(pages, 4, CU_MEMHOSTREGISTER_READ_ONLY));
    OK(cuMemcpyHtoDAsync(rig.on_device, pages, 4, rig.stream));
    assert_device_holds(rig.on_device, "file");
}

static void strangers_register_no_read_only_pages(void)
{
    int is_supported = 1;
    OK(cuDeviceGetAttribute(&is_supported, CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED, 0));
    assert_false(is_supported);
    GIVES(cuMemHostRegister(map_read_only("file"), 4, CU_MEMHOSTREGISTER_READ_ONLY),
          CUDA_ERROR_NOT_SUPPORTED);
}

static void free_in_stream_order(void)
{
    CUdeviceptr most;
    CUdeviceptr more;
    close_gate(rig.stream);
    OK(cuMemAllocAsync(&most, 12 * GIB, rig.stream));
    launch_fill(most, 2, "ab", 1);
    OK(cuMemcpyDtoDAsync(rig.on_device, most, 2, rig.stream));
    OK(cuMemFreeAsync(most, rig.stream));
    GIVES(cuMemAlloc(&more, 8 * GIB), CUDA_ERROR_OUT_OF_MEMORY);
    open_gate();
    assert_device_holds(rig.on_device, "ab");
    OK(cuMemAlloc(&more, 8 * GIB));
}

const scenario behaviour[] = {
    PASSES(free_in_stream_order, "peers"),
    PASSES(a_context_is_current_on_one_thread, "peers"),
    PASSES(a_reset_changes_the_id_and_ends_peer_access, "peers"),
    PASSES(streams_overtake_each_other, "peers"),
    PASSES(a_wait_keeps_the_record_that_it_met, "peers"),
    PASSES(blocking_streams_take_turns_with_the_null_stream, "peers"),
    PASSES(only_pageable_bytes_are_taken_at_the_call, "peers"),
    PASSES(a_registration_cannot_be_straddled, "peers"),
    PASSES(read_only_pages_need_their_flag, "peers"),
    PASSES(strangers_register_no_read_only_pages, "strangers"),
    PASSES(memory_runs_out, "peers"),
    PASSES(pitches_and_alignment_are_checked, "peers"),
    PASSES(only_a_relaxed_thread_may_allocate_during_a_capture, "peers"),
    PASSES(the_record_tells_staged_from_direct, "peers"),
    PASSES(strangers_copy_but_get_no_access, "strangers"),
    {0},
};
