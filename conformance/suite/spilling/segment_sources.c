/* Buffers whose first contents are a list of file segments. */
#include "support.h"

#include "suite/files/segment_reference.h"

#define FILE_SIZE (256 * KIB)

enum {
    FILES = 3,
    SEGMENTS = 9
};

typedef struct shard {
    mqy_file *file;
    uint8_t *bytes;
} shard;

/* No byte makes a NaN of any type, whose payload the reference would drop. */
static shard new_shard(const char *name)
{
    uint8_t *bytes = random_bytes(FILE_SIZE);
    for (uint64_t i = 0; i < FILE_SIZE; i++)
        bytes[i] &= 0xbf;
    return (shard){open_file_with(put_file(name, 0, bytes, FILE_SIZE), MQY_FILE_READ | MQY_FILE_WRITE),
                   bytes};
}

static mqy_source_segment plain(mqy_file *file, uint64_t buffer_offset, uint64_t file_offset, uint64_t size)
{
    return (mqy_source_segment){sizeof(mqy_source_segment), file, buffer_offset, file_offset,
                                .file_size = size};
}

static mqy_source list_of(const mqy_source_segment *segments, size_t count)
{
    return (mqy_source){.struct_size = sizeof(mqy_source), .segments = segments, .segment_count = count};
}

static mqy_buffer *new_listed(const mqy_source_segment *segments, size_t count, uint64_t size)
{
    mqy_source source = list_of(segments, count);
    return new_described((mqy_buffer_desc){.size = size, .source = &source});
}

static mqy_segment random_shape(uint64_t *seed)
{
    static const mqy_dtype types[][2] = {{MQY_DTYPE_BYTES, MQY_DTYPE_BYTES},
                                         {MQY_DTYPE_F32, MQY_DTYPE_F32},
                                         {MQY_DTYPE_F32, MQY_DTYPE_BF16},
                                         {MQY_DTYPE_F16, MQY_DTYPE_F64},
                                         {MQY_DTYPE_F8_E4M3, MQY_DTYPE_F32}};
    static const uint64_t gaps[] = {0, 1, 700, 5001};
    const mqy_dtype *pair = types[next_random(seed) % COUNT_OF(types)];
    uint64_t row = (1 + next_random(seed) % 300) * mqy_dtype_size(pair[0]);
    mqy_segment shape = {.file_offset = next_random(seed) % 1000,
                         .file_size = next_random(seed) % 40 * row,
                         .file_type = pair[0],
                         .buffer_type = pair[1]};
    if (next_random(seed) % 4 > 0) {
        shape.row_size = row;
        shape.row_pitch = row + gaps[next_random(seed) % COUNT_OF(gaps)];
    }
    return shape;
}

static specimen random_model(const shard *shards, uint64_t *seed)
{
    mqy_source_segment segments[SEGMENTS];
    specimen made = {NULL, zero_bytes(MIB), 0};
    for (size_t i = 0; i < SEGMENTS; i++) {
        const shard *from = &shards[next_random(seed) % FILES];
        mqy_segment shape = random_shape(seed);
        shape.buffer_offset = made.size + (next_random(seed) % 3 == 0 ? next_random(seed) % 300 : 0);
        reference_read(made.bytes, from->bytes, FILE_SIZE, &shape);
        made.size = shape.buffer_offset +
                    shape.file_size / mqy_dtype_size(shape.file_type) * mqy_dtype_size(shape.buffer_type);
        segments[i * 4 % SEGMENTS] = (mqy_source_segment){
            sizeof *segments, from->file,        shape.buffer_offset, shape.file_offset, shape.file_size,
            shape.file_type,  shape.buffer_type, shape.row_size,      shape.row_pitch};
    }
    made.size += next_random(seed) % 2;
    made.buffer = new_listed(segments, SEGMENTS, made.size);
    return made;
}

TEST(any_range_of_any_list_arrives_as_its_segments_say)
{
    spill_to(TIER_PINNED);
    const shard shards[FILES] = {new_shard("a"), new_shard("b"), new_shard("c")};
    for (uint64_t number = 1; number <= 12; number++) {
        uint64_t seed = number;
        specimen model = random_model(shards, &seed);
        for (int i = 0; i < 12; i++) {
            uint64_t offset = next_random(&seed) % model.size;
            uint64_t size = 1 + next_random(&seed) % min_u64(model.size - offset, i % 2 ? 9000 : model.size);
            assert_contents(the.queue, model.buffer, offset, size, model.bytes + offset);
            evict_all(the.queue);
        }
        assert_intact(the.partner_queue, &model);
        evict_all(the.partner_queue);
        assert_same_bytes(map_now(the.queue, model.buffer, 0, model.size, MQY_ACCESS_READ), model.bytes,
                          model.size);
    }
    assert_int_equal(stats_now().written_back_bytes, 0);
}

static mqy_file_info describe(mqy_file *file)
{
    mqy_file_info info = {.struct_size = sizeof info};
    OK(mqy_file_describe(file, &info));
    return info;
}

TEST(a_use_reads_only_its_own_rows_and_files)
{
    shard used = new_shard("used");
    shard unused = new_shard("unused");
    mqy_source_segment segments[] = {plain(used.file, 0, 7, 1000), plain(unused.file, 1000, 0, 1000)};
    segments[0].row_size = 10;
    segments[0].row_pitch = 100;
    mqy_buffer *buffer = new_listed(segments, 2, 2000);
    uint8_t got[25];
    OK(mqy_buffer_read(the.queue, buffer, 18, sizeof got, got));
    OK(mqy_queue_finish(the.queue));
    for (size_t i = 0; i < sizeof got; i++)
        assert_int_equal(got[i], used.bytes[7 + (18 + i) / 10 * 100 + (18 + i) % 10]);
    assert_int_equal(describe(used.file).bytes_read, sizeof got);
    assert_int_equal(describe(unused.file).bytes_read, 0);
}

TEST(what_no_segment_covers_is_unwritten)
{
    mqy_file *file = new_shard("weights").file;
    mqy_source_segment segments[] = {plain(file, 50, 0, 7), plain(file, 20, 900, 5), plain(file, 10, 0, 10)};
    mqy_buffer *buffer = new_listed(segments, 3, 100);
    assert_stretch(buffer, 0, 10, 0, MQY_RANGE_UNWRITTEN);
    assert_stretch(buffer, 10, 15, 0, MQY_RANGE_IN_SOURCE);
    assert_stretch(buffer, 25, 25, 0, MQY_RANGE_UNWRITTEN);
    assert_stretch(buffer, 50, 7, 0, MQY_RANGE_IN_SOURCE);
    assert_stretch(buffer, 57, 43, 0, MQY_RANGE_UNWRITTEN);
}

TEST(an_empty_list_reads_as_zeros)
{
    mqy_source_segment none = {0};
    assert_contents(the.queue, new_listed(&none, 0, OBJECT), 0, OBJECT, zero_bytes(OBJECT));
}

TEST(a_file_that_changes_fails_only_its_own_segments)
{
    shard kept = new_shard("kept");
    shard changed = new_shard("changed");
    mqy_source_segment segments[] = {plain(changed.file, 0, 0, 100), plain(kept.file, 100, 0, 100)};
    mqy_buffer *buffer = new_listed(segments, 2, 200);
    put_file("changed", 0, "new", 3);
    assert_lost(the.queue, buffer, 0, 100, MQY_ERROR_IO);
    assert_contents(the.queue, buffer, 100, 100, kept.bytes);
}

static void write_back(mqy_file *file, mqy_buffer *buffer, uint64_t offset, uint64_t file_offset,
                       uint64_t size)
{
    mqy_segment segment = plain_segment(buffer, offset, file_offset, size);
    OK(mqy_file_write(the.queue, file, &segment, 1));
    OK(mqy_queue_finish(the.queue));
    evict_all(the.queue);
}

TEST(segments_survive_being_written_back_unless_another_shares_their_bytes)
{
    spill_to(TIER_PINNED);
    shard weights = new_shard("weights");
    mqy_source_segment segments[] = {plain(weights.file, 0, 50, 100), plain(weights.file, 100, 150, 100),
                                     plain(weights.file, 200, 1000, 100),
                                     plain(weights.file, 300, 1000, 100)};
    specimen model = {new_listed(segments, 4, 400), copy_of(weights.bytes + 50, 200), 200};
    change(the.queue, &model, 90, 20);
    write_back(weights.file, model.buffer, 0, 50, 200);
    assert_intact(the.queue, &model);

    OK(mqy_buffer_write(the.queue, model.buffer, 200, 4, "tied"));
    write_back(weights.file, model.buffer, 200, 1000, 100);
    assert_lost(the.queue, model.buffer, 300, 100, MQY_ERROR_IO);
}

static mqy_result try_source(mqy_source source)
{
    return try_buffer((mqy_buffer_desc){.size = 100, .source = &source});
}

static mqy_result try_second(mqy_file *file, mqy_source_segment second)
{
    mqy_source_segment segments[] = {plain(file, 10, 0, 10), second};
    return try_source(list_of(segments, 2));
}

TEST(a_bad_list_is_refused)
{
    const mqy_result invalid = MQY_ERROR_INVALID_ARGUMENT;
    mqy_file *file = new_shard("weights").file;
    OK(try_second(file, plain(file, 20, FILE_SIZE - 80, 80)));
    OK(try_second(file, plain(file, 15, 0, 0)));
    FAILS(try_second(file, plain(file, 0, 0, 11)), invalid, "segments 1 and 0 of the source overlap");
    FAILS(try_second(file, plain(file, 20, 0, 81)), MQY_ERROR_OUT_OF_RANGE, "segment 1");
    FAILS(try_second(file, plain(file, UINT64_MAX, 0, 2)), MQY_ERROR_OUT_OF_RANGE, "leave the object");
    FAILS(try_second(file, plain(file, 20, UINT64_MAX, 2)), MQY_ERROR_OUT_OF_RANGE, "beyond any file");
    FAILS(try_second(file, plain(file, 20, FILE_SIZE - 1, 2)), MQY_ERROR_END_OF_FILE, "weights");
    FAILS(try_second(file, plain(NULL, 20, 0, 2)), invalid, "its file is NULL");
    FAILS(try_second(file, plain(open_file_with(path_of("weights"), MQY_FILE_WRITE), 20, 0, 2)), invalid,
          "MQY_FILE_READ");

    mqy_source_segment rows = plain(file, 20, 0, 20);
    rows.row_size = 10;
    FAILS(try_second(file, rows), invalid, "row_pitch");
    rows.row_pitch = FILE_SIZE - 9;
    FAILS(try_second(file, rows), MQY_ERROR_END_OF_FILE, "weights");
    rows.row_pitch = 20;
    rows.file_type = rows.buffer_type = MQY_DTYPE_F32;
    FAILS(try_second(file, rows), invalid, "not whole F32 elements");

    FAILS(try_source(list_of(NULL, 1)), invalid, "segments is NULL");
    mqy_source both = list_of(&rows, 1);
    both.file = file;
    FAILS(try_source(both), invalid, "either a file");
}

int run_segment_sources(void)
{
    const struct CMUnitTest tests[] = {
        CASE(any_range_of_any_list_arrives_as_its_segments_say),
        CASE(a_use_reads_only_its_own_rows_and_files),
        CASE(what_no_segment_covers_is_unwritten),
        CASE(an_empty_list_reads_as_zeros),
        CASE(a_file_that_changes_fails_only_its_own_segments),
        CASE(segments_survive_being_written_back_unless_another_shares_their_bytes),
        CASE(a_bad_list_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
