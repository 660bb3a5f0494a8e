/* Ending views. One command, and so one fence, ends all the views of a call. */
#include "objects/access/view.h"

typedef struct ending {
    const char *what;
    mqy_queue *queue;
    mqy_view *const *views;
    size_t count;
} ending;

/* NULL for a view without bytes in a root. */
static open_range *listed_range(mqy_view *view)
{
    return view->is_empty ? NULL : range_of_view(view);
}

static mqy_result commit_closing(const ending *call, plan *work, command *closing)
{
    for (size_t i = 0; i < call->count; i++) {
        if (listed_range(call->views[i]))
            TRY(open_range_order_closing(listed_range(call->views[i]), closing));
    }
    TRY(plan_commit(work, closing, work->uses, work->count));
    for (size_t i = 0; i < call->count; i++) {
        if (listed_range(call->views[i]))
            open_range_unlist(listed_range(call->views[i]));
    }
    return MQY_OK;
}

/* Empty views need no command. */
static mqy_result close_views(const ending *call, view_uses *uses, command **closing)
{
    bool has_staged_bytes = false;
    for (size_t i = 0; i < call->count; i++) {
        has_staged_bytes |= call->views[i]->close_behind != NULL;
        if (listed_range(call->views[i]))
            open_range_closing_use(listed_range(call->views[i]), &uses->items[uses->count++]);
    }
    if (uses->count == 0 && !has_staged_bytes)
        return MQY_OK;
    TRY(command_create_ending(call->queue, ROLE_WORK, closing));
    plan work;
    plan_begin(&work, call->what, call->queue, uses->items, uses->count);
    mqy_result result = commit_closing(call, &work, *closing);
    plan_end(&work, result);
    return result;
}

static mqy_result end_views(const ending *call)
{
    view_uses uses;
    command *closing = NULL;
    mqy_result result = view_uses_init(&uses, call->count);
    if (result == MQY_OK)
        result = close_views(call, &uses, &closing);
    view_uses_clear(&uses);
    for (size_t i = 0; i < call->count && result == MQY_OK; i++) {
        if (call->views[i]->close_behind)
            call->views[i]->close_behind(call->views[i], closing);
    }
    command_release(closing); /* its event must go before the context, which the views keep */
    for (size_t i = 0; i < call->count && result == MQY_OK; i++)
        view_destroy(call->views[i]);
    return result;
}

static bool ends_at_exit(mqy_view *view)
{
    if (!view || !view->queue || view->close_behind ||
        !root_release_at_exit(range_of_view(view)->use.root, NULL))
        return false;
    process_abandon(view);
    return true;
}

static mqy_result end_one(const char *what, mqy_view *view, bool is_unused)
{
    if (ends_at_exit(view))
        return MQY_OK;
    TRY(process_check());
    if (!view || !view->queue)
        return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: view %s", what,
                    view ? "belongs to a launch, and ends by itself" : "is NULL");
    if (!is_unused || view->close_behind)
        return end_views(&(ending){what, view->queue, &view, 1});
    view_destroy(view);
    return MQY_OK;
}

mqy_result mqy_view_end(mqy_view *view)
{
    return end_one(__func__, view, false);
}

mqy_result mqy_view_cancel(mqy_view *view)
{
    return end_one(__func__, view, true);
}

/* It marks those that it has passed. */
static mqy_result check_views(const ending *call, size_t *passed)
{
    for (*passed = 0; *passed < call->count; ++*passed) {
        mqy_view *view = call->views[*passed];
        if (!view || view->queue != call->queue || view->is_ending)
            return FAIL(MQY_ERROR_INVALID_ARGUMENT, "%s: views[%zu] %s", call->what, *passed,
                        !view             ? "is NULL"
                        : view->is_ending ? "is in the list twice"
                                          : "was not acquired on this queue");
        view->is_ending = true;
    }
    return MQY_OK;
}

/* The devices are closed, so only views of the caller's memory have anything left to do. */
static mqy_result end_at_exit(const ending *call)
{
    bool are_all_ended = true;
    for (size_t i = 0; i < call->count; i++)
        are_all_ended &= ends_at_exit(call->views[i]);
    return are_all_ended ? MQY_OK : process_check();
}

mqy_result mqy_queue_end_views(mqy_queue *queue, mqy_view *const *views, size_t count)
{
    const ending call = {__func__, queue, views, count};
    if (!process_is_usable() && views)
        return end_at_exit(&call);
    REQUIRE_QUEUE(queue);
    if (count > 0)
        REQUIRE(views);
    size_t passed;
    mqy_result result = check_views(&call, &passed);
    while (passed > 0)
        views[--passed]->is_ending = false;
    return result == MQY_OK ? end_views(&call) : result;
}
