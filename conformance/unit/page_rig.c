#include "page_rig.h"

#include <dirent.h>
#include <dlfcn.h>

const char *adapter_path;
mqy_adapter_table table;
mqy_device_traits traits;
mqy_port port;
char error[512];
void *stream, *reservation;
uint64_t page_size;
static void *event;

void expect(mqy_result result, mqy_result wanted, int line)
{
    if (result != wanted)
        fail_msg("line %d: %d and not %d: %s", line, result, wanted, error);
}

MQY_PRINTF(1, 2) static void set_error(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it has just been started */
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

int open_adapter(void **state)
{
    (void)state;
    static const mqy_services services = {sizeof services, set_error, log_nothing, setting, NULL};
    void *library = dlopen(adapter_path, RTLD_NOW);
    assert_non_null(library);
    __typeof__(mqy_adapter_entry) *entry;
    *(void **)&entry = dlsym(library, "mqy_adapter_entry");
    const mqy_adapter *adapter = entry(MQY_ADAPTER_MAJOR, MQY_ADAPTER_MINOR);
    uint32_t count;
    table = (mqy_adapter_table){.struct_size = sizeof table};
    traits = (mqy_device_traits){.struct_size = sizeof traits};
    OK(adapter->attach(&table, &services));
    OK(table.device_count(&count));
    OK(table.device_describe(0, &traits));
    assert_true(traits.flags & MQY_DEVICE_PAGING);
    port = (mqy_port){.struct_size = sizeof port, .table = &table, .slot_size = 2 * MIB};
    OK(table.open(&port));
    page_size = port.page_granule;
    OK(table.stream_create(&port, &(mqy_stream_desc){.struct_size = sizeof(mqy_stream_desc)}, &stream));
    OK(table.event_create(&port, &event));
    OK(table.addresses_reserve(&port, RESERVED_PAGES * page_size, &reservation));
    return 0;
}

int close_adapter(void **state)
{
    (void)state;
    OK(table.addresses_free(&port, reservation, RESERVED_PAGES * page_size));
    OK(table.event_destroy(&port, event));
    OK(table.stream_destroy(&port, stream));
    OK(table.close(&port));
    return 0;
}

void finish(void)
{
    OK(table.event_record(&port, event, stream));
    OK(table.event_wait(&port, event));
    OK(table.event_query(&port, event));
}

mqy_location at(uint64_t offset)
{
    return (mqy_location){reservation, offset};
}

mqy_page_mapping mapping_of(void *page, uint64_t index, uint64_t flags)
{
    return (mqy_page_mapping){sizeof(mqy_page_mapping), page, at(index * page_size), page_size,
                              .flags = flags};
}

mqy_page_mapping map_new(uint64_t index)
{
    mqy_page_mapping mapping = mapping_of(NULL, index, 0);
    OK(table.page_create(&port, page_size, &mapping.page));
    OK(table.page_map(&port, &mapping));
    return mapping;
}

void drop(const mqy_page_mapping *mapping)
{
    OK(table.page_unmap(&port, mapping));
    OK(table.page_destroy(&port, mapping->page, mapping->size));
}

uint8_t *numbered_bytes(uint64_t size, unsigned seed)
{
    uint8_t *bytes = malloc(size);
    for (uint64_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)((i + seed) % 251);
    return bytes;
}

void write_numbered(uint64_t offset, uint64_t size, unsigned seed)
{
    uint8_t *bytes = numbered_bytes(size, seed);
    OK(table.write(&port, stream, &(mqy_host_segment){at(offset), bytes, size, {MQY_ENGINE_COPY, 0}}, 1));
    finish();
    free(bytes);
}

void expect_bytes(uint64_t offset, uint64_t size, const uint8_t *wanted)
{
    uint8_t *bytes = malloc(size);
    OK(table.read(&port, stream, &(mqy_host_segment){at(offset), bytes, size, {MQY_ENGINE_COPY, 0}}, 1));
    finish();
    assert_true(memcmp(bytes, wanted, size) == 0);
    free(bytes);
}

void expect_numbered(uint64_t offset, uint64_t size, unsigned seed)
{
    uint8_t *wanted = numbered_bytes(size, seed);
    expect_bytes(offset, size, wanted);
    free(wanted);
}

unsigned count_descriptors(void)
{
    unsigned count = 0;
    DIR *listing = opendir("/proc/self/fd");
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}
