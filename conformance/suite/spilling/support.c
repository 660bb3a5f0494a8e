#include "support.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char *folder_name = "cache"; /* from the test's own folder */

uint32_t flags_in(tier where)
{
    static const uint32_t flags[TIERS] = {MQY_RANGE_ON_HOST | MQY_RANGE_IN_PINNED, MQY_RANGE_ON_HOST,
                                          MQY_RANGE_IN_CACHE};
    return flags[where];
}

mqy_stats stats_of(mqy_context *context)
{
    mqy_stats stats = {.struct_size = sizeof stats};
    OK(mqy_context_stats(context, &stats));
    return stats;
}

void use_limits(uint64_t device, uint64_t pinned, uint64_t system)
{
    reopen_context((mqy_context_desc){.device_soft_limit = device,
                                      .pinned_soft_limit = pinned,
                                      .system_soft_limit = system,
                                      .cache_folder = cache_folder()});
}

void spill_to(tier where)
{
    use_limits(1, where > TIER_PINNED ? 1 : 0, where > TIER_SYSTEM ? 1 : 0);
}

void evict_all(mqy_queue *queue)
{
    mqy_buffer *intruder = create_buffer(the.context, 2, NULL);
    OK(mqy_buffer_write(queue, intruder, 0, 2, "in"));
    OK(mqy_queue_finish(queue));
    mqy_buffer_release(intruder);
}

void touch(mqy_queue *queue, mqy_buffer *buffer)
{
    OK(mqy_buffer_read(queue, buffer, 0, 1, zero_bytes(1)));
    OK(mqy_queue_finish(queue));
}

bool is_on_device(mqy_buffer *buffer)
{
    return (locate(buffer, 0).devices & ON_DEVICE) != 0;
}

void assert_only_in(mqy_buffer *buffer, tier where)
{
    assert_stretch(buffer, 0, mqy_buffer_size(buffer), 0, flags_in(where));
}

mqy_buffer *new_described(mqy_buffer_desc desc)
{
    mqy_buffer *buffer;
    desc.struct_size = sizeof desc;
    OK(mqy_buffer_create(the.context, &desc, &buffer));
    return keep_buffer(buffer);
}

specimen new_specimen_of(mqy_buffer_desc desc)
{
    specimen made = {new_described(desc), zero_bytes(desc.size), desc.size};
    change(the.queue, &made, 0, desc.size);
    return made;
}

specimen new_specimen(uint64_t size)
{
    return new_specimen_of((mqy_buffer_desc){.size = size});
}

void change(mqy_queue *queue, const specimen *self, uint64_t offset, uint64_t size)
{
    memcpy(self->bytes + offset, random_bytes(size), size);
    OK(mqy_buffer_write(queue, self->buffer, offset, size, self->bytes + offset));
    OK(mqy_queue_finish(queue));
}

void assert_intact(mqy_queue *queue, const specimen *self)
{
    assert_contents(queue, self->buffer, 0, self->size, self->bytes);
}

mqy_result try_buffer(mqy_buffer_desc desc)
{
    mqy_buffer *buffer;
    desc.struct_size = sizeof desc;
    TRY(mqy_buffer_create(the.context, &desc, &buffer));
    mqy_buffer_release(buffer);
    return MQY_OK;
}

mqy_image_desc object_image(void)
{
    need_images();
    mqy_image_desc desc = image_desc(MQY_IMAGE_2D, RGBA8, 64, 32, 1);
    desc.usage = ANY_USAGE;
    return desc;
}

void *donation(const void *data, uint64_t size)
{
    void *memory = malloc(size);
    if (!memory)
        abort();
    return memcpy(memory, data, size);
}

void inherit_cache_folder(void)
{
    folder_name = "../cache";
}

const char *cache_folder(void)
{
    return path_of(folder_name);
}

const char *in_cache(const char *entry)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder_name, entry);
    return path_of(path);
}

size_t count_entries(const char *pattern)
{
    glob_t found = {0};
    glob(in_cache(pattern), 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

const char *first_entry(const char *pattern)
{
    glob_t found = {0};
    assert_int_equal(glob(in_cache(pattern), 0, NULL, &found), 0);
    const char *path = (const char *)copy_of(found.gl_pathv[0], strlen(found.gl_pathv[0]));
    globfree(&found);
    return path;
}

void persist(const char *name, const void *data, uint64_t size)
{
    OK(try_buffer((mqy_buffer_desc){
        .size = size, .initial_data = data, .name = name, .policy = MQY_POLICY_PERSISTENT}));
}

mqy_buffer *find(const char *name)
{
    mqy_buffer *buffer;
    OK(mqy_buffer_find(the.context, name, &buffer));
    return keep_buffer(buffer);
}

mqy_result try_find(const char *name)
{
    mqy_buffer *buffer;
    TRY(mqy_buffer_find(the.context, name, &buffer));
    mqy_buffer_release(buffer);
    return MQY_OK;
}

void assert_found(const char *name, const void *wanted, uint64_t size)
{
    mqy_buffer *buffer;
    OK(mqy_buffer_find(the.context, name, &buffer));
    assert_int_equal(mqy_buffer_size(buffer), size);
    assert_contents(the.queue, buffer, 0, size, wanted);
    mqy_buffer_release(buffer);
}

file_bytes read_whole(const char *path)
{
    struct stat status = {0};
    int descriptor = open(path, O_RDONLY);
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        fail_msg("%s: %s", path, strerror(errno));
    file_bytes file = {zero_bytes((uint64_t)status.st_size), (uint64_t)status.st_size};
    assert_int_equal(read(descriptor, file.bytes, file.size), file.size);
    close(descriptor);
    return file;
}

void write_whole(const char *path, const void *bytes, uint64_t size)
{
    chmod(path, 0600);
    int descriptor = open(path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(write(descriptor, bytes, size), size);
    assert_int_equal(ftruncate(descriptor, (off_t)size), 0);
    assert_int_equal(close(descriptor), 0);
}

void assert_file_holds(const char *path, const void *wanted, uint64_t size)
{
    file_bytes file = read_whole(path);
    assert_int_equal(file.size, size);
    assert_same_bytes(file.bytes, wanted, size);
}
