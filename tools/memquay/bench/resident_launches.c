/* The rows for what a runtime pays for every kernel. Each launch has two buffers to read and one to write,
 * which are all on the device. It copies a piece of its own, from the two in turn, so the result shows that
 * every launch ran and had the right addresses. */
#include "row.h"

enum {
    PIECE = 64,
    MOST_LAUNCHES = 20000,
    INPUTS = 2,
    OPERANDS = INPUTS + 1
};

typedef struct launch_rig {
    const raw_launcher *driver;
    mqy_queue *queue;
    void *stream;
    uint64_t size; /* of each buffer */
    mqy_view_desc operands[OPERANDS];
    uint64_t next; /* the offset of the next launch's piece */
} launch_rig;

typedef mqy_result launch_loop(launch_rig *rig);

typedef struct launch_way {
    launch_rig *rig;
    launch_loop *loop;
} launch_way;

static uint64_t input_of(uint64_t offset)
{
    return offset / PIECE % INPUTS;
}

static mqy_result locate(const mqy_view *const *views, mqy_location at[OPERANDS])
{
    for (size_t i = 0; i < OPERANDS; i++)
        TRY(mqy_view_native(views[i], &at[i].memory, &at[i].offset));
    return MQY_OK;
}

static mqy_result launch_next(launch_rig *rig, void *stream, const mqy_location at[OPERANDS])
{
    mqy_location from = at[input_of(rig->next)];
    mqy_location to = at[INPUTS];
    from.offset += rig->next;
    to.offset += rig->next;
    rig->next += PIECE;
    return rig->driver->launch_copy(stream, to, from, PIECE);
}

static mqy_result launch_with_views(void *rig, mqy_result status, void *stream, const mqy_view *const *views)
{
    mqy_location at[OPERANDS];
    TRY(status);
    TRY(locate(views, at));
    return launch_next(rig, stream, at);
}

static mqy_result end_views(mqy_view *const views[OPERANDS], mqy_result result)
{
    for (size_t i = 0; i < OPERANDS; i++) {
        mqy_result ended = views[i] ? mqy_view_end(views[i]) : MQY_OK;
        result = result == MQY_OK ? ended : result;
    }
    return result;
}

/* ---- The loops ---- */

static mqy_result loop_of_launches(launch_rig *rig)
{
    for (uint64_t i = 0; i < rig->size / PIECE; i++)
        TRY(mqy_queue_launch(rig->queue, rig->operands, OPERANDS, launch_with_views, rig));
    return MQY_OK;
}

static mqy_result launch_in_views(launch_rig *rig, mqy_view *views[OPERANDS])
{
    return launch_with_views(rig, MQY_OK, rig->stream, (const mqy_view *const *)views);
}

static mqy_result loop_of_views(launch_rig *rig)
{
    while (rig->next < rig->size) {
        mqy_view *views[OPERANDS];
        TRY(mqy_queue_acquire(rig->queue, rig->operands, OPERANDS, 0, views));
        mqy_result result = launch_in_views(rig, views);
        TRY(mqy_queue_end_views(rig->queue, views, OPERANDS));
        TRY(result);
    }
    return MQY_OK;
}

static mqy_result loop_of_single_ends(launch_rig *rig)
{
    while (rig->next < rig->size) {
        mqy_view *views[OPERANDS];
        TRY(mqy_queue_acquire(rig->queue, rig->operands, OPERANDS, 0, views));
        TRY(end_views(views, launch_in_views(rig, views)));
    }
    return MQY_OK;
}

static mqy_result acquire_each_and_launch(launch_rig *rig, mqy_view *views[OPERANDS])
{
    for (size_t i = 0; i < OPERANDS; i++) {
        const mqy_view_desc *operand = &rig->operands[i];
        TRY(mqy_buffer_acquire(rig->queue, operand->buffer, 0, operand->size, operand->access, &views[i]));
    }
    return launch_in_views(rig, views);
}

static mqy_result loop_of_single_views(launch_rig *rig)
{
    while (rig->next < rig->size) {
        mqy_view *views[OPERANDS] = {0};
        TRY(end_views(views, acquire_each_and_launch(rig, views)));
    }
    return MQY_OK;
}

/* The same kernel, stream and memory, under views that stay open. */
static mqy_result loop_of_driver(launch_rig *rig)
{
    mqy_view *views[OPERANDS];
    mqy_location at[OPERANDS];
    TRY(mqy_queue_acquire(rig->queue, rig->operands, OPERANDS, 0, views));
    mqy_result result = locate((const mqy_view *const *)views, at);
    while (result == MQY_OK && rig->next < rig->size)
        result = launch_next(rig, rig->stream, at);
    return end_views(views, result);
}

/* ---- The rows ---- */

static mqy_result time_loop(const bench *self, launch_loop *loop, bool check, double *seconds)
{
    launch_rig *rig = ((const launch_way *)self->setup)->rig;
    mqy_buffer *output = rig->operands[INPUTS].buffer;
    TRY(finish_after(rig->queue, mqy_buffer_fill(rig->queue, output, 0, rig->size, "\x5a", 1)));
    rig->next = 0;
    double start = seconds_now();
    TRY(finish_after(rig->queue, loop(rig)));
    *seconds = (seconds_now() - start) * PIECE / (double)rig->size;
    if (check)
        TRY(read_back(rig->queue, output, 0, rig->size, self->pageable));
    for (uint64_t at = 0; check && at < rig->size; at += PIECE)
        TRY(bench_compare(self, self->pageable + at, input_of(at) * rig->size + at, PIECE));
    return MQY_OK;
}

static mqy_result trial_ours(const bench *self, bool check, double *seconds)
{
    return time_loop(self, ((const launch_way *)self->setup)->loop, check, seconds);
}

static mqy_result trial_driver(const bench *self, bool check, double *seconds)
{
    return time_loop(self, loop_of_driver, check, seconds);
}

static mqy_result report_way(report *out, const char *name, launch_way way)
{
    const row launches = {name,          "the driver's launch", PIECE, trial_ours, trial_driver,
                          .setup = &way, .shows_cost = true};
    return report_rows(out, &launches, 1);
}

static mqy_result fill_rig_and_report(report *out, const char *name, launch_rig *rig)
{
    const bench *self = out->bench;
    /* A kernel's arguments are seldom in the order of their making, which would spare Memquay a sort. */
    for (size_t i = OPERANDS; i-- > 0;) {
        mqy_view_desc *operand = &rig->operands[i];
        mqy_buffer_desc desc = {.struct_size = sizeof desc, .size = rig->size};
        *operand = (mqy_view_desc){sizeof *operand, .size = rig->size,
                                   .access = i < INPUTS ? MQY_ACCESS_READ : MQY_ACCESS_WRITE};
        TRY(mqy_buffer_create(self->device.context, &desc, &operand->buffer));
        TRY(mqy_buffer_write(rig->queue, operand->buffer, 0, rig->size, self->mapped + i * rig->size));
    }
    TRY(mqy_queue_native(rig->queue, &rig->stream));
    if (rig->driver->open)
        TRY(rig->driver->open(rig->stream));
    TRY(report_way(out, name, (launch_way){rig, loop_of_launches}));
    TRY(report_way(out, "acquire three, launch and end", (launch_way){rig, loop_of_views}));
    TRY(report_way(out, "the same, ended one by one", (launch_way){rig, loop_of_single_ends}));
    return report_way(out, "the same, acquired and ended one by one",
                      (launch_way){rig, loop_of_single_views});
}

mqy_result report_resident_launches(report *out, mqy_queue *queue)
{
    const char *name = "launch on three resident buffers";
    const bench *self = out->bench;
    if (!self->raw->launcher)
        return report_skipped(out, name, "its kernel is for CUDA and OpenCL");
    launch_rig rig = {self->raw->launcher, queue,
                      .size = PIECE * min_u64(MOST_LAUNCHES, self->copy_size / (8 * KIB))};
    mqy_result result = finish_after(queue, fill_rig_and_report(out, name, &rig));
    if (rig.driver->close)
        rig.driver->close();
    for (size_t i = 0; i < OPERANDS; i++)
        mqy_buffer_release(rig.operands[i].buffer);
    return result;
}
