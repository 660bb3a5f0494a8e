/* What only CUDA's paging slots have to get right. The first argument is the adapter's path. Tests whose
 * names start with "standin" need the stand-in driver, and run if a second one gives the twin adapter's path.
 */
#include "../drivers/cuda/controls.h"
#include "cuda/driver.h"
#include "page_rig.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRIVER(function, ...) assert_int_equal(cuda.function(__VA_ARGS__), CUDA_SUCCESS)

static cuda_driver cuda;
static const char *twin_path;

static char *address_of(uint64_t offset)
{
    return (char *)reservation + offset;
}

static void a_run_of_pages_is_an_allocation(void **state)
{
    (void)state;
    mqy_page_mapping mappings[] = {map_new(2), map_new(3)};
    mqy_pointer_traits found = {.struct_size = sizeof found};
    OK(table.identify(&port, address_of(3 * page_size + 1), &found));
    assert_int_equal(found.kind, MQY_POINTER_DEVICE);
    assert_ptr_equal(found.start, address_of(2 * page_size));
    assert_int_equal(found.size, 2 * page_size);
    void *run = found.start;
    OK(table.adopt(&port, MQY_NATIVE_BORROWED_MEMORY, run, 2 * page_size, &run));
    GIVES(MQY_ERROR_OUT_OF_RANGE,
          table.adopt(&port, MQY_NATIVE_BORROWED_MEMORY, run, 2 * page_size + 1, &run));
    OK(table.identify(&port, reservation, &found));
    assert_true(found.kind == MQY_POINTER_DEVICE && found.size == 0);
    drop(&mappings[0]);
    drop(&mappings[1]);
}

static void *call_every_slot(void *argument)
{
    void *addresses;
    int descriptor;
    mqy_page_mapping made = map_new(1);
    mqy_page_mapping imported = mapping_of(NULL, 2, MQY_PAGE_READ_ONLY);
    OK(table.addresses_reserve(&port, page_size, &addresses));
    OK(table.addresses_free(&port, addresses, page_size));
    OK(table.page_export(&port, &made, &descriptor));
    OK(table.page_import(&port, descriptor, page_size, &imported.page));
    close(descriptor);
    OK(table.page_map(&port, &imported));
    drop(&imported);
    drop(&made);
    return argument;
}

static void no_slot_spoils_a_capture(void **state)
{
    (void)state;
    const CUstreamCaptureMode modes[] = {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
                                         CU_STREAM_CAPTURE_MODE_RELAXED};
    DRIVER(cuCtxPushCurrent, port.native_context);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        DRIVER(cuStreamBeginCapture, stream, modes[i]);
        call_every_slot(NULL);
        pthread_t other;
        assert_int_equal(pthread_create(&other, NULL, call_every_slot, NULL), 0);
        pthread_join(other, NULL);
        CUgraph graph;
        DRIVER(cuStreamEndCapture, stream, &graph);
        DRIVER(cuGraphDestroy, graph);
    }
    DRIVER(cuCtxPopCurrent, &(CUcontext){NULL});
}

static void a_reset_leaks_no_page(void **state)
{
    (void)state;
    mqy_page_mapping mapping = map_new(1);
    DRIVER(cuDevicePrimaryCtxReset, 0);
    void *refused;
    GIVES(MQY_ERROR_DEVICE_LOST, table.page_create(&port, page_size, &refused));
    drop(&mapping);
    OK(table.addresses_free(&port, reservation, RESERVED_PAGES * page_size));
    OK(table.close(&port));
}

static void standin_peers_read_pages(void **state)
{
    (void)state;
    mqy_port holder = {.struct_size = sizeof holder, .table = &table, .device_index = 1};
    OK(table.open(&holder));
    OK(table.connect(&port, &holder));
    mqy_page_mapping own = map_new(1);
    mqy_page_mapping far = mapping_of(NULL, 1, 0);
    far.peers = (mqy_port *[]){&port};
    far.peer_count = 1;
    OK(table.addresses_reserve(&holder, 2 * page_size, &far.at.memory));
    OK(table.page_create(&holder, page_size, &far.page));
    OK(table.page_map(&holder, &far));
    uint8_t *bytes = numbered_bytes(page_size, 4);
    DRIVER(cuCtxPushCurrent, holder.native_context);
    DRIVER(cuMemcpyHtoDAsync, (uintptr_t)far.at.memory + page_size, bytes, page_size, NULL);
    DRIVER(cuStreamSynchronize, NULL);
    DRIVER(cuCtxPopCurrent, &(CUcontext){NULL});
    free(bytes);
    mqy_copy_segment copy = {own.at, far.at, page_size, {MQY_ENGINE_COPY, 0}};
    OK(table.copy_from_peer(&port, stream, &holder, &copy, 1));
    expect_numbered(page_size, page_size, 4);
    drop(&own);
    OK(table.page_unmap(&holder, &far));
    OK(table.page_destroy(&holder, far.page, page_size));
    OK(table.addresses_free(&holder, far.at.memory, 2 * page_size));
    OK(table.close(&holder));
}

/* The twin takes a folder for /proc, which may lack what cuFile needs. */
static int open_twin(void **state)
{
    mkdir("page-slots.proc", 0700);
    mkdir("page-slots.proc/modules", 0700);
    setenv("MEMQUAY_CUDA_PROC", "page-slots.proc", 1);
    const char *usual = adapter_path;
    adapter_path = twin_path;
    int status = open_adapter(state);
    adapter_path = usual;
    return status;
}

static void standin_cufile_crosses_pages(void **state)
{
    (void)state;
    mqy_page_mapping mappings[] = {map_new(1), map_new(2), map_new(4), map_new(5)};
    write_numbered(page_size + 100, page_size, 6);
    int file = memfd_create("file", MFD_CLOEXEC);
    void *storage;
    OK(table.storage_open(&port, file, &storage));
    OK(table.storage_write(&port, storage, &(mqy_file_segment){at(page_size + 100), .file_size = page_size}));
    OK(table.storage_read(&port, storage,
                          &(mqy_file_segment){at(5 * page_size - 3), .file_size = page_size}));
    OK(table.storage_close(&port, storage));
    close(file);
    expect_numbered(5 * page_size - 3, page_size, 6);
    for (size_t i = 0; i < COUNT_OF(mappings); i++)
        drop(&mappings[i]);
}

static void standin_refuses_access_and_nothing_stays_mapped(void **state)
{
    (void)state;
    __typeof__(cuda_standin_fail) *fail_function;
    *(void **)&fail_function = dlsym(dlopen(CUDA_DRIVER_FILE, RTLD_NOW), "cuda_standin_fail");
    mqy_page_mapping mapping = mapping_of(NULL, 1, 0);
    OK(table.page_create(&port, page_size, &mapping.page));
    fail_function("cuMemSetAccess", CUDA_ERROR_OUT_OF_MEMORY);
    GIVES(MQY_ERROR_OUT_OF_MEMORY, table.page_map(&port, &mapping));
    fail_function(NULL, 0);
    OK(table.page_map(&port, &mapping));
    drop(&mapping);
}

static void standin_refuses_exports_and_pages_work(void **state)
{
    setenv("MEMQUAY_CUDA_PROFILE", "coherent", 1);
    open_adapter(state);
    mqy_page_mapping mapping = map_new(1);
    write_numbered(page_size, page_size, 8);
    int descriptor;
    GIVES(MQY_ERROR_UNSUPPORTED, table.page_export(&port, &mapping, &descriptor));
    expect_numbered(page_size, page_size, 8);
    drop(&mapping);
    close_adapter(state);
    setenv("MEMQUAY_CUDA_PROFILE", "peers", 1);
}

int main(int count, char **words)
{
    const char *missing = cuda_driver_open(&cuda);
    if (count < 2 || missing) {
        fprintf(stderr, "%s\n", missing ? missing : "usage: memquay-cuda-page-slots-test ADAPTER [TWIN]");
        return 2;
    }
    adapter_path = words[1];
    twin_path = words[2];
    const struct CMUnitTest tests[] = {
        ON_RIG(a_run_of_pages_is_an_allocation),
        ON_RIG(no_slot_spoils_a_capture),
        ON_RIG(standin_peers_read_pages),
        cmocka_unit_test_setup_teardown(standin_cufile_crosses_pages, open_twin, close_adapter),
        ON_RIG(standin_refuses_access_and_nothing_stays_mapped),
        cmocka_unit_test(standin_refuses_exports_and_pages_work),
        cmocka_unit_test_setup(a_reset_leaks_no_page, open_adapter),
    };
    if (!twin_path)
        cmocka_set_skip_filter("standin_*");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
