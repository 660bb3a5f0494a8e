/* Checkpoints that are loaded at fixed addresses. */
#include "suite/checkpoints/support.h"
#include "support.h"

#include <stdio.h>

enum {
    TENSORS = 40,
    ALIGNMENT = 256
};

typedef struct model {
    const char *path;
    uint64_t offsets[TENSORS + 1]; /* in the data */
    uint16_t *data;
    mqy_checkpoint *checkpoint;
    mqy_buffer *root, *tensors[TENSORS];
} model;

/* Empty ones, tiny ones, and ones that span pages. */
static uint64_t elements_of(size_t tensor)
{
    return tensor % 10 == 3 ? PAGE / 2 + 12345 * tensor : tensor % 7 * 33;
}

static void open_model(model *self)
{
    char header[TENSORS * 96];
    char *end = header;
    for (size_t i = 0; i < TENSORS; i++) {
        self->offsets[i + 1] = self->offsets[i] + 2 * elements_of(i);
        end += sprintf(end,
                       "%c\"%zu\":{\"dtype\":\"BF16\",\"shape\":[%" PRIu64 "],\"data_offsets\":[%" PRIu64
                       ",%" PRIu64 "]}",
                       i == 0 ? '{' : ',', i, elements_of(i), self->offsets[i], self->offsets[i + 1]);
    }
    stpcpy(end, "}");
    self->data = (uint16_t *)random_bytes(self->offsets[TENSORS]);
    for (size_t i = 0; i < self->offsets[TENSORS] / 2; i++)
        self->data[i] &= 0xbfff; /* no NaNs, whose bits may change */
    self->path = put_safetensors("model.safetensors", header, self->data, self->offsets[TENSORS]);
    OK(mqy_checkpoint_open(the.context, self->path, &self->checkpoint));
}

static void load_model(model *self, mqy_checkpoint_load_desc desc)
{
    size_t chosen[TENSORS];
    for (size_t i = 0; i < TENSORS; i++) {
        char name[8];
        snprintf(name, sizeof name, "%zu", i);
        OK(mqy_checkpoint_find(self->checkpoint, name, &chosen[i]));
    }
    desc.struct_size = sizeof desc;
    desc.tensors = chosen;
    desc.tensor_count = TENSORS;
    desc.flags |= MQY_CHECKPOINT_FIXED_ADDRESSES;
    desc.model = &self->root;
    OK(mqy_checkpoint_load(the.queue, self->checkpoint, &desc, self->tensors));
    keep_buffer(self->root);
    for (size_t i = 0; i < TENSORS; i++)
        keep_buffer(self->tensors[i]);
}

static char *address_of(mqy_buffer *buffer)
{
    void *address;
    OK(mqy_buffer_address(buffer, the.device, &address));
    return address;
}

/* What the root should hold, worked out from the tensors' addresses. */
static uint8_t *image_of(const model *self, mqy_dtype type)
{
    uint8_t *image = zero_bytes(mqy_buffer_size(self->root));
    for (size_t i = 0; i < TENSORS; i++) {
        uint64_t offset = (uint64_t)(address_of(self->tensors[i]) - address_of(self->root));
        const uint16_t *narrow = self->data + self->offsets[i] / 2;
        assert_int_equal(offset % ALIGNMENT, 0);
        assert_int_equal(mqy_buffer_size(self->tensors[i]), elements_of(i) * mqy_dtype_size(type));
        for (size_t k = 0; k < elements_of(i); k++)
            memcpy(image + offset + (k + 1) * mqy_dtype_size(type) - 2, &narrow[k], 2);
    }
    return image;
}

static void assert_one_view_holds(const model *self, const uint8_t *image)
{
    mqy_view *view;
    uint64_t size = mqy_buffer_size(self->root);
    OK(mqy_buffer_acquire(the.queue, self->root, 0, size, MQY_ACCESS_READ, &view));
    assert_ptr_equal(mqy_view_address(view), address_of(self->root));
    assert_view_holds(view, image, size);
    OK(mqy_view_end(view));
}

TEST(tensors_share_pages_and_leave_for_free_and_return_to_their_addresses)
{
    for (unsigned way = 0; way < 4; way++) {
        use_paging(0);
        mqy_dtype type = way & 1 ? MQY_DTYPE_F32 : MQY_DTYPE_BF16;
        uint32_t flags = way & 2 ? MQY_CHECKPOINT_FILE_BACKED : 0;
        model self = {0};
        open_model(&self);
        load_model(&self, (mqy_checkpoint_load_desc){.type = type, .flags = flags});
        OK(mqy_queue_finish(the.queue));
        uint64_t in_file = self.offsets[TENSORS];
        assert_int_equal(checkpoint_bytes_read(self.checkpoint), flags ? 0 : in_file);
        const uint8_t *image = image_of(&self, type);
        const char *address = address_of(self.root);
        assert_one_view_holds(&self, image);
        assert_int_equal(checkpoint_bytes_read(self.checkpoint), in_file);
        assert_int_equal(divide_up(held_on_device(), PAGE), divide_up(mqy_buffer_size(self.root), PAGE));

        evict(the.queue, self.root);
        mqy_stats asleep = stats_now();
        assert_int_equal(asleep.device_bytes + asleep.pinned_bytes + asleep.system_bytes, 0);
        assert_int_equal(asleep.written_back_bytes, 0);
        assert_one_view_holds(&self, image);
        assert_ptr_equal(address_of(self.root), address);
        assert_int_equal(checkpoint_bytes_read(self.checkpoint), 2 * in_file);
        mqy_checkpoint_release(self.checkpoint);
    }
}

TEST(a_changed_tensor_is_written_back_alone)
{
    use_paging(0);
    model self = {0};
    open_model(&self);
    load_model(&self, (mqy_checkpoint_load_desc){0});
    uint8_t *image = image_of(&self, MQY_DTYPE_BF16);
    const uint8_t *tuned = random_bytes(4);
    OK(mqy_buffer_write(the.queue, self.tensors[1], 0, 4, tuned));
    memcpy(image + (address_of(self.tensors[1]) - address_of(self.root)), tuned, 4);
    evict(the.queue, self.root);
    assert_int_equal(stats_now().written_back_bytes, 4);
    assert_one_view_holds(&self, image);
    mqy_checkpoint_release(self.checkpoint);
}

TEST(a_model_larger_than_the_limit_loads_and_spills_nothing)
{
    use_paging(2 * PAGE);
    model self = {0};
    open_model(&self);
    load_model(&self, (mqy_checkpoint_load_desc){0});
    OK(mqy_queue_finish(the.queue));
    assert_contents(the.queue, self.root, 0, mqy_buffer_size(self.root), image_of(&self, MQY_DTYPE_BF16));
    assert_int_equal(stats_now().written_back_bytes, 0);
    assert_limit_held(the.context, the.device, MQY_POINTER_DEVICE, 0);
    mqy_checkpoint_release(self.checkpoint);
}

static int cancel(void *user, uint64_t bytes)
{
    (void)user;
    (void)bytes;
    return 1;
}

TEST(a_cancelled_load_gives_no_wrong_byte_before_or_after_an_eviction)
{
    use_paging(0);
    model self = {0};
    open_model(&self);
    load_model(&self, (mqy_checkpoint_load_desc){.progress = cancel});
    FAILS(mqy_queue_finish(the.queue), MQY_ERROR_CANCELLED, "");
    assert_lost(the.queue, self.tensors[3], 0, PAGE, MQY_ERROR_CANCELLED);
    evict(the.queue, self.root);
    assert_lost(the.queue, self.tensors[3], 0, PAGE, MQY_ERROR_CANCELLED);
    mqy_checkpoint_release(self.checkpoint);
}

TEST(weights_do_not_return_from_a_file_that_has_been_overwritten)
{
    use_paging(0);
    model self = {0};
    open_model(&self);
    load_model(&self, (mqy_checkpoint_load_desc){0});
    evict(the.queue, self.root);
    put_file("model.safetensors", 2 * self.offsets[TENSORS], "longer", 6);
    assert_lost(the.queue, self.tensors[3], 0, PAGE, MQY_ERROR_IO);
    mqy_checkpoint_release(self.checkpoint);
}

TEST(a_load_says_why_it_cannot_fix_addresses)
{
    mqy_checkpoint *checkpoint = open_one_tensor("U8", "[3]", "abc", 3);
    mqy_buffer *tensor = NULL;
    mqy_buffer *root = NULL;
    mqy_checkpoint_load_desc desc = {.struct_size = sizeof desc, .model = &root};
    FAILS(mqy_checkpoint_load(the.queue, checkpoint, &desc, &tensor), MQY_ERROR_INVALID_ARGUMENT,
          "MQY_CHECKPOINT_FIXED_ADDRESSES");
    desc.flags = MQY_CHECKPOINT_FIXED_ADDRESSES;
    if (!has_paging(the.device))
        FAILS(mqy_checkpoint_load(the.queue, checkpoint, &desc, &tensor), MQY_ERROR_UNSUPPORTED,
              "fixed address");
    assert_null(tensor);
    assert_null(root);
    mqy_checkpoint_release(checkpoint);
}

TEST(only_a_segment_of_the_source_can_be_read_as_unchanged)
{
    const uint8_t *bytes = random_bytes(2 * OBJECT);
    const char *path = put_file("source", 0, bytes, 2 * OBJECT);
    mqy_file *file = open_file_with(path, MQY_FILE_READ | MQY_FILE_UNCHANGING);
    mqy_source source = {.struct_size = sizeof source, .file = file, .file_offset = OBJECT};
    mqy_buffer *buffer = new_described((mqy_buffer_desc){.size = OBJECT, .source = &source});
    mqy_segment segment;
    mqy_file_transfer_desc read = {.struct_size = sizeof read,
                                   .segments = &segment,
                                   .count = 1,
                                   .direction = MQY_FILE_READ,
                                   .flags = MQY_TRANSFER_FROM_SOURCE};
    const mqy_segment others[] = {plain_segment(buffer, 0, 0, OBJECT),
                                  plain_segment(buffer, 1, OBJECT, OBJECT - 1),
                                  plain_segment(new_buffer(OBJECT), 0, OBJECT, OBJECT)};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        segment = others[i];
        FAILS(mqy_file_transfer(the.queue, file, &read), MQY_ERROR_INVALID_ARGUMENT, "its buffer's source");
    }
    segment = plain_segment(buffer, 0, OBJECT, OBJECT);
    FAILS(mqy_file_transfer(the.queue, open_file_with(path, MQY_FILE_READ | MQY_FILE_UNCHANGING), &read),
          MQY_ERROR_INVALID_ARGUMENT, "its buffer's source");
    FAILS(mqy_file_transfer(the.queue, open_file(path), &read), MQY_ERROR_INVALID_ARGUMENT,
          "MQY_FILE_UNCHANGING");
    OK(mqy_buffer_write(the.queue, buffer, 0, 7, "changed"));
    OK(mqy_file_transfer(the.queue, file, &read));
    evict(the.queue, buffer);
    assert_int_equal(stats_now().written_back_bytes, 0);
    assert_contents(the.queue, buffer, 0, OBJECT, bytes + OBJECT);
}

int run_fixed_checkpoints(void)
{
    const struct CMUnitTest tests[] = {
        CASE(tensors_share_pages_and_leave_for_free_and_return_to_their_addresses),
        CASE(a_changed_tensor_is_written_back_alone),
        CASE(a_model_larger_than_the_limit_loads_and_spills_nothing),
        CASE(a_cancelled_load_gives_no_wrong_byte_before_or_after_an_eviction),
        CASE(weights_do_not_return_from_a_file_that_has_been_overwritten),
        CASE(a_load_says_why_it_cannot_fix_addresses),
        CASE(only_a_segment_of_the_source_can_be_read_as_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
