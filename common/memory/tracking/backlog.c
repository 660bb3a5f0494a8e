#include "memory/tracking/backlog.h"

#include "memory/tracking/hazards.h"

typedef struct waiting_use {
    buffer_use use;
    command *user;
} waiting_use;

typedef struct backlog {
    footprint used, written; /* spans that cover the uses, and the writes among them */
    size_t first, end, capacity;
    waiting_use uses[];
} backlog;

static bool is_empty(const backlog *list)
{
    return !list || list->first == list->end;
}

static mqy_result enter_rows(const waiting_use *waiting)
{
    const buffer_use *use = &waiting->use;
    for (range_entry row = {0}; footprint_next(&use->bytes, row.end, &row);) {
        TRY(hazards_reserve(use->root, waiting->user->queue, !use->writes, use->place, use->writes));
        hazards_record(use, row.begin, row.end, waiting->user);
    }
    return MQY_OK;
}

/* A write that has succeeded still matters if it has made a lost range good. */
static bool can_be_forgotten(const waiting_use *waiting)
{
    const buffer_use *use = &waiting->use;
    if (!command_is_settled(waiting->user, use->writes ? use->bytes.end : 0))
        return false;
    bool covers_a_writer = hazards_forget_settled(use->root, &use->bytes);
    return !use->writes || !covers_a_writer;
}

/* Takes out the complete uses, or all. */
static mqy_result take_out(backlog *list, bool all)
{
    if (all)
        command_poll(list->uses[list->end - 1].user);
    for (; !is_empty(list) && (all || command_is_complete(list->uses[list->first].user)); list->first++) {
        const waiting_use *waiting = &list->uses[list->first];
        if (!can_be_forgotten(waiting))
            TRY(enter_rows(waiting));
        command_release(waiting->user);
    }
    if (is_empty(list))
        *list = (backlog){.capacity = list->capacity};
    return MQY_OK;
}

mqy_result backlog_flush(root_buffer *root)
{
    return is_empty(root->backlog) ? MQY_OK : take_out(root->backlog, true);
}

mqy_result backlog_prepare_for(const buffer_use *use, const mqy_queue *queue)
{
    backlog *list = use->root->backlog;
    if (is_empty(list))
        return MQY_OK;
    if (!use->bytes.width)
        return take_out(list, spans_overlap(&use->bytes, &list->used));
    /* The queue orders its own uses, but a reader must also know whose failure it shares. */
    bool same_queue = list->uses[list->first].user->queue == queue;
    return take_out(list, !same_queue || (use->reads && spans_overlap(&use->bytes, &list->written)));
}

bool backlog_is_empty(const root_buffer *root)
{
    return is_empty(root->backlog);
}

mqy_result backlog_reserve(root_buffer *root, size_t count)
{
    backlog *list = root->backlog;
    if (count == 0 || (list && list->end + count <= list->capacity))
        return MQY_OK;
    size_t waiting = list ? list->end - list->first : 0;
    size_t capacity = 2 * (waiting + count);
    backlog *grown = malloc(sizeof *grown + capacity * sizeof(waiting_use));
    if (!grown)
        return FAIL_NO_MEMORY("a buffer's pending rects");
    *grown = (backlog){.end = waiting, .capacity = capacity};
    if (list) {
        grown->used = list->used;
        grown->written = list->written;
        memcpy(grown->uses, list->uses + list->first, waiting * sizeof(waiting_use));
    }
    free(list);
    root->backlog = grown;
    return MQY_OK;
}

static void widen(footprint *span, const footprint *added)
{
    span->begin = span->end > 0 ? min_u64(span->begin, added->begin) : added->begin;
    span->end = max_u64(span->end, added->end);
}

void backlog_add(const buffer_use *use, command *user)
{
    backlog *list = use->root->backlog;
    list->uses[list->end++] = (waiting_use){*use, command_retain(user)};
    widen(&list->used, &use->bytes);
    if (use->writes)
        widen(&list->written, &use->bytes);
}

void backlog_free(root_buffer *root)
{
    backlog *list = root->backlog;
    while (!is_empty(list))
        command_release(list->uses[list->first++].user);
    free(list);
}
