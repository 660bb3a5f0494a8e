/* What is particular to the paging slots of the Level Zero adapter, whose path is the argument. It runs on
 * the software driver, and on Intel's. */
#include "page_rig.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define ENGINE(kind) ((mqy_engine){MQY_ENGINE_##kind, 0})

static const mqy_stream_desc plain_stream = {.struct_size = sizeof plain_stream};

static void a_kernel_gets_no_pointer_into_a_hole(void **state)
{
    (void)state;
    enum {
        SIZE = 1024
    };
    mqy_page_mapping mappings[] = {map_new(2), map_new(4), map_new(5)};
    mqy_slot slot = {sizeof slot, .stream = stream};
    OK(table.allocate_pinned(&port, port.slot_size, &slot.host, &slot.pin));
    uint8_t *bytes = numbered_bytes(2 * (uint64_t)SIZE, 1);
    memcpy(slot.host, bytes, 2 * (size_t)SIZE);
    memcpy((char *)slot.host + 2 * (size_t)SIZE, (const float[]){1, -2}, 8);
    const mqy_convert_segment segments[] = {
        {at(5 * page_size - 7), 0, SIZE, MQY_DTYPE_F32, MQY_DTYPE_F32, ENGINE(COMPUTE)},
        {at(2 * page_size + 3), SIZE, SIZE, MQY_DTYPE_F32, MQY_DTYPE_F32, ENGINE(COMPUTE)},
        {at(4 * page_size + 1), 2 * (uint64_t)SIZE, 8, MQY_DTYPE_F32, MQY_DTYPE_BF16, ENGINE(COMPUTE)}};
    OK(table.convert(&port, &slot, segments, COUNT_OF(segments)));
    expect_bytes(segments[0].to.offset, SIZE, bytes);
    expect_bytes(segments[1].to.offset, SIZE, bytes + SIZE);
    expect_bytes(segments[2].to.offset, 4, (const uint8_t[]){0x80, 0x3F, 0x00, 0xC0});
    free(bytes);
    OK(table.deallocate_pinned(&port, slot.host, slot.pin));
    for (size_t i = 0; i < COUNT_OF(mappings); i++)
        drop(&mappings[i]);
}

static mqy_pointer_traits identify(uint64_t offset, uint64_t span)
{
    mqy_pointer_traits found = {sizeof found, .span = span};
    OK(table.identify(&port, (char *)reservation + offset, &found));
    return found;
}

static void neighbouring_pages_are_one_allocation(void **state)
{
    (void)state;
    mqy_page_mapping mappings[] = {map_new(1), map_new(2), map_new(3), map_new(5)};
    char *first = (char *)reservation + page_size;
    mqy_pointer_traits all = identify(2 * page_size + 1, 0);
    assert_int_equal(all.kind, MQY_POINTER_DEVICE);
    assert_ptr_equal(all.start, first);
    assert_int_equal(all.size, 3 * page_size);
    assert_int_equal(identify(page_size + 1, page_size).size, 2 * page_size);
    assert_int_equal(identify(4 * page_size, 0).kind, MQY_POINTER_PAGEABLE);
    void *handle = first;
    OK(table.adopt(&port, MQY_NATIVE_BORROWED_MEMORY, first, 3 * page_size, &handle));
    GIVES(MQY_ERROR_OUT_OF_RANGE,
          table.adopt(&port, MQY_NATIVE_BORROWED_MEMORY, first, 5 * page_size, &handle));
    GIVES(MQY_ERROR_INVALID_ARGUMENT, table.adopt(&port, MQY_NATIVE_OWNED_MEMORY, first, page_size, &handle));
    for (size_t i = 0; i < COUNT_OF(mappings); i++)
        drop(&mappings[i]);
}

static void pages_count_against_the_device(void **state)
{
    (void)state;
    void *pages[64];
    void *refused;
    uint64_t count = traits.memory_size / GIB;
    assert_true(count < COUNT_OF(pages));
    uint64_t made = 0;
    while (made <= count && table.page_create(&port, GIB, &pages[made]) == MQY_OK)
        made++;
    assert_in_range(made, count - 1, count);
    GIVES(MQY_ERROR_OUT_OF_MEMORY, table.allocate(&port, 2 * GIB, &refused));
    while (made > 0)
        OK(table.page_destroy(&port, pages[--made], GIB));
    OK(table.page_create(&port, GIB, pages));
    OK(table.page_destroy(&port, *pages, GIB));
}

static void memory_that_the_process_has_unmapped_is_imported_too(void **state)
{
    (void)state;
    mqy_page_mapping original = map_new(1);
    mqy_page_mapping imported = mapping_of(NULL, 2, MQY_PAGE_READ_ONLY);
    int descriptor;
    write_numbered(page_size, page_size, 4);
    OK(table.page_export(&port, &original, &descriptor));
    OK(table.page_unmap(&port, &original));
    OK(table.page_import(&port, descriptor, page_size, &imported.page));
    close(descriptor);
    OK(table.page_map(&port, &original));
    OK(table.page_map(&port, &imported));
    expect_numbered(page_size, page_size, 4);
    drop(&original);
    expect_numbered(2 * page_size, page_size, 4);
    drop(&imported);
}

static atomic_bool is_churning;
static atomic_uint fills;

/* cmocka's assertions are for one thread. */
static void *fill_meanwhile(void *failure)
{
    void *own = NULL, *event = NULL;
    mqy_result result = table.stream_create(&port, &plain_stream, &own);
    if (result == MQY_OK)
        result = table.event_create(&port, &event);
    for (; result == MQY_OK && is_churning; fills++) {
        mqy_engine engine = fills % 2 ? ENGINE(COPY) : ENGINE(COMPUTE);
        result = table.fill(&port, own, &(mqy_fill_segment){at(page_size - 8), 16, "z", 1, engine});
        if (result == MQY_OK && fills % 64 == 0 && (result = table.event_record(&port, event, own)) == MQY_OK)
            result = table.event_wait(&port, event);
    }
    (void)table.stream_destroy(&port, own);
    (void)table.event_destroy(&port, event);
    *(mqy_result *)failure = result;
    is_churning = false;
    return NULL;
}

static void pages_come_and_go_beside_work_on_their_neighbours(void **state)
{
    (void)state;
    mqy_page_mapping steady[] = {map_new(0), map_new(1)};
    mqy_result failure;
    pthread_t thread;
    is_churning = true;
    assert_int_equal(pthread_create(&thread, NULL, fill_meanwhile, &failure), 0);
    for (unsigned round = 0; is_churning && (round < 300 || fills < 300); round++) {
        mqy_page_mapping passing[] = {map_new(2 + round % 3), map_new(5 + round % 3)};
        drop(&passing[0]);
        drop(&passing[1]);
    }
    is_churning = false;
    pthread_join(thread, NULL);
    OK(failure);
    expect_bytes(page_size - 8, 16, (const uint8_t *)"zzzzzzzzzzzzzzzz");
    drop(&steady[0]);
    drop(&steady[1]);
}

static void a_peer_copies_from_pages(void **state)
{
    (void)state;
    uint32_t count;
    OK(table.device_count(&count));
    if (count < 2)
        skip();
    mqy_port reader = {sizeof reader, &table, .slot_size = port.slot_size, .device_index = 1};
    OK(table.device_describe(1, &(mqy_device_traits){.struct_size = sizeof(mqy_device_traits)}));
    OK(table.open(&reader));
    OK(table.connect(&reader, &port));
    mqy_page_mapping mappings[] = {map_new(1), map_new(2), map_new(3)};
    uint64_t size = 3 * page_size - 5;
    void *own, *memory, *host, *pin;
    OK(table.allocate(&reader, size, &memory));
    OK(table.allocate_pinned(&reader, size, &host, &pin));
    for (unsigned round = 0; round < 2; round++) {
        write_numbered(page_size + 5, size, round);
        OK(table.stream_create(&reader, &plain_stream, &own));
        OK(table.copy_from_peer(&reader, own, &port,
                                &(mqy_copy_segment){{memory, 0}, at(page_size + 5), size, ENGINE(COPY)}, 1));
        OK(table.read(&reader, own, &(mqy_host_segment){{memory, 0}, host, size, ENGINE(COPY)}, 1));
        OK(table.stream_destroy(&reader, own));
        uint8_t *wanted = numbered_bytes(size, round);
        assert_true(memcmp(host, wanted, size) == 0);
        free(wanted);
        drop(&mappings[0]);
        mappings[0] = map_new(1);
    }
    OK(table.deallocate_pinned(&reader, host, pin));
    OK(table.deallocate(&reader, memory, size));
    OK(table.close(&reader));
    for (size_t i = 0; i < COUNT_OF(mappings); i++)
        drop(&mappings[i]);
}

int main(int count, char **words)
{
    if (count != 2) {
        fputs("usage: memquay-level-zero-page-slots-test ADAPTER\n", stderr);
        return 2;
    }
    adapter_path = words[1];
    const struct CMUnitTest tests[] = {
        ON_RIG(a_kernel_gets_no_pointer_into_a_hole),
        ON_RIG(neighbouring_pages_are_one_allocation),
        ON_RIG(pages_count_against_the_device),
        ON_RIG(memory_that_the_process_has_unmapped_is_imported_too),
        ON_RIG(pages_come_and_go_beside_work_on_their_neighbours),
        ON_RIG(a_peer_copies_from_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
