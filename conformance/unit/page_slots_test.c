/* The paging and sharing slots of the adapter whose path is the argument, called without the library. */
#include "base/support.h"

#include <memquay/adapter.h>

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define OK(call) expect((call), MQY_OK, __LINE__)
#define GIVES(result, call) expect((call), (result), __LINE__)

enum {
    RESERVED_PAGES = 8
};

static mqy_adapter_table table = {.struct_size = sizeof table};
static mqy_port port = {.struct_size = sizeof port, .table = &table, .slot_size = 2 * MIB};
static const char *adapter_path;
static bool is_host;
static char error[512];
static void *stream, *event, *reservation;
static uint64_t page_size;

static void expect(mqy_result result, mqy_result wanted, int line)
{
    if (result != wanted)
        fail_msg("line %d: %d and not %d: %s", line, result, wanted, error);
}

MQY_PRINTF(1, 2) static void set_error(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(error, sizeof error, format, values);
    va_end(values);
}

static void log_nothing(mqy_log_level level, const char *format, ...)
{
    (void)level;
    (void)format;
}

static mqy_result setting(const char *name, uint64_t *value)
{
    *value = strcmp(name, "MQY_HOST_DEVICES") == 0;
    return MQY_OK;
}

static int open_adapter(void **state)
{
    (void)state;
    static const mqy_services services = {sizeof services, set_error, log_nothing, setting, NULL};
    void *library = dlopen(adapter_path, RTLD_NOW);
    assert_non_null(library);
    __typeof__(mqy_adapter_entry) *entry;
    *(void **)&entry = dlsym(library, "mqy_adapter_entry");
    const mqy_adapter *adapter = entry(MQY_ADAPTER_MAJOR, MQY_ADAPTER_MINOR);
    is_host = strcmp(adapter->name, "host") == 0;
    uint32_t count;
    mqy_device_traits traits = {.struct_size = sizeof traits};
    OK(adapter->attach(&table, &services));
    OK(table.device_count(&count));
    OK(table.device_describe(0, &traits));
    assert_true((traits.flags & MQY_DEVICE_PAGING) && (traits.flags & MQY_DEVICE_SHARING));
    assert_memory_not_equal(traits.uuid, (uint8_t[16]){0}, 16);
    OK(table.open(&port));
    page_size = port.page_granule;
    OK(table.stream_create(&port, &(mqy_stream_desc){.struct_size = sizeof(mqy_stream_desc)}, &stream));
    OK(table.event_create(&port, &event));
    OK(table.addresses_reserve(&port, RESERVED_PAGES * page_size, &reservation));
    return 0;
}

static int close_adapter(void **state)
{
    (void)state;
    OK(table.addresses_free(&port, reservation, RESERVED_PAGES * page_size));
    OK(table.event_destroy(&port, event));
    OK(table.stream_destroy(&port, stream));
    OK(table.close(&port));
    return 0;
}

static void finish(void)
{
    OK(table.event_record(&port, event, stream));
    OK(table.event_wait(&port, event));
    OK(table.event_query(&port, event));
}

static mqy_location at(uint64_t offset)
{
    return (mqy_location){reservation, offset};
}

static mqy_page_mapping mapping_of(void *page, uint64_t index, uint64_t flags)
{
    return (mqy_page_mapping){sizeof(mqy_page_mapping), page, at(index * page_size), page_size,
                              .flags = flags};
}

static mqy_page_mapping map_new(uint64_t index)
{
    mqy_page_mapping mapping = mapping_of(NULL, index, 0);
    OK(table.page_create(&port, page_size, &mapping.page));
    OK(table.page_map(&port, &mapping));
    return mapping;
}

static void drop(const mqy_page_mapping *mapping)
{
    OK(table.page_unmap(&port, mapping));
    OK(table.page_destroy(&port, mapping->page, mapping->size));
}

static uint8_t *numbered_bytes(uint64_t size, unsigned seed)
{
    uint8_t *bytes = malloc(size);
    for (uint64_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)((i + seed) % 251);
    return bytes;
}

static void write_numbered(uint64_t offset, uint64_t size, unsigned seed)
{
    uint8_t *bytes = numbered_bytes(size, seed);
    OK(table.write(&port, stream, &(mqy_host_segment){at(offset), bytes, size, {MQY_ENGINE_COPY, 0}}, 1));
    finish();
    free(bytes);
}

static void expect_bytes(uint64_t offset, uint64_t size, const uint8_t *wanted)
{
    uint8_t *bytes = malloc(size);
    OK(table.read(&port, stream, &(mqy_host_segment){at(offset), bytes, size, {MQY_ENGINE_COPY, 0}}, 1));
    finish();
    assert_true(memcmp(bytes, wanted, size) == 0);
    free(bytes);
}

static void expect_numbered(uint64_t offset, uint64_t size, unsigned seed)
{
    uint8_t *wanted = numbered_bytes(size, seed);
    expect_bytes(offset, size, wanted);
    free(wanted);
}

static unsigned count_descriptors(void)
{
    unsigned count = 0;
    DIR *listing = opendir("/proc/self/fd");
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

static void a_page_keeps_its_bytes_at_another_address(void **state)
{
    (void)state;
    mqy_page_mapping mapping = map_new(1);
    write_numbered(page_size, page_size, 3);
    OK(table.page_unmap(&port, &mapping));
    mapping = mapping_of(mapping.page, 5, MQY_PAGE_READ_ONLY);
    OK(table.page_map(&port, &mapping));
    expect_numbered(5 * page_size, page_size, 3);
    drop(&mapping);
}

static void addresses_may_be_more_than_memory(void **state)
{
    (void)state;
    mqy_page_mapping last = mapping_of(NULL, 200 * GIB / page_size - 1, 0);
    OK(table.addresses_reserve(&port, 200 * GIB, &last.at.memory));
    OK(table.page_create(&port, page_size, &last.page));
    OK(table.page_map(&port, &last));
    drop(&last);
    OK(table.addresses_free(&port, last.at.memory, 200 * GIB));
    void *refused;
    GIVES(MQY_ERROR_OUT_OF_MEMORY, table.addresses_reserve(&port, UINT64_C(1) << 62, &refused));
    GIVES(MQY_ERROR_OUT_OF_MEMORY, table.page_create(&port, UINT64_C(1) << 44, &refused));
    assert_non_null(strstr(error, "17592186044416"));
}

static void an_import_outlives_the_exported_page(void **state)
{
    (void)state;
    mqy_page_mapping original = map_new(1);
    write_numbered(page_size, page_size, 7);
    for (int round = 0; round < 2; round++) {
        int descriptor;
        OK(table.page_export(&port, &original, &descriptor));
        assert_int_equal(fcntl(descriptor, F_GETFD), FD_CLOEXEC);
        expect_numbered(page_size, page_size, 7);
        mqy_page_mapping imported = mapping_of(NULL, 3, MQY_PAGE_READ_ONLY);
        OK(table.page_import(&port, descriptor, page_size, &imported.page));
        assert_int_equal(close(descriptor), 0);
        if (round == 1)
            drop(&original);
        OK(table.page_map(&port, &imported));
        OK(table.page_unmap(&port, &imported));
        OK(table.page_map(&port, &imported));
        expect_numbered(3 * page_size, page_size, 7);
        drop(&imported);
    }
}

static mqy_result import_and_map(int descriptor, uint64_t size)
{
    mqy_page_mapping mapping = mapping_of(NULL, 4, MQY_PAGE_READ_ONLY);
    mapping.size = size;
    TRY(table.page_import(&port, descriptor, size, &mapping.page));
    mqy_result result = table.page_map(&port, &mapping);
    if (result == MQY_OK)
        OK(table.page_unmap(&port, &mapping));
    OK(table.page_destroy(&port, mapping.page, size));
    return result;
}

static void what_is_no_such_page_is_refused(void **state)
{
    (void)state;
    unsigned before = count_descriptors();
    mqy_page_mapping mapping = mapping_of(NULL, 0, 0);
    mapping.size = 2 * page_size;
    OK(table.page_create(&port, mapping.size, &mapping.page));
    OK(table.page_map(&port, &mapping));
    int exported;
    OK(table.page_export(&port, &mapping, &exported));
    GIVES(MQY_ERROR_FORMAT, import_and_map(exported, page_size));
    GIVES(MQY_ERROR_FORMAT, import_and_map(exported, 3 * page_size));
    OK(import_and_map(exported, 2 * page_size));
    close(exported);
    drop(&mapping);

    int others[3] = {memfd_create("unsealed", 0)};
    assert_int_equal(ftruncate(others[0], (off_t)page_size), 0);
    assert_int_equal(pipe(others + 1), 0);
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        GIVES(MQY_ERROR_FORMAT, import_and_map(others[i], page_size));
        assert_int_equal(close(others[i]), 0);
    }
    assert_int_equal(count_descriptors(), before);
}

static void pages_take_no_descriptors_and_an_export_needs_one(void **state)
{
    (void)state;
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    unsigned before = count_descriptors();
    mqy_page_mapping mappings[RESERVED_PAGES];
    for (uint64_t i = 0; i < RESERVED_PAGES; i++)
        mappings[i] = map_new(i);
    assert_int_equal(count_descriptors(), before);
    write_numbered(0, page_size, 9);
    int descriptor;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    mqy_result result = table.page_export(&port, mappings, &descriptor);
    setrlimit(RLIMIT_NOFILE, &limit);
    GIVES(MQY_ERROR_IO, result);
    expect_numbered(0, page_size, 9);
    for (uint64_t i = 0; i < RESERVED_PAGES; i++)
        drop(&mappings[i]);
}

/* The kernel reports what would be a crash here. */
static bool host_can(uint64_t offset, bool writes)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    char *byte = (char *)reservation + offset;
    bool can = write(ends[1], byte, 1) == 1 && (!writes || read(ends[0], byte, 1) == 1);
    close(ends[0]);
    close(ends[1]);
    return can;
}

static void host_pages_are_protected(void **state)
{
    (void)state;
    mqy_page_mapping mapping = map_new(1);
    assert_true(host_can(page_size, true));
    assert_false(host_can(page_size - 1, false) || host_can(2 * page_size, false));
    write_numbered(page_size, page_size, 5);
    pid_t child = fork();
    if (child == 0) {
        memset((char *)reservation + page_size, 0, page_size);
        _exit(0);
    }
    waitpid(child, NULL, 0);
    expect_numbered(page_size, page_size, 5);
    OK(table.page_unmap(&port, &mapping));
    assert_false(host_can(page_size, false));
    mapping.flags = MQY_PAGE_READ_ONLY;
    OK(table.page_map(&port, &mapping));
    assert_true(host_can(page_size, false) && !host_can(page_size, true));
    int descriptor;
    OK(table.page_export(&port, &mapping, &descriptor));
    assert_true(ftruncate(descriptor, 0) != 0 && pwrite(descriptor, "", 1, 0) < 0);
    close(descriptor);
    drop(&mapping);
}

int main(int count, char **words)
{
    if (count != 2) {
        fputs("usage: memquay-page-slots-test ADAPTER\n", stderr);
        return 2;
    }
    adapter_path = words[1];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_page_keeps_its_bytes_at_another_address),
        cmocka_unit_test(addresses_may_be_more_than_memory),
        cmocka_unit_test(an_import_outlives_the_exported_page),
        cmocka_unit_test(what_is_no_such_page_is_refused),
        cmocka_unit_test(pages_take_no_descriptors_and_an_export_needs_one),
        cmocka_unit_test(host_pages_are_protected),
    };
    return cmocka_run_group_tests(tests, open_adapter, close_adapter);
}
