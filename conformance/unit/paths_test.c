/* The paths of copies and of file transfers, as tables. */
#include "transfer/copy_path.h"
#include "transfer/files/file_path.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* The ports' flags, as the adapters of this project set them. */
#define LISTS_ANYWHERE (MQY_PORT_COPIES_BLOCKS | MQY_PORT_BLOCKS_CROSS_LINK)
#define CUDA                                                                                        \
    (MQY_PORT_CALLS_HOST | MQY_PORT_SCATTERS | MQY_PORT_UNPIN_WAITS | MQY_PORT_KERNELS_READ_SLOTS | \
     LISTS_ANYWHERE)
#define OPENCL \
    (MQY_PORT_WRITES_EARLY | MQY_PORT_PACKED_IMAGE_COPIES | MQY_PORT_PAUSES_STREAMS | MQY_PORT_COPIES_BLOCKS)
#define LEVEL_ZERO (MQY_PORT_PINNED_ONLY | MQY_PORT_PACKED_IMAGE_COPIES | MQY_PORT_SCATTERS | LISTS_ANYWHERE)
#define HOST MQY_PORT_WRITES_IN_ORDER

typedef enum place {
    DEVICE, /* the queue's */
    IMAGE,
    PEER,
    STRANGER,
    PAGEABLE,
    PINNED,
    STORE,
    PATTERN
} place;

enum { /* a case's circumstances */
    GAPS = 1,
    NO_BOUNCE = 2,
    AFTER_DEPENDENCIES = 4,
    AFTER_STREAM = 8,
    SAME_ARRAY = 16,
    PIECES = 32,
    MANY_ROWS = 64,
    EIGHT_BLOCKS = 128,
    HUNDRED_BLOCKS = 256
};

enum { /* a path's marks */
    BRIEF = 1,
    MORE = 2,
    SETTLES = 4,
    TRUSTS = 8
};

typedef struct copy_case {
    uint32_t flags;
    place to, from;
    uint64_t size; /* of a fill, that of its pattern too */
    unsigned circumstances;
    copy_route route;
    command_mode mode;
    int marks;
} copy_case;

/* clang-format off */
static const copy_case copy_cases[] = {
    /* Small pageable writes. */
    {CUDA, DEVICE, PAGEABLE, 64, 0, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF | MORE | TRUSTS},
    {CUDA, DEVICE, PAGEABLE, 64 * KIB, GAPS, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF | TRUSTS},
    {CUDA, DEVICE, PAGEABLE, 64, AFTER_DEPENDENCIES, ROUTE_DIRECT, RUN_WHEN_CALM, BRIEF},
    {CUDA, DEVICE, PAGEABLE, 64, AFTER_STREAM, ROUTE_BOUNCED, RUN_ON_STREAM, BRIEF},
    {CUDA, DEVICE, PAGEABLE, 64, AFTER_STREAM | NO_BOUNCE, ROUTE_DIRECT, RUN_WHEN_IDLE, BRIEF},
    {OPENCL, DEVICE, PAGEABLE, 64, AFTER_STREAM, ROUTE_BOUNCED, RUN_ON_STREAM, BRIEF},
    {0, DEVICE, PAGEABLE, 64, AFTER_STREAM, ROUTE_DIRECT, RUN_WHEN_IDLE, BRIEF},
    {HOST, DEVICE, PAGEABLE, 64, AFTER_STREAM, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF | MORE | TRUSTS},
    {HOST, DEVICE, PAGEABLE, 64, AFTER_DEPENDENCIES, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF | MORE | TRUSTS},
    {MQY_PORT_WRITES_BLOCK, DEVICE, PAGEABLE, 64, 0, ROUTE_DIRECT, RUN_WHEN_IDLE, BRIEF},
    {LEVEL_ZERO, DEVICE, PAGEABLE, 64, 0, ROUTE_BOUNCED, RUN_WHEN_IDLE, BRIEF},
    {LEVEL_ZERO, DEVICE, PAGEABLE, 64, GAPS | AFTER_STREAM, ROUTE_BOUNCED, RUN_WHEN_IDLE, BRIEF},
    {LEVEL_ZERO, DEVICE, PAGEABLE, 64, NO_BOUNCE, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {LEVEL_ZERO, DEVICE, PAGEABLE, 64, PIECES, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    /* Other pageable copies. */
    {CUDA, DEVICE, PAGEABLE, 64 * KIB + 2, 0, ROUTE_DIRECT, RUN_WHEN_CALM, BRIEF},
    {CUDA, DEVICE, PAGEABLE, 4 * MIB, 0, ROUTE_DIRECT, RUN_WHEN_CALM, BRIEF},
    {CUDA, DEVICE, PAGEABLE, 4 * MIB + 2, 0, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {CUDA, DEVICE, PAGEABLE, 32768, MANY_ROWS, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF | TRUSTS},
    {CUDA, DEVICE, PAGEABLE, 32769, MANY_ROWS, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {CUDA, PEER, PAGEABLE, 64, 0, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {CUDA, PAGEABLE, DEVICE, 64, 0, ROUTE_DIRECT, RUN_WHEN_IDLE, BRIEF | TRUSTS},
    {OPENCL, PAGEABLE, DEVICE, MIB, 0, ROUTE_DIRECT, RUN_WHEN_IDLE, BRIEF | SETTLES},
    {MQY_PORT_WRITES_BLOCK, DEVICE, PAGEABLE, MIB, 0, ROUTE_DIRECT, RUN_WHEN_IDLE, BRIEF},
    {MQY_PORT_WRITES_BLOCK, PAGEABLE, DEVICE, 64, 0, ROUTE_DIRECT, RUN_WHEN_IDLE, BRIEF},
    {MQY_PORT_PACKED_PAGEABLE_RECTS, DEVICE, PAGEABLE, 64, GAPS, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {MQY_PORT_PACKED_PAGEABLE_RECTS, PAGEABLE, DEVICE, 64, GAPS, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {MQY_PORT_PACKED_PAGEABLE_RECTS, PINNED, DEVICE, 64, GAPS, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF | TRUSTS},
    {LEVEL_ZERO, DEVICE, PAGEABLE, MIB, 0, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {LEVEL_ZERO, PAGEABLE, DEVICE, 8, 0, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    /* Pinned ones. A small pageable write joins one only where it could go to the driver by itself. */
    {CUDA, DEVICE, PINNED, MIB, 0, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF | MORE},
    {CUDA, DEVICE, PINNED, MIB, AFTER_STREAM, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {CUDA, DEVICE, PINNED, MIB + 2, 0, ROUTE_DIRECT, RUN_ON_STREAM, MORE},
    {CUDA, PINNED, PEER, MIB, 0, ROUTE_DIRECT, RUN_ON_HOST, BRIEF},
    {OPENCL, PINNED, DEVICE, GIB, 0, ROUTE_DIRECT, RUN_ON_STREAM, 0},
    {LEVEL_ZERO, DEVICE, PINNED, MIB, 0, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {MQY_PORT_WRITES_BLOCK, DEVICE, PINNED, MIB, 0, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    /* Within and between devices. */
    {CUDA, DEVICE, DEVICE, 32 * MIB, GAPS, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {CUDA, DEVICE, DEVICE, 32 * MIB + 2, 0, ROUTE_DIRECT, RUN_ON_STREAM, 0},
    {CUDA, PEER, PEER, 64, 0, ROUTE_DIRECT, RUN_ON_HOST, BRIEF},
    {CUDA, DEVICE, PEER, 64, 0, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {CUDA, DEVICE, PEER, 64, GAPS, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {CUDA, IMAGE, PEER, 64, 0, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {CUDA, PEER, DEVICE, 64, 0, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {CUDA, DEVICE, STRANGER, 64, 0, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    /* Lists of blocks. */
    {CUDA, DEVICE, PINNED, 8 * MIB, EIGHT_BLOCKS, ROUTE_LISTED, RUN_ON_STREAM, 0},
    {CUDA, DEVICE, PINNED, 9 * MIB, EIGHT_BLOCKS, ROUTE_DIRECT, RUN_ON_STREAM, 0},
    {CUDA, DEVICE, DEVICE, GIB, EIGHT_BLOCKS, ROUTE_LISTED, RUN_ON_STREAM, 0},
    {CUDA, PINNED, DEVICE, 2 * MIB, EIGHT_BLOCKS | NO_BOUNCE, ROUTE_DIRECT, RUN_ON_STREAM, 0},
    {CUDA, PINNED, DEVICE, 2 * MIB, HUNDRED_BLOCKS | NO_BOUNCE, ROUTE_LIST_STAGED, RUN_ON_HOST, 0},
    {CUDA, PEER, PEER, MIB, HUNDRED_BLOCKS, ROUTE_LIST_STAGED, RUN_ON_HOST, BRIEF},
    {CUDA, DEVICE, PAGEABLE, MIB, EIGHT_BLOCKS, ROUTE_DIRECT, RUN_WHEN_CALM, BRIEF},
    {CUDA, DEVICE, PAGEABLE, MIB, HUNDRED_BLOCKS, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {CUDA, DEVICE, PEER, MIB, HUNDRED_BLOCKS, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {CUDA, DEVICE, PEER, MIB, HUNDRED_BLOCKS | AFTER_DEPENDENCIES, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {CUDA, DEVICE, PINNED, MIB, HUNDRED_BLOCKS | AFTER_DEPENDENCIES | NO_BOUNCE, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {CUDA, DEVICE, PEER, GIB, HUNDRED_BLOCKS, ROUTE_DIRECT, RUN_ON_STREAM, 0},
    {OPENCL, DEVICE, DEVICE, MIB, EIGHT_BLOCKS, ROUTE_LISTED, RUN_ON_STREAM, BRIEF},
    {OPENCL, DEVICE, PINNED, MIB, EIGHT_BLOCKS, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {OPENCL, DEVICE, PINNED, MIB, HUNDRED_BLOCKS, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {HOST, DEVICE, PINNED, MIB, HUNDRED_BLOCKS, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    /* Images. */
    {CUDA, IMAGE, PAGEABLE, 64, GAPS, ROUTE_DIRECT, RUN_WHEN_CALM, BRIEF},
    {CUDA, IMAGE, DEVICE, 64, GAPS, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {CUDA, IMAGE, IMAGE, 64, GAPS, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {CUDA, IMAGE, IMAGE, 64, SAME_ARRAY, ROUTE_SCRATCH, RUN_ON_STREAM, BRIEF},
    {OPENCL, IMAGE, IMAGE, 64, GAPS, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {OPENCL, DEVICE, IMAGE, 64, 0, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {OPENCL, DEVICE, IMAGE, 64, GAPS, ROUTE_SCRATCH, RUN_ON_STREAM, BRIEF},
    {OPENCL, IMAGE, PINNED, 64, GAPS, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {LEVEL_ZERO, IMAGE, PINNED, 64, 0, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {LEVEL_ZERO, IMAGE, PAGEABLE, 64, 0, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {LEVEL_ZERO, PAGEABLE, IMAGE, 64, 0, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    /* Fills. */
    {CUDA, IMAGE, PATTERN, 4, 0, ROUTE_SCRATCH, RUN_ON_STREAM, BRIEF},
    {CUDA, PEER, PATTERN, 4, 0, ROUTE_DIRECT, RUN_ON_HOST, BRIEF},
    {CUDA, DEVICE, PATTERN, 64 * KIB, 0, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {CUDA, DEVICE, PATTERN, 64 * KIB + 1, 0, ROUTE_DIRECT, RUN_WHEN_IDLE, BRIEF},
    {MQY_PORT_WRITES_BLOCK, DEVICE, PATTERN, 128, 0, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {MQY_PORT_WRITES_BLOCK, DEVICE, PATTERN, 129, 0, ROUTE_DIRECT, RUN_WHEN_IDLE, BRIEF},
    {LEVEL_ZERO, DEVICE, PATTERN, 128, 0, ROUTE_DIRECT, RUN_ON_STREAM, BRIEF},
    {LEVEL_ZERO, DEVICE, PATTERN, 129, 0, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    /* The host alone, stores, and nothing. */
    {CUDA, PAGEABLE, PINNED, 64 * KIB, 0, ROUTE_HOST, RUN_WHEN_IDLE, BRIEF},
    {CUDA, PAGEABLE, PATTERN, 64 * KIB + 1, 0, ROUTE_HOST, RUN_ON_HOST, BRIEF},
    {CUDA, PAGEABLE, STORE, 64, 0, ROUTE_HOST, RUN_ON_HOST, BRIEF},
    {CUDA, DEVICE, STORE, 64, 0, ROUTE_STAGED, RUN_ON_HOST, BRIEF},
    {LEVEL_ZERO, DEVICE, PAGEABLE, 0, 0, ROUTE_HOST, RUN_ON_STREAM, BRIEF},
};
/* clang-format on */

/* ports are the queue's, its peer's and a stranger's. */
static move_end end_at(place where, mqy_port *ports)
{
    if (where >= PAGEABLE)
        return (move_end){.devices = where == PINNED ? 7 : 0, .is_store = where == STORE};
    unsigned device = where == STRANGER ? 2 : where == PEER;
    return (move_end){&ports[device], .devices = 1U << device, .is_image = where == IMAGE};
}

static move move_of(const copy_case *given, mqy_port *ports)
{
    static const move_piece piece = {0};
    unsigned has = given->circumstances;
    uint64_t rows = has & MANY_ROWS ? given->size : has & GAPS ? 2 : 1;
    move work = {end_at(given->to, ports),
                 end_at(given->from, ports),
                 {given->size / rows, rows, 1},
                 .pieces = has & (PIECES | EIGHT_BLOCKS | HUNDRED_BLOCKS) ? &piece : NULL,
                 .piece_count = has & HUNDRED_BLOCKS ? 100
                                : has & EIGHT_BLOCKS ? 8
                                                     : 0};
    work.to.pitches = work.from.pitches = (mqy_pitches){work.extent.width + 1, 2 * given->size};
    work.from.is_same_array = (has & SAME_ARRAY) != 0;
    if (given->from == PATTERN) {
        work.pattern = "";
        work.pattern_size = given->size;
    }
    return work;
}

static copy_path path_of(const copy_case *given, uint64_t slot_size)
{
    mqy_port port = {.flags = given->flags, .slot_size = slot_size};
    mqy_port ports[] = {port, port, port};
    unsigned has = given->circumstances;
    source_timing source = has & AFTER_STREAM         ? BYTES_AFTER_STREAM
                           : has & AFTER_DEPENDENCIES ? BYTES_AFTER_DEPENDENCIES
                                                      : BYTES_READY;
    move work = move_of(given, ports);
    return copy_path_choose(&work, &(copy_site){ports, 3, source, !(has & NO_BOUNCE)});
}

static void each_copy_takes_its_path(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(copy_cases); i++) {
        const copy_case *expected = &copy_cases[i];
        copy_path path = path_of(expected, 2 * MIB);
        int marks = BRIEF * path.is_brief + MORE * path.takes_more + SETTLES * path.settles +
                    TRUSTS * path.trusts_pointer;
        if (path.route != expected->route || path.mode != expected->mode || marks != expected->marks)
            fail_msg("case %zu: route %d, mode %d, marks %d", i, path.route, path.mode, marks);
    }
}

static void small_slots_stage_sooner(void **state)
{
    (void)state;
    copy_case write = {CUDA, DEVICE, PAGEABLE, .size = MIB};
    assert_int_equal(path_of(&write, 512 * KIB).route, ROUTE_DIRECT);
    assert_int_equal(path_of(&write, 256 * KIB).route, ROUTE_STAGED);
}

/* Whatever else its port says, and in any circumstances. */
static void no_pageable_memory_reaches_a_port_that_takes_none(void **state)
{
    (void)state;
    for (uint32_t flags = MQY_PORT_PINNED_ONLY; flags < 2 * MQY_PORT_PINNED_ONLY; flags += 7) {
        for (size_t i = 0; i < COUNT_OF(copy_cases); i++) {
            copy_case given = copy_cases[i];
            given.flags = flags;
            bool is_pageable =
                given.to == PAGEABLE || given.from == PAGEABLE || (given.from == PATTERN && given.size > 128);
            copy_route route = path_of(&given, 2 * MIB).route;
            assert_false(is_pageable && (route == ROUTE_DIRECT || route == ROUTE_SCRATCH));
        }
    }
}

enum { /* a file's path */
    STORAGE = 1,
    MAPPING = 2,
    PINS = 4,
    SCATTERS = 8,
    SHARES = 16,
    READS_SLOTS = 32,
    KEEPS = 64,
    SCRATCH = 128
};

#define MAPS (MQY_PORT_PINS_FILES | MQY_PORT_UNPIN_WAITS)
#define ONE_READ(size) .copy_count = 1, .copy_size = (size)
#define SMALL_READS(count) .copy_count = (count), .copy_size = 512 * KIB * (count)

static const struct {
    uint32_t flags;
    int path;
    file_task task;
} file_cases[] = {
    {0, 0, {ONE_READ(GIB)}},
    {0, STORAGE, {.forced_route = MQY_FILE_ROUTE_DRIVER}},
    {0, 0, {.forced_route = MQY_FILE_ROUTE_MAPPED}},
    {MQY_PORT_HAS_STORAGE, STORAGE, {.writes = true}},
    {MQY_PORT_HAS_STORAGE, 0, {.forced_route = MQY_FILE_ROUTE_BUFFERED}},
    {MQY_PORT_PINS_FILES, MAPPING | PINS, {ONE_READ(MIB), .expects_kernels = true, .workers = 4}},
    {MQY_PORT_PINS_FILES, 0, {ONE_READ(GIB), .workers = 5}},
    {MQY_PORT_PINS_FILES, 0, {.writes = true, .forced_route = MQY_FILE_ROUTE_MAPPED}},
    {MAPS, MAPPING | PINS, {ONE_READ(64 * MIB), .expects_kernels = true}},
    {MAPS, 0, {ONE_READ(63 * MIB)}},
    {MAPS, MAPPING | PINS | KEEPS, {ONE_READ(4 * MIB), .is_repeated = true, .workers = 16}},
    {MAPS, MAPPING, {ONE_READ(GIB), .has_pinned_pages = true, .workers = 16}},
    {MAPS, 0, {.forced_route = MQY_FILE_ROUTE_BUFFERED, .is_repeated = true, .has_pinned_pages = true}},
    {MAPS, MAPPING | PINS, {.forced_route = MQY_FILE_ROUTE_MAPPED, .workers = 16}},
    {MQY_PORT_CONVERTS_ON_DEVICE, SCRATCH, {.convert_size = GIB, .expects_kernels = true}},
    {MQY_PORT_CONVERTS_ON_DEVICE, 0, {.convert_size = GIB}},
    {0, 0, {.convert_size = GIB, .expects_kernels = true}},
    {LEVEL_ZERO, SCATTERS, {SMALL_READS(8)}},
    {LEVEL_ZERO, 0, {SMALL_READS(7)}},
    {LEVEL_ZERO, 0, {.copy_count = 8, .copy_size = 5 * MIB}},
    {LEVEL_ZERO, 0, {SMALL_READS(8), .writes = true}},
    {LEVEL_ZERO, 0, {SMALL_READS(8), .wants_copy_engine = true}},
    {LEVEL_ZERO, 0, {ONE_READ(GIB), .workers = 8}},
    {CUDA, READS_SLOTS | SHARES, {ONE_READ(GIB), .workers = 8}},
    {CUDA, READS_SLOTS, {ONE_READ(GIB), .workers = 7}},
    {CUDA, READS_SLOTS, {ONE_READ(GIB), .expects_kernels = true, .workers = 8}},
};

static void each_file_transfer_takes_its_path(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(file_cases); i++) {
        mqy_port port = {.flags = file_cases[i].flags, .engines.compute_count = 1};
        file_path path = file_path_choose(&file_cases[i].task, &port);
        int found = STORAGE * path.tries_storage + MAPPING * path.tries_mapping + PINS * path.pins_pages +
                    KEEPS * path.keeps_pages + SCRATCH * path.tries_scratch + SCATTERS * path.scatters +
                    SHARES * path.shares_link + READS_SLOTS * path.kernels_read_slots;
        if (found != file_cases[i].path)
            fail_msg("case %zu: path %d", i, found);
    }
}

static void scattering_needs_a_compute_engine_and_follows_only_settings_that_apply(void **state)
{
    (void)state;
    file_task task = {SMALL_READS(8), .wants_copy_engine = true};
    mqy_port port = {.flags = MQY_PORT_SCATTERS, .engines = {1, .flags = MQY_ENGINES_DRIVER_PICKS}};
    assert_true(file_path_choose(&task, &port).scatters);
    port.engines.compute_count = 0;
    assert_false(file_path_choose(&task, &port).scatters);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_copy_takes_its_path),
        cmocka_unit_test(small_slots_stage_sooner),
        cmocka_unit_test(no_pageable_memory_reaches_a_port_that_takes_none),
        cmocka_unit_test(each_file_transfer_takes_its_path),
        cmocka_unit_test(scattering_needs_a_compute_engine_and_follows_only_settings_that_apply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
