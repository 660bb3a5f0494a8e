/* Checkpoints whose files change after they have been opened, or while they are. */
#include "support.h"

#include <stdio.h>
#include <unistd.h>

#define NAME "model.safetensors"
#define ENTRY(name, begin, end) \
    "\"" name "\":{\"dtype\":\"U8\",\"shape\":[2],\"data_offsets\":[" #begin "," #end "]}"

static const char *put_old(void)
{
    return put_safetensors(NAME, "{" ENTRY("a", 0, 2) "," ENTRY("b", 2, 4) "}", "aabb", 4);
}

/* As long as the old one, but its tensors have changed places. */
static const char *put_new(const char *name)
{
    return put_safetensors(name, "{" ENTRY("b", 0, 2) "," ENTRY("a", 2, 4) "}", "BBAA", 4);
}

static mqy_result read_tensor_a(mqy_checkpoint *checkpoint, uint32_t flags, char bytes[2])
{
    size_t index;
    mqy_buffer *buffer;
    mqy_checkpoint_load_desc desc = {
        .struct_size = sizeof desc, .tensors = &index, .tensor_count = 1, .flags = flags};
    OK(mqy_checkpoint_find(checkpoint, "a", &index));
    TRY(mqy_checkpoint_load(the.queue, checkpoint, &desc, &buffer));
    mqy_result queued = mqy_buffer_read(the.queue, keep_buffer(buffer), 0, 2, bytes);
    mqy_result finished = mqy_queue_finish(the.queue);
    return queued != MQY_OK ? queued : finished;
}

TEST(a_file_that_is_overwritten_after_the_open_fails_the_load)
{
    for (uint32_t flags = 0; flags <= MQY_CHECKPOINT_FILE_BACKED; flags++) {
        char bytes[2];
        mqy_checkpoint *checkpoint;
        OK(mqy_checkpoint_open(the.context, put_old(), &checkpoint));
        put_new(NAME);
        FAILS(read_tensor_a(checkpoint, flags, bytes), MQY_ERROR_IO, NAME);
        mqy_checkpoint_release(checkpoint);
    }
}

TEST(a_file_that_is_replaced_after_the_open_gives_its_old_tensors)
{
    for (uint32_t flags = 0; flags <= MQY_CHECKPOINT_FILE_BACKED; flags++) {
        char bytes[2];
        mqy_checkpoint *checkpoint;
        const char *path = put_old();
        OK(mqy_checkpoint_open(the.context, path, &checkpoint));
        assert_int_equal(rename(put_new("next"), path), 0);
        OK(read_tensor_a(checkpoint, flags, bytes));
        assert_memory_equal(bytes, "aa", 2);
        mqy_checkpoint_release(checkpoint);
    }
}

static int reads_before_change;
static bool changes_by_rename;

static ssize_t read_then_change(int descriptor, void *to, size_t size, off_t offset)
{
    ssize_t got = pread(descriptor, to, size, offset);
    if (reads_before_change-- == 0) {
        const char *path = put_new(changes_by_rename ? "next" : NAME);
        assert_int_equal(rename(path, path_of(NAME)), 0);
    }
    return got;
}

TEST(a_change_during_the_open_never_pairs_one_header_with_other_tensors)
{
    for (int step = 0; step < 4; step++) {
        const char *path = put_old();
        changes_by_rename = step % 2;
        reads_before_change = step / 2;
        set_pread_hook(read_then_change);
        char bytes[2];
        mqy_checkpoint *checkpoint;
        mqy_result result = mqy_checkpoint_open(the.context, path, &checkpoint);
        set_pread_hook(NULL);
        assert_true(reads_before_change < 0);
        if (result == MQY_OK)
            result = read_tensor_a(checkpoint, 0, bytes);
        if (result == MQY_OK)
            assert_true(memcmp(bytes, "aa", 2) == 0 || memcmp(bytes, "AA", 2) == 0);
        else
            assert_int_equal(result, MQY_ERROR_IO);
        mqy_checkpoint_release(checkpoint);
    }
}

int run_checkpoint_overwriting(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_file_that_is_overwritten_after_the_open_fails_the_load),
        CASE(a_file_that_is_replaced_after_the_open_gives_its_old_tensors),
        CASE(a_change_during_the_open_never_pairs_one_header_with_other_tensors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
