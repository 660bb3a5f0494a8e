#include "objects/access/view.h"

#include "base/sized_struct.h"
#include "migration/transfers.h"
#include "planner/planner.h"
#include "queue/callers_code.h"

#define LONGEST_TIMEOUT_MS (UINT64_C(1000) * INT32_MAX)

/* The views of one call. */
typedef struct acquisition {
    const char *what;
    mqy_queue *queue;
    mqy_view **views;
    size_t view_count;
    buffer_use *uses; /* of those that are not empty */
    size_t use_count;
    mqy_access options; /* MQY_ACCESS_MAY_WRITE and MQY_ACCESS_BLOCKING, for a single view */
} acquisition;

static bool is_empty(const mqy_view *view)
{
    return view->range.use.bytes.begin == view->range.use.bytes.end;
}

mqy_result view_describe(const char *what, const mqy_queue *queue, const mqy_view_desc *descs, size_t index,
                         mqy_view *view, buffer_use *uses, size_t *use_count)
{
    mqy_view_desc desc;
    TRY(STRUCT_READ_AT(mqy_view_desc, &desc, descs, index));
    buffer_use *use = &view->range.use;
    TRY(buffer_check_access(what, queue, &desc, use));
    if (use->writes && object_of(use->root)->kernel_read_only)
        return FAIL(MQY_ERROR_READ_ONLY, "%s: kernels may only read %s%s", what, use->root->label,
                    use->root->image ? ", which lacks MQY_IMAGE_STORAGE" : "");
    view->is_image = use->root->image != NULL;
    use->location = &view->location;
    use->discarded = &view->discarded;
    if (!is_empty(view))
        uses[(*use_count)++] = *use;
    return MQY_OK;
}

mqy_result view_find_address(mqy_port *port, mqy_view *view)
{
    return is_empty(view) || view->is_image
               ? MQY_OK
               : end_address(&(move_end){.port = port, .at = view->location}, &view->address);
}

/* A view holds its queue and its root once it has been described. */
static void view_destroy(mqy_view *view)
{
    if (view && view->range.entry.queue) {
        root_buffer *root = view->range.use.root;
        if (view->range.is_listed) {
            latch_lock(&root->lock);
            open_range_unlist(&view->range);
            latch_unlock(&root->lock);
        }
        command_release(view->range.opening);
        root_release(root);
        mqy_queue_release(view->range.entry.queue);
    }
    free(view);
}

static mqy_result create_views(acquisition *call, const mqy_view_desc *descs)
{
    for (size_t i = 0; i < call->view_count; i++) {
        mqy_view *view = calloc(1, sizeof *view);
        if (!view)
            return FAIL_NO_MEMORY("a view");
        call->views[i] = view;
        TRY(view_describe(call->what, call->queue, descs, i, view, call->uses, &call->use_count));
        mqy_queue_retain(call->queue);
        root_retain(view->range.use.root);
        view->range.entry.queue = call->queue;
    }
    if ((call->options & MQY_ACCESS_MAY_WRITE) && call->use_count > 0)
        call->views[0]->range.use.may_write = call->uses->may_write = !call->uses->writes;
    return MQY_OK;
}

/* Borrowed host memory that was only read is not written back, and so may be read-only, unless a view is
 * writing it. */
static bool may_count_as_written(plan *work, const buffer_use *use)
{
    const root_buffer *root = use->root;
    if (root_is_frozen(root) || object_of(root)->kernel_read_only)
        return false;
    return !object_of(root)->wrap || !residency_home_address(root->residency) ||
           residency_home(root->residency) == use->place || plan_check(work, use, 1, NULL) == MQY_ERROR_BUSY;
}

static mqy_result try_to_open(plan *work, const acquisition *call, command *opening)
{
    if (call->use_count > 0 && call->uses->may_write && !may_count_as_written(work, call->uses))
        return work->need == NEEDS_TURN ? MQY_NOT_READY : MQY_ERROR_READ_ONLY; /* so the view is of a copy */
    TRY(plan_check(work, call->uses, call->use_count, call->queue));
    TRY(plan_prepare(work, opening, call->uses, call->use_count));
    TRY(queue_submit(opening));
    for (size_t i = 0; i < call->view_count; i++) {
        if (!is_empty(call->views[i])) {
            call->views[i]->range.opening = command_retain(opening);
            open_range_list(&call->views[i]->range);
        }
    }
    return MQY_OK;
}

static mqy_result open_now(const acquisition *call, command *opening)
{
    plan work;
    mqy_result result;
    plan_begin(&work, call->what, call->queue, call->uses, call->use_count);
    plan_set_user(&work, opening);
    do
        result = try_to_open(&work, call, opening);
    while (plan_again(&work, &result));
    return result;
}

static mqy_result open_views(const acquisition *call, command *opening, uint64_t timeout_ms)
{
    planner *closings = space_of(call->queue)->planner;
    uint64_t deadline_ns =
        timeout_ms > 0 ? process_now_ns() + min_u64(timeout_ms, LONGEST_TIMEOUT_MS) * 1000000 : 0;
    mqy_result result;
    uint64_t before;
    opening->is_brief = true;
    do {
        before = planner_closings(closings);
        result = open_now(call, opening);
    } while (result == MQY_ERROR_BUSY && planner_await_closing(closings, before, deadline_ns));
    TRY(result);

    TRY(check_may_wait(call->what, opening));
    command_wait_submitted(opening);
    TRY(call->options & MQY_ACCESS_BLOCKING ? command_wait(opening) : failure_raise(opening->failure));
    for (size_t i = 0; i < call->view_count; i++)
        TRY(view_find_address(call->queue->port, call->views[i]));
    return MQY_OK;
}

static mqy_result acquire(acquisition call, const mqy_view_desc *descs, uint64_t timeout_ms)
{
    command *opening = NULL;
    mqy_result result = create_views(&call, descs);
    if (result == MQY_OK)
        result = command_create(call.queue, ROLE_SUPPORT, &opening);
    if (result == MQY_OK)
        result = open_views(&call, opening, timeout_ms);
    command_release(opening);
    for (size_t i = 0; result != MQY_OK && i < call.view_count; i++) {
        view_destroy(call.views[i]);
        call.views[i] = NULL;
    }
    return result;
}

static mqy_result acquire_range(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size,
                                mqy_access access, mqy_view **view)
{
    mqy_access options = access & (MQY_ACCESS_MAY_WRITE | MQY_ACCESS_BLOCKING);
    mqy_view_desc desc = {sizeof desc, buffer, offset, size, access & ~options, 0, NULL};
    buffer_use use;
    return acquire((acquisition){"mqy_buffer_acquire", queue, view, 1, &use, 0, options}, &desc, 0);
}

static mqy_result acquire_copy(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size,
                               mqy_access access, mqy_view **view)
{
    mqy_buffer *copy;
    TRY(buffer_create(space_of(queue), &(mqy_buffer_desc){sizeof(mqy_buffer_desc), .size = size}, &copy));
    mqy_result result = mqy_buffer_copy(queue, copy, 0, buffer, offset, size);
    if (result == MQY_OK)
        result = acquire_range(queue, copy, 0, size, access, view);
    mqy_buffer_release(copy);
    return result;
}

mqy_result mqy_buffer_acquire(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size,
                              mqy_access access, mqy_view **view)
{
    REQUIRE(view);
    *view = NULL;
    REQUIRE_QUEUE(queue);
    mqy_result result = acquire_range(queue, buffer, offset, size, access, view);
    bool may_copy = (access & (MQY_ACCESS_MAY_WRITE | MQY_ACCESS_WRITE)) == MQY_ACCESS_MAY_WRITE;
    if (may_copy && (result == MQY_ERROR_READ_ONLY || result == MQY_ERROR_BUSY))
        return acquire_copy(queue, buffer, offset, size, access, view);
    return result;
}

mqy_result mqy_image_acquire(mqy_queue *queue, mqy_image *image, mqy_access access, mqy_view **view)
{
    REQUIRE(view);
    *view = NULL;
    REQUIRE_QUEUE(queue);
    REQUIRE(image);
    mqy_view_desc desc = {sizeof desc, .access = access, .image = image};
    buffer_use use;
    return acquire((acquisition){__func__, queue, view, 1, &use, 0, 0}, &desc, 0);
}

mqy_result mqy_queue_acquire(mqy_queue *queue, const mqy_view_desc *descs, size_t count, uint64_t timeout_ms,
                             mqy_view **views)
{
    if (count == 0)
        return mqy_queue_flush(queue);
    REQUIRE(views);
    for (size_t i = 0; i < count; i++)
        views[i] = NULL;
    REQUIRE_QUEUE(queue);
    REQUIRE(descs);
    buffer_use *uses = calloc(count, sizeof *uses);
    if (!uses)
        return FAIL_NO_MEMORY("the views");
    mqy_result result = acquire((acquisition){__func__, queue, views, count, uses, 0, 0}, descs, timeout_ms);
    free(uses);
    return result;
}

void *mqy_view_address(const mqy_view *view)
{
    return view ? view->address : NULL;
}

int mqy_view_discarded(const mqy_view *view)
{
    return view && view->discarded;
}

mqy_result mqy_view_native(const mqy_view *view, void **handle, uint64_t *offset)
{
    REQUIRE(view);
    REQUIRE(handle);
    REQUIRE(offset);
    *handle = view->is_image ? ((const native_image *)view->location.memory)->handle : view->location.memory;
    *offset = view->location.offset;
    return MQY_OK;
}

static mqy_result close_view(open_range *range)
{
    plan work;
    plan_begin(&work, "mqy_view_end", range->entry.queue, &range->use, 1);
    mqy_result result = open_range_close_view(&work, range);
    if (result == MQY_OK)
        open_range_unlist(range);
    plan_end(&work, result);
    return result;
}

static bool ends_at_exit(mqy_view *view)
{
    if (!view || view->end || !root_release_at_exit(view->range.use.root, NULL))
        return false;
    process_abandon(view);
    return true;
}

mqy_result mqy_view_end(mqy_view *view)
{
    if (ends_at_exit(view))
        return MQY_OK;
    TRY(process_check());
    REQUIRE(view);
    if (view->end)
        return view->end(view);
    if (view->range.opening)
        TRY(close_view(&view->range));
    view_destroy(view);
    return MQY_OK;
}

mqy_result mqy_view_cancel(mqy_view *view)
{
    if (ends_at_exit(view))
        return MQY_OK;
    TRY(process_check());
    REQUIRE(view);
    if (view->end)
        return view->end(view);
    view_destroy(view);
    return MQY_OK;
}
