/* The paging and sharing slots of the adapter whose path is the argument. A second argument is a descriptor,
 * for the process that one test starts. */
#include "page_rig.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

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

static const mqy_engine engines[] = {{MQY_ENGINE_COPY, 0}, {MQY_ENGINE_COMPUTE, 0}};

static void copies_and_fills_cross_pages_beside_holes(void **state)
{
    (void)state;
    mqy_page_mapping mappings[] = {map_new(1), map_new(2), map_new(3)};
    uint64_t page = page_size;
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        uint8_t *wanted = numbered_bytes(3 * page, 1);
        write_numbered(page, 3 * page, 1);
        mqy_copy_segment copy = {at(3 * page - 77), at(page), page + 77, engines[i]};
        OK(table.copy(&port, stream, &copy, 1));
        memcpy(wanted + 2 * page - 77, wanted, page + 77);
        OK(table.fill(&port, stream, &(mqy_fill_segment){at(2 * page - 5), page + 9, "x", 1, engines[i]}));
        memset(wanted + page - 5, 'x', page + 9);
        expect_bytes(page, 3 * page, wanted);
        free(wanted);
    }
    for (size_t i = 0; i < COUNT_OF(mappings); i++)
        drop(&mappings[i]);
}

static void rects_step_over_holes(void **state)
{
    (void)state;
    enum {
        WIDTH = 300,
        ROWS = 4
    };
    mqy_page_mapping mappings[ROWS] = {map_new(1), map_new(3), map_new(5), map_new(7)};
    const mqy_extent extent = {WIDTH, 2, 2};
    const mqy_pitches apart = {2 * page_size, 4 * page_size};
    const mqy_pitches packed = {WIDTH, 2 * (uint64_t)WIDTH};
    for (unsigned i = 0; i < COUNT_OF(engines); i++) {
        uint8_t *bytes = numbered_bytes((uint64_t)ROWS * WIDTH, i);
        uint8_t got[ROWS * WIDTH] = {0};
        mqy_location last = at(2 * page_size - WIDTH);
        OK(table.write_rect(&port, stream,
                            &(mqy_host_rect){extent, at(page_size), apart, bytes, packed, *engines}));
        OK(table.copy_rect(&port, stream,
                           &(mqy_copy_rect){extent, last, at(page_size), apart, apart, engines[i]}));
        OK(table.read_rect(&port, stream, &(mqy_host_rect){extent, last, apart, got, packed, *engines}));
        for (uint64_t row = 0; row < ROWS; row++)
            expect_bytes(last.offset + row * apart.row, WIDTH, bytes + row * WIDTH);
        assert_memory_equal(got, bytes, sizeof got);
        free(bytes);
    }
    for (size_t i = 0; i < ROWS; i++)
        drop(&mappings[i]);
}

static void image_copies_step_over_holes(void **state)
{
    (void)state;
    const uint64_t width = 48;
    if (port.flags & MQY_PORT_PACKED_IMAGE_COPIES)
        skip();
    mqy_page_mapping mappings[] = {map_new(1), map_new(3), map_new(5), map_new(7)};
    mqy_image_info info = {
        sizeof info, MQY_IMAGE_3D, MQY_IMAGE_SAMPLED, {MQY_CHANNEL_UINT8, 1}, width, 3, 3, 1};
    mqy_image_end image = {&info, .y = 1, .z = 1};
    OK(table.image_create(&port, &info, &image.at.memory));
    for (unsigned row = 0; row < COUNT_OF(mappings); row++)
        write_numbered(mappings[row].at.offset, width, row);
    mqy_image_end first = {.at = at(page_size), .pitches = {2 * page_size, 4 * page_size}};
    mqy_image_end second = {.at = at(page_size + width), .pitches = first.pitches};
    OK(table.image_copy(&port, stream, &(mqy_image_transfer){image, first, width, 2, 2, *engines}));
    OK(table.image_copy(&port, stream, &(mqy_image_transfer){second, image, width, 2, 2, *engines}));
    finish();
    for (unsigned row = 0; row < COUNT_OF(mappings); row++) {
        expect_numbered(mappings[row].at.offset + width, width, row);
        drop(&mappings[row]);
    }
    OK(table.image_destroy(&port, &info, image.at.memory));
}

/* A failed assertion ends the process with another status. */
static int check_inherited_page(int descriptor)
{
    open_adapter(NULL);
    mqy_page_mapping imported = mapping_of(NULL, 2, MQY_PAGE_READ_ONLY);
    OK(table.page_import(&port, descriptor, page_size, &imported.page));
    close(descriptor);
    OK(table.page_map(&port, &imported));
    expect_numbered(2 * page_size, page_size, 11);
    drop(&imported);
    return close_adapter(NULL);
}

static void another_process_imports_a_page(void **state)
{
    (void)state;
    mqy_page_mapping original = map_new(1);
    write_numbered(page_size, page_size, 11);
    int descriptor;
    OK(table.page_export(&port, &original, &descriptor));
    drop(&original);
    char number[16];
    snprintf(number, sizeof number, "%d", descriptor);
    fcntl(descriptor, F_SETFD, 0);
    pid_t child;
    int status;
    char *words[] = {program_invocation_name, (char *)adapter_path, number, NULL};
    assert_int_equal(posix_spawn(&child, words[0], NULL, NULL, words, environ), 0);
    close(descriptor);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void an_import_outlives_the_exported_page(void **state)
{
    (void)state;
    assert_true(traits.flags & MQY_DEVICE_SHARING);
    assert_memory_not_equal(traits.uuid, (uint8_t[16]){0}, 16);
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
    if (count == 3) {
        adapter_path = words[1];
        return check_inherited_page((int)strtol(words[2], NULL, 10));
    }
    if (count != 2) {
        fputs("usage: memquay-page-slots-test ADAPTER\n", stderr);
        return 2;
    }
    adapter_path = words[1];
    const struct CMUnitTest tests[] = {
        ON_RIG(a_page_keeps_its_bytes_at_another_address),
        ON_RIG(addresses_may_be_more_than_memory),
        ON_RIG(copies_and_fills_cross_pages_beside_holes),
        ON_RIG(rects_step_over_holes),
        ON_RIG(image_copies_step_over_holes),
        ON_RIG(another_process_imports_a_page),
        ON_RIG(an_import_outlives_the_exported_page),
        ON_RIG(what_is_no_such_page_is_refused),
        ON_RIG(pages_take_no_descriptors_and_an_export_needs_one),
        ON_RIG(host_pages_are_protected),
    };
    if (!strstr(adapter_path, "adapter-host"))
        cmocka_set_skip_filter("host_*");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
