/* Files' pages that stay pinned. A device that cannot pin them must give the same bytes and errors. */
#include "support.h"

#include <linux/mount.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define LAYER (2 * MIB + 24) /* so that neighbours share a page */

enum {
    LAYERS = 4
};

static uint64_t pinned_file_bytes(void)
{
    mqy_pool_info pool = {.struct_size = sizeof pool};
    OK(mqy_pool_describe(the.context, NULL, MQY_POINTER_PINNED, &pool));
    return pool.file_bytes;
}

static void trim(void)
{
    OK(mqy_pool_trim(the.context, NULL, MQY_POINTER_PINNED, 0));
}

/* Reopens the.context with room for one layer on the device. Returns whether the device pins files. */
static bool start_sweeping(uint64_t pinned_limit)
{
    need_free_choice();
    use_limits(LAYER + MIB, pinned_limit, 0);
    mqy_file *file =
        open_file_with(put_file("trial", 0, zero_bytes(BLOCK), BLOCK), MQY_FILE_READ | MQY_FILE_ROUTE_MAPPED);
    read_file(the.queue, file, new_buffer(BLOCK), 0, 0, BLOCK);
    OK(mqy_queue_finish(the.queue));
    trim();
    start_spy();
    return route_is(file, "mapped");
}

static specimen layer_of(const sample_file *file, uint64_t index)
{
    mqy_source range = {.struct_size = sizeof range, .file = file->handle, .file_offset = index * LAYER};
    return (specimen){new_described((mqy_buffer_desc){.size = LAYER, .source = &range}),
                      file->bytes + index * LAYER, LAYER};
}

static void evict(mqy_buffer *buffer)
{
    OK(mqy_buffer_evict(the.queue, buffer, 0, mqy_buffer_size(buffer)));
    OK(mqy_queue_finish(the.queue));
}

/* Returns how many of them came through the CPU. */
static unsigned sweep(const specimen *layers, size_t count)
{
    unsigned staged = 0;
    for (size_t i = 0; i < count; i++) {
        spy.reads = 0;
        OK(mqy_buffer_prefetch(the.queue, layers[i].buffer, 0, LAYER));
        assert_intact(the.queue, &layers[i]);
        staged += spy.reads > 0;
        evict(layers[i].buffer);
    }
    return staged;
}

static bool is_mapped(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    char inode[32];
    snprintf(inode, sizeof inode, " %ju ", (uintmax_t)status.st_ino);
    FILE *maps = fopen("/proc/self/maps", "re");
    assert_non_null(maps);
    bool found = false;
    for (char line[1024]; fgets(line, sizeof line, maps);)
        found |= strstr(line, inode) != NULL;
    fclose(maps);
    return found;
}

TEST(swept_layers_stay_pinned_until_a_trim_or_the_contexts_release)
{
    bool pins = start_sweeping(0);
    sample_file file = new_sample_file(LAYERS * LAYER, 0);
    specimen layers[LAYERS] = {layer_of(&file, 0), layer_of(&file, 1), layer_of(&file, 2),
                               layer_of(&file, 3)};
    sweep(layers, LAYERS);
    uint64_t pinned = pinned_file_bytes();
    assert_in_range(pinned, pins ? file.size : 0, pins ? file.size + MIB : 0);
    assert_int_equal(sweep(layers, LAYERS), pins ? 0 : LAYERS);
    assert_int_equal(pinned_file_bytes(), pinned);

    /* Another cut of the same bytes finds them too. */
    mqy_source across = {.struct_size = sizeof across, .file = file.handle, .file_offset = LAYER / 2 + 1};
    specimen other = {new_described((mqy_buffer_desc){.size = LAYER, .source = &across}),
                      file.bytes + across.file_offset, LAYER};
    assert_int_equal(sweep(&other, 1), !pins);
    assert_int_equal(pinned_file_bytes(), pinned);

    trim();
    assert_int_equal(pinned_file_bytes(), 0);
    assert_false(is_mapped(file.path));
    sweep(layers, 1);
    assert_int_equal(is_mapped(file.path), pins);
    reopen_context((mqy_context_desc){0});
    assert_false(is_mapped(file.path));
}

TEST(at_the_limit_the_rest_is_staged_and_other_memory_is_still_had)
{
    uint64_t limit = 2 * LAYER + 3 * MIB;
    bool pins = start_sweeping(limit);
    sample_file file = new_sample_file(LAYERS * LAYER, 0);
    specimen layers[LAYERS] = {layer_of(&file, 0), layer_of(&file, 1), layer_of(&file, 2),
                               layer_of(&file, 3)};
    sweep(layers, LAYERS);
    uint64_t pinned = pinned_file_bytes();
    assert_in_range(pinned, pins ? 2 * LAYER : 0, limit);
    assert_int_equal(sweep(layers, LAYERS), LAYERS - pinned / LAYER);

    specimen spilled = new_specimen(LAYER);
    evict(spilled.buffer);
    assert_false(is_on_device(spilled.buffer));
    memset(pinned_bytes(LAYER), 1, LAYER);
    assert_intact(the.queue, &spilled);
    assert_int_equal(pinned_file_bytes(), pinned);

    OK(mqy_context_set_limit(the.context, NULL, MQY_POINTER_PINNED, MIB));
    assert_int_equal(pinned_file_bytes(), 0);
    assert_int_equal(sweep(layers, 1), 1);
}

/* ---- Changes ---- */

typedef enum change_kind {
    CUT_SHORT,
    REWRITTEN,
    WRITTEN_BY_MEMQUAY,
    REPLACED_KEEPING_ITS_TIME, /* as `cp -p` does. A source cannot tell, so it comes last */
    CHANGE_KINDS
} change_kind;

static void put_time_back(const char *path, const struct stat *before)
{
    struct timespec times[] = {before->st_atim, before->st_mtim};
    assert_int_equal(utimensat(AT_FDCWD, path, times, 0), 0);
}

static void change_file(sample_file *file, change_kind kind)
{
    struct stat before;
    assert_int_equal(stat(file->path, &before), 0);
    if (kind == CUT_SHORT) {
        assert_int_equal(truncate(file->path, BLOCK), 0);
        return;
    }
    file->bytes[LAYER / 2] ^= 1;
    if (kind == WRITTEN_BY_MEMQUAY) {
        write_file(the.queue, file->handle, new_buffer_with(file->bytes + LAYER / 2, 1), 0, LAYER / 2, 1);
        OK(mqy_queue_finish(the.queue));
        return;
    }
    if (kind == REPLACED_KEEPING_ITS_TIME)
        assert_int_equal(truncate(file->path, 0), 0);
    write_whole(file->path, file->bytes, file->size);
    if (kind == REPLACED_KEEPING_ITS_TIME)
        put_time_back(file->path, &before);
}

static mqy_result fetch_result(mqy_buffer *buffer)
{
    OK(mqy_buffer_prefetch(the.queue, buffer, 0, LAYER));
    OK(mqy_buffer_read(the.queue, buffer, 0, LAYER, zero_bytes(LAYER)));
    return mqy_queue_finish(the.queue);
}

TEST(a_file_that_changes_after_it_was_pinned_never_gives_its_old_bytes)
{
    bool pins = start_sweeping(0);
    for (change_kind kind = 0; kind < CHANGE_KINDS; kind++) {
        sample_file file = new_sample_file(LAYER, 0);
        specimen layer = layer_of(&file, 0);
        assert_int_equal(sweep(&layer, 1), !pins);
        change_file(&file, kind);

        specimen plain = {new_buffer(LAYER), file.bytes, LAYER};
        read_file(the.queue, open_file_with(file.path, MQY_FILE_READ | MQY_FILE_ROUTE_MAPPED), plain.buffer,
                  0, 0, LAYER);
        assert_int_equal(mqy_queue_finish(the.queue), kind == CUT_SHORT ? MQY_ERROR_END_OF_FILE : MQY_OK);
        if (kind != CUT_SHORT)
            assert_intact(the.queue, &plain);
        if (kind != REPLACED_KEEPING_ITS_TIME)
            assert_int_equal(fetch_result(layer.buffer),
                             kind == CUT_SHORT ? MQY_ERROR_END_OF_FILE : MQY_ERROR_IO);
    }
}

TEST(a_hole_that_is_punched_after_pinning_reads_as_zeros_whatever_the_time_says)
{
    start_sweeping(0);
    sample_file file = new_sample_file(LAYER, 0);
    specimen layer = layer_of(&file, 0);
    sweep(&layer, 1);
    struct stat before;
    assert_int_equal(stat(file.path, &before), 0);
    int descriptor = open(file.path, O_WRONLY | O_CLOEXEC);
    int punched = fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, MIB, 64 * KIB);
    close(descriptor);
    if (punched != 0)
        MACHINE_LACKS("the file system punches no holes");
    put_time_back(file.path, &before);
    memset(file.bytes + MIB, 0, 64 * KIB);
    file.handle = open_file_with(file.path, MQY_FILE_READ | MQY_FILE_ROUTE_MAPPED);
    check_plain_read(&file, 0, LAYER);
}

/* Its inode's number is the likeliest for the next file. */
TEST(a_deleted_files_pages_are_not_taken_for_its_successors)
{
    start_sweeping(0);
    struct stat first;
    for (int round = 0; round < 2; round++) {
        specimen to = {new_buffer(LAYER), random_bytes(LAYER), LAYER};
        to.bytes[0] = (uint8_t)round;
        const char *path = put_file("passing", 0, to.bytes, LAYER);
        if (round == 0)
            assert_int_equal(stat(path, &first), 0);
        put_time_back(path, &first);
        mqy_file *file;
        OK(mqy_file_open(the.context, path, MQY_FILE_READ | MQY_FILE_ROUTE_MAPPED, &file));
        read_file(the.queue, file, to.buffer, 0, 0, LAYER);
        mqy_file_release(file);
        assert_intact(the.queue, &to);
        assert_int_equal(unlink(path), 0);
    }
}

/* ---- A container's own files ---- */

/* Of the folder "lowerdir". It is attached nowhere, and so goes with its last user. */
static int mount_overlay(void)
{
    static const char *const folders[] = {"lowerdir", "upperdir", "workdir"};
    int setup = (int)syscall(SYS_fsopen, "overlay", FSOPEN_CLOEXEC);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        mkdir(path_of(folders[i]), 0700);
        syscall(SYS_fsconfig, setup, FSCONFIG_SET_STRING, folders[i], path_of(folders[i]), 0);
    }
    syscall(SYS_fsconfig, setup, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
    int root = (int)syscall(SYS_fsmount, setup, FSMOUNT_CLOEXEC, 0);
    close(setup);
    if (root < 0)
        MACHINE_LACKS("the user cannot mount an overlay");
    return root;
}

/* The first write moves the file to the upper layer. Its mappings stay below, and so do those that its older
 * descriptors get later. */
TEST(a_file_of_an_overlays_lower_layer_never_gives_its_old_bytes)
{
    bool pins = start_sweeping(0);
    assert_int_equal(mkdir(path_of("lowerdir"), 0700), 0);
    uint8_t *bytes = random_bytes(MIB);
    put_file("lowerdir/0", 0, bytes, MIB);
    put_file("lowerdir/1", 0, bytes, MIB);
    int root = mount_overlay();
    for (int is_pinned = 0; is_pinned < 2; is_pinned++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/self/fd/%d/%d", root, is_pinned);
        sample_file file = {open_file_with(path, MQY_FILE_READ | MQY_FILE_ROUTE_MAPPED), path, bytes, MIB};
        struct stat before;
        assert_int_equal(stat(path, &before), 0);
        if (is_pinned)
            check_plain_read(&file, 0, MIB);
        bytes[5] ^= 1;
        write_whole(path, bytes, MIB);
        if (is_pinned)
            put_time_back(path, &before);
        check_plain_read(&file, 0, MIB);
        assert_true(is_pinned || route_is(file.handle, "mapped") == pins);
        bytes[5] ^= 1;
    }
    close(root);
}

/* ---- The cache folder ---- */

/* The time of modification stays. */
static void flip_byte(const char *path, uint64_t offset)
{
    struct stat before;
    assert_int_equal(stat(path, &before), 0);
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    uint8_t byte;
    assert_int_equal(pread(descriptor, &byte, 1, (off_t)offset), 1);
    byte ^= 1;
    assert_int_equal(pwrite(descriptor, &byte, 1, (off_t)offset), 1);
    close(descriptor);
    put_time_back(path, &before);
}

static specimen persistent_layer(void)
{
    uint8_t *bytes = random_bytes(LAYER);
    persist("layer", bytes, LAYER);
    return (specimen){find("layer"), bytes, LAYER};
}

TEST(a_cache_object_is_checked_once_and_again_when_its_file_changes)
{
    bool pins = start_sweeping(0);
    specimen layer = persistent_layer();
    assert_int_equal(sweep(&layer, 1), 1);
    assert_int_equal(sweep(&layer, 1), !pins);

    const char *path = first_entry("*.object");
    assert_int_equal(link(path, path_of("another process's link")), 0);
    assert_int_equal(sweep(&layer, 1), 1);
    assert_int_equal(sweep(&layer, 1), !pins);

    flip_byte(path, CONTENTS_OFFSET + LAYER - 1);
    FAILS(fetch_result(layer.buffer), MQY_ERROR_FORMAT, "checksum");
}

/* On an overlay or a network, the repair need not reach the pages that are pinned. */
TEST(a_cache_object_that_was_damaged_before_it_was_pinned_fails_until_it_is_repaired)
{
    start_sweeping(0);
    specimen layer = persistent_layer();
    flip_byte(first_entry("*.object"), CONTENTS_OFFSET + LAYER / 2);
    for (int round = 0; round < 2; round++)
        FAILS(fetch_result(layer.buffer), MQY_ERROR_FORMAT, "checksum");
    flip_byte(first_entry("*.object"), CONTENTS_OFFSET + LAYER / 2);
    sweep(&layer, 1);
}

int run_file_pages(void)
{
    const struct CMUnitTest tests[] = {
        SPIED_CASE(swept_layers_stay_pinned_until_a_trim_or_the_contexts_release),
        SPIED_CASE(at_the_limit_the_rest_is_staged_and_other_memory_is_still_had),
        SPIED_CASE(a_file_that_changes_after_it_was_pinned_never_gives_its_old_bytes),
        SPIED_CASE(a_hole_that_is_punched_after_pinning_reads_as_zeros_whatever_the_time_says),
        SPIED_CASE(a_deleted_files_pages_are_not_taken_for_its_successors),
        SPIED_CASE(a_file_of_an_overlays_lower_layer_never_gives_its_old_bytes),
        SPIED_CASE(a_cache_object_is_checked_once_and_again_when_its_file_changes),
        SPIED_CASE(a_cache_object_that_was_damaged_before_it_was_pinned_fails_until_it_is_repaired),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + run_file_scratch();
}
