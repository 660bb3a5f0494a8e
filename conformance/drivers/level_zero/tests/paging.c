/* Reservations, pages and their descriptors. */
#include "rig.h"

#include <fcntl.h>
#include <level_zero/loader/ze_loader.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE (2 * MIB)

typedef ze_physical_mem_handle_t page;

static char *reserve(size_t size)
{
    void *start;
    OK(zeVirtualMemReserve(rig.context, &rig, size, &start)); /* older validation layers insist on a hint */
    return start;
}

static ze_result_t create_page(size_t size, const void *extension, page *created)
{
    ze_physical_mem_desc_t desc = {ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, extension, 0, size};
    return zePhysicalMemCreate(rig.context, rig.device, &desc, created);
}

static page new_page(size_t size)
{
    static const ze_external_memory_export_desc_t exported = {ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_DESC,
                                                              NULL, ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF};
    page created;
    OK(create_page(size, &exported, &created));
    return created;
}

static char *map(char *at, page mapped)
{
    OK(zeVirtualMemMap(rig.context, at, PAGE, mapped, 0, ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE));
    return at;
}

static char *mapped_page(void)
{
    return map(reserve(2 * PAGE), new_page(PAGE));
}

static void unmap(char *at)
{
    OK(zeContextEvictMemory(rig.context, rig.device, at, PAGE));
    OK(zeVirtualMemUnmap(rig.context, at, PAGE));
}

static void write_text(char *to, const char *text)
{
    memcpy(rig.on_host, text, strlen(text) + 1);
    copy(rig.list, to, rig.on_host, strlen(text));
    finish(rig.list);
}

static void assert_holds(const char *from, const char *bytes, size_t size)
{
    memset(rig.on_host, '?', size);
    copy(rig.list, rig.on_host, from, size);
    finish(rig.list);
    assert_memory_equal(rig.on_host, bytes, size);
}

static int export_page(page exported)
{
    ze_external_memory_export_fd_t file = {ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD, NULL,
                                           ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF, -1};
    struct {
        uint32_t stype;
        void *next;
        uint64_t id, size;
    } properties = {0x00020040, &file, 0, 0};
    ze_result_t (*get)(void *, void *, void *);
    void *context, *handle;
    OK(zeDriverGetExtensionFunctionAddress(rig.driver, "zePhysicalMemGetProperties", (void **)&get));
    OK(zelLoaderTranslateHandle(ZEL_HANDLE_CONTEXT, rig.context, &context));
    OK(zelLoaderTranslateHandle(ZEL_HANDLE_PHYSICAL_MEM, exported, &handle));
    OK(get(context, handle, &properties));
    return file.fd;
}

static ze_result_t import_page(int descriptor, size_t size, page *imported)
{
    ze_external_memory_import_fd_t file = {ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD, NULL,
                                           ZE_EXTERNAL_MEMORY_TYPE_FLAG_DMA_BUF, descriptor};
    return create_page(size, &file, imported);
}

static void bytes_cross_pages_and_move_with_them(void)
{
    char *start = reserve(200 * GIB) + 100 * GIB;
    page second = new_page(PAGE);
    map(start, new_page(PAGE));
    map(start + PAGE, second);
    write_text(start + PAGE - 3, "abcdef");
    unmap(start + PAGE);
    map(start - PAGE, second);
    assert_holds(start - PAGE, "def", 3);
    assert_holds(start + PAGE - 3, "abc", 3);
}

static void each_mapped_page_is_an_allocation(void)
{
    char *start = mapped_page();
    void *base;
    size_t size;
    assert_int_not_equal(zeMemGetAddressRange(rig.context, start + PAGE, &base, &size), ZE_RESULT_SUCCESS);
    map(start + PAGE, new_page(PAGE));
    OK(zeMemGetAddressRange(rig.context, start + PAGE + 1, &base, &size));
    assert_ptr_equal(base, start + PAGE);
    assert_int_equal(size, PAGE);
}

static void a_long_fill_with_zeros_clears_pages(void)
{
    char *start = mapped_page();
    map(start + PAGE, new_page(PAGE));
    for (size_t at = 0; at < 2 * PAGE; at += MIB)
        write_text(start + at, "x");
    OK(zeCommandListAppendMemoryFill(rig.list, start, "", 1, 2 * PAGE, NO_EVENTS));
    finish(rig.list);
    for (size_t at = 0; at < 2 * PAGE; at += MIB)
        assert_holds(start + at, "", 1);
}

static void the_page_size_grows_with_the_size(void)
{
    size_t unit;
    page refused;
    OK(zeVirtualMemQueryPageSize(rig.context, rig.device, MIB, &unit));
    assert_int_equal(unit, 64 * KIB);
    OK(zeVirtualMemQueryPageSize(rig.context, rig.device, 3 * MIB, &unit));
    assert_int_equal(unit, 2 * MIB);
    assert_int_equal(create_page(3 * MIB, NULL, &refused), ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
}

static void an_old_release_has_no_pages(void)
{
    page refused;
    assert_int_equal(create_page(PAGE, NULL, &refused), ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
}

static void a_page_that_does_not_fit_stays_mapped(void)
{
    setenv("MEMQUAY_ZE_BINDS_MEMORY", "1", 1);
    char *start = reserve(17 * GIB);
    assert_int_equal(zeVirtualMemMap(rig.context, start, 17 * GIB, new_page(17 * GIB), 0,
                                     ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE),
                     ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    OK(zeVirtualMemUnmap(rig.context, start, 17 * GIB));
}

static int descriptor_of_a_page_that_is_gone(void)
{
    page exported = new_page(PAGE);
    char *at = map(reserve(PAGE), exported);
    write_text(at, "shared");
    int descriptor = export_page(exported);
    assert_int_equal(export_page(exported), descriptor);
    unmap(at);
    OK(zePhysicalMemDestroy(rig.context, exported));
    return descriptor;
}

static void a_descriptor_outlives_its_page_and_goes_with_an_import(void)
{
    int descriptor = descriptor_of_a_page_that_is_gone();
    page imported;
    OK(import_page(descriptor, PAGE, &imported));
    char *at = map(reserve(PAGE), imported);
    assert_holds(at, "shared", 6);
    unmap(at);
    OK(zePhysicalMemDestroy(rig.context, imported));
    assert_int_equal(fcntl(descriptor, F_GETFD), -1);
}

static void another_file_is_not_imported(void)
{
    int file = memfd_create("other", 0);
    page refused;
    assert_int_equal(ftruncate(file, PAGE), 0);
    assert_int_equal(import_page(file, PAGE, &refused), ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
}

static void copy_into_a_hole(void)
{
    write_text(mapped_page() + PAGE - 1, "ab");
}

static void write_to_a_read_only_page(void)
{
    char *at = reserve(PAGE);
    OK(zeVirtualMemMap(rig.context, at, PAGE, new_page(PAGE), 0, ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY));
    write_text(at, "a");
}

static void unmap_with_work_pending(void)
{
    char *at = mapped_page();
    close_gate();
    copy(rig.list, rig.on_host, at + PAGE - 1, 1);
    unmap(at);
}

static void unmap_without_eviction(void)
{
    zeVirtualMemUnmap(rig.context, mapped_page(), PAGE);
}

static void map_over_a_page(void)
{
    map(mapped_page(), new_page(PAGE));
}

static void map_past_the_reservation(void)
{
    map(reserve(PAGE) + PAGE, new_page(PAGE));
}

static void free_under_a_page(void)
{
    zeVirtualMemFree(rig.context, mapped_page(), 2 * PAGE);
}

static void destroy_a_mapped_page(void)
{
    page mapped = new_page(PAGE);
    map(reserve(PAGE), mapped);
    zePhysicalMemDestroy(rig.context, mapped);
}

static void leak_a_page(void)
{
    rig.context = new_context();
    new_page(PAGE);
    zeContextDestroy(rig.context);
}

static void read_a_page_of_a_peer(void)
{
    char *at = mapped_page();
    rig.device = rig.second_device;
    copy(new_list(COMPUTE_GROUP, 0), rig.on_host, at, 1);
}

static void *submit(void *unused)
{
    finish(rig.list);
    return unused;
}

static page unmapped_after_a_submission_elsewhere(void)
{
    page listed = new_page(PAGE);
    char *at = map(reserve(PAGE), listed);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, submit, NULL), 0);
    pthread_join(thread, NULL);
    unmap(at);
    return listed;
}

static void destroy_under_a_submission(void)
{
    zePhysicalMemDestroy(rig.context, unmapped_after_a_submission_elsewhere());
}

static void a_later_submission_makes_that_safe(void)
{
    page listed = unmapped_after_a_submission_elsewhere();
    finish(rig.list);
    OK(zePhysicalMemDestroy(rig.context, listed));
}

static void *copy_for_ever(void *at)
{
    for (;;) {
        copy(rig.list, rig.on_host, at, 1);
        finish(rig.list);
    }
    return NULL;
}

static void map_beside_a_copy(void)
{
    char *at = mapped_page();
    page passing = new_page(PAGE);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, copy_for_ever, at), 0);
    for (;;)
        unmap(map(at + PAGE, passing));
}

static void import_in_the_process_that_has_it(void)
{
    page imported;
    import_page(export_page(new_page(PAGE)), PAGE, &imported);
}

static void import_with_another_size(void)
{
    page imported;
    import_page(descriptor_of_a_page_that_is_gone(), 2 * PAGE, &imported);
}

static void close_an_exported_descriptor(void)
{
    page exported = new_page(PAGE);
    close(export_page(exported));
    export_page(exported);
}

static void export_from_several_tiles(void)
{
    export_page(new_page(PAGE));
}

const scenario paging[] = {
    PASSES(bytes_cross_pages_and_move_with_them, "dg2"),
    PASSES(each_mapped_page_is_an_allocation, "dg2"),
    PASSES(a_long_fill_with_zeros_clears_pages, "dg2"),
    PASSES(the_page_size_grows_with_the_size, "dg2"),
    PASSES(an_old_release_has_no_pages, "strangers"),
    PASSES(a_page_that_does_not_fit_stays_mapped, "dg2"),
    PASSES(a_descriptor_outlives_its_page_and_goes_with_an_import, "dg2"),
    PASSES(another_file_is_not_imported, "dg2"),
    PASSES(a_later_submission_makes_that_safe, "dg2"),
    BREAKS("unmapped-memory", copy_into_a_hole, "dg2"),
    BREAKS("read-only", write_to_a_read_only_page, "dg2"),
    BREAKS("memory-in-use", unmap_with_work_pending, "dg2"),
    BREAKS("page-resident", unmap_without_eviction, "dg2"),
    BREAKS("page-mapped", map_over_a_page, "dg2"),
    BREAKS("page-range", map_past_the_reservation, "dg2"),
    BREAKS("page-mapped", free_under_a_page, "dg2"),
    BREAKS("page-mapped", destroy_a_mapped_page, "dg2"),
    BREAKS("live-children", leak_a_page, "dg2"),
    BREAKS("page-peer", read_a_page_of_a_peer, "peers"),
    BREAKS("page-submission", destroy_under_a_submission, "dg2"),
    BREAKS("page-threads", map_beside_a_copy, "dg2"),
    BREAKS("page-twice", import_in_the_process_that_has_it, "dg2"),
    BREAKS("page-size", import_with_another_size, "dg2"),
    BREAKS("page-descriptor", close_an_exported_descriptor, "dg2"),
    BREAKS("page-export", export_from_several_tiles, "pvc"),
    {0},
};
