/* A view is a use in two commands. The first waits for what conflicts, and records nothing, since later
 * conflicts are refused. The second comes behind the caller's kernels, and is recorded as the use. */
#include "memory/view.h"

struct mqy_view {
    mqy_queue *queue;
    buffer_use use;
    mqy_location location;
    void *address;
    command *opening; /* NULL for an empty view, which is in no list */
    mqy_view *next;
};

mqy_result views_check_conflict(const char *what, const buffer_use *use, const mqy_queue *exempt)
{
    for (const mqy_view *view = use->buffer->views; view; view = view->next) {
        const buffer_use *open = &view->use;
        bool overlaps = open->begin < use->end && use->begin < open->end;
        if (overlaps && (open->writes || use->writes) && view->queue != exempt)
            return FAIL(MQY_ERROR_BUSY,
                        "%s: bytes [%" PRIu64 ", %" PRIu64 ") of %s are in a view that %s; end it first",
                        what, open->begin, open->end, buffer_label(use->buffer),
                        open->writes ? "writes" : "reads");
    }
    return MQY_OK;
}

static void unlist(const mqy_view *view)
{
    mqy_view **link = &view->use.buffer->views;
    while (*link && *link != view)
        link = &(*link)->next;
    if (*link)
        *link = view->next;
}

static void view_destroy(mqy_view *view)
{
    latch_lock(&view->use.buffer->lock);
    unlist(view);
    latch_unlock(&view->use.buffer->lock);
    command_release(view->opening);
    mqy_buffer_release(view->use.buffer);
    mqy_queue_release(view->queue);
    free(view);
}

static mqy_result open_locked(mqy_view *view)
{
    TRY(views_check_conflict("mqy_buffer_acquire", &view->use, view->queue));
    TRY(plan_prepare(view->opening, &view->use, 1));
    TRY(queue_submit(view->opening));
    view->next = view->use.buffer->views;
    view->use.buffer->views = view;
    return MQY_OK;
}

static mqy_result open_view(mqy_view *view)
{
    if (view->use.begin == view->use.end)
        return mqy_queue_flush(view->queue);
    TRY(command_create(view->queue, ROLE_SUPPORT, &view->opening));
    latch_lock(&view->use.buffer->lock);
    mqy_result result = open_locked(view);
    latch_unlock(&view->use.buffer->lock);
    TRY(result);
    command_wait_submitted(view->opening);
    TRY(failure_raise(view->opening->failure));

    void *start = NULL;
    TRY(PORT_CALL(address, view->queue->port, view->location.memory, &start));
    view->address = start ? (char *)start + view->location.offset : NULL;
    return MQY_OK;
}

static mqy_result check_access(mqy_access access)
{
    mqy_access known = MQY_ACCESS_READ | MQY_ACCESS_WRITE | MQY_ACCESS_DISCARD;
    if (access == 0 || (access & ~known) || ((access & MQY_ACCESS_DISCARD) && !(access & MQY_ACCESS_WRITE)))
        return FAIL(
            MQY_ERROR_INVALID_ARGUMENT,
            "mqy_buffer_acquire: the access is 0x%x; give READ, WRITE or both, and DISCARD only with WRITE",
            access);
    return MQY_OK;
}

mqy_result mqy_buffer_acquire(mqy_queue *queue, mqy_buffer *buffer, uint64_t offset, uint64_t size,
                              mqy_access access, mqy_view **view)
{
    REQUIRE(view);
    *view = NULL;
    REQUIRE_QUEUE(queue);
    TRY(buffer_check_range(__func__, queue, buffer, offset, size));
    TRY(check_access(access));
    mqy_view *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_NO_MEMORY("a view");
    mqy_queue_retain(queue);
    mqy_buffer_retain(buffer);
    opened->queue = queue;
    opened->use = (buffer_use){.buffer = buffer,
                               .begin = offset,
                               .end = offset + size,
                               .reads = !(access & MQY_ACCESS_DISCARD),
                               .writes = (access & MQY_ACCESS_WRITE) != 0,
                               .location = &opened->location};
    mqy_result result = open_view(opened);
    if (result == MQY_OK)
        *view = opened;
    else
        view_destroy(opened);
    return result;
}

void *mqy_view_address(const mqy_view *view)
{
    return view ? view->address : NULL;
}

mqy_result mqy_view_native(const mqy_view *view, void **handle, uint64_t *offset)
{
    REQUIRE(view);
    REQUIRE(handle);
    REQUIRE(offset);
    *handle = view->location.memory;
    *offset = view->location.offset;
    return MQY_OK;
}

static mqy_result submit_closing(mqy_view *view, command *closing)
{
    closing->answers_from = view->opening->sequence + 1;
    TRY(command_depend(closing, view->opening, UINT64_MAX));
    latch_lock(&view->use.buffer->lock);
    mqy_result result = plan_commit(closing, &view->use, 1);
    latch_unlock(&view->use.buffer->lock);
    return result;
}

mqy_result mqy_view_end(mqy_view *view)
{
    TRY(process_check());
    REQUIRE(view);
    if (view->opening) {
        command *closing;
        TRY(command_create(view->queue, ROLE_WORK, &closing));
        mqy_result result = submit_closing(view, closing);
        command_release(closing);
        TRY(result);
    }
    view_destroy(view);
    return MQY_OK;
}

mqy_result mqy_view_cancel(mqy_view *view)
{
    TRY(process_check());
    REQUIRE(view);
    view_destroy(view);
    return MQY_OK;
}
